"""The rows of the transforms."""

import ctypes as c
import itertools
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from all import array_peers
from all.case import Case, Maker, Traffic
from all.catalogue import ENTRIES, WITHOUT_ROWS
from all.entry import Workload
from all.layouts import Layout, array
from all.native import Arrays, Build, Pointer
from timing import Loop, repeated


def started(build: Build, work: Workload, stack: ExitStack, data: Arrays) -> tuple[Pointer, Pointer]:
    """A chain that has been reset, and its input."""
    raw = build.dict(stack, data, work.batch)
    chain = build.chain(stack, work.yaml(), work.as_view)
    if not work.stored:
        build.call("tdc_chain_reset", chain, raw, None)
    return chain, raw


def _idle_env(build: Build, work: Workload, stack: ExitStack, data: Arrays) -> Pointer:
    env = build.new(stack, "tdc_env_destroy", "open_idle_env", work.yaml(), build.dict(stack, data, work.batch))
    build.call("tdc_env_reset", env, None)
    return env


def _calls_reset(work: Workload) -> bool:
    return work.layout.resets and work.entry.name not in array_peers.SAME_STEP


def _python_chain(build: Build, work: Workload, data: Arrays) -> Any:
    chain = build.package.Chain(work.yaml())
    if not work.stored:
        chain.reset(data, copy=False)
    return chain


def _policy_actions(build: Build, work: Workload, data: Arrays) -> Arrays:
    specs = _python_chain(build, work, data).action_spec
    return {key: array(work.batch, Layout(tuple(spec.shape), str(spec.dtype))) for key, spec in specs.items()}


def in_c(build: Build, work: Workload, stack: ExitStack) -> Loop:
    data, phase = work.data(), work.entry.phase
    if phase.startswith("env"):
        return build.loop("drive", _idle_env(build, work, stack, data), phase == "env reset")
    chain, raw = started(build, work, stack, data)
    if work.stored:
        return build.loop("apply", chain, raw, phase == "apply inverse")
    if phase == "inverse":
        return build.loop("inverse", chain, build.dict(stack, _policy_actions(build, work, data), work.batch), raw)
    return build.loop("step", chain, raw, _calls_reset(work))


def in_python(build: Build, work: Workload, _: ExitStack) -> Loop:
    data = work.data()
    chain = _python_chain(build, work, data)
    if work.stored:
        backwards = work.entry.phase == "apply inverse"
        return repeated(lambda: chain.apply(data, batch_dims=2, inverse=backwards, copy=False))
    if work.entry.phase == "inverse":
        actions = _policy_actions(build, work, data)
        return repeated(lambda: chain.inverse(actions, copy=False))
    if _calls_reset(work):
        return repeated(lambda: (chain.step(data, copy=False), chain.reset(data, chain.ended, copy=False)))
    return repeated(lambda: chain.step(data, copy=False))


def traffic(build: Build, work: Workload, stack: ExitStack) -> Traffic:
    entry, data = work.entry, work.data()
    chain, raw = started(build, work, stack, data)
    given, state = build.bytes(raw), 0 if work.stored else build.bytes(build.part(chain, "state"))
    if work.stored:
        function = "tdc_chain_" + entry.phase.replace(" ", "_")
        made = build.bytes(build.new(stack, "tdc_dict_destroy", function, chain, raw), owned_only=True)
    elif entry.phase == "inverse":
        given, made = build.bytes(build.part(chain, "actions")), data["action"].nbytes
    else:
        made = build.bytes(build.part(chain, "output"))
    read = given * entry.reads if entry.reads else made
    step = Traffic(read, made, state)
    if entry.history:
        step = Traffic(read + state * entry.history[0], made + state * entry.history[1])
    # An env that ends has its outputs saved, then its input read and its outputs and state written anew.
    share = data["done"].mean() if work.layout.resets else 0
    return Traffic(step.read + share * (made + read), step.written + share * (2 * made + state), step.updated)


def _floor(build: Build, work: Workload, stack: ExitStack) -> Loop:
    with ExitStack() as probe:
        needed = traffic(build, work, probe)
    return build.floor(stack, needed)


def _torchrl(work: Workload, stack: ExitStack) -> Loop:
    from all import torchrl_peers

    return torchrl_peers.loop(work, stack)


def _keep(build: Build, work: Workload, folder: Path) -> str:
    from safetensors.numpy import save_file

    chain, rollout = folder / "chain.yaml", folder / "input.safetensors"
    chain.write_text(work.yaml())
    arrays, batch, names = work.data(), work.batch, ["env", "time"]
    if not work.stored:
        step = {key: value[None] for key, value in arrays.items()}
        arrays = {f"next.{key}": value for key, value in step.items() if key != "action"}
        arrays |= {key: value for key, value in step.items() if key not in ("reward", "done")}
        batch, names = (1, work.envs), ["time", "env"]
    arrays = {key: np.ascontiguousarray(value) for key, value in arrays.items()}
    save_file(arrays, rollout, {"batch_size": json.dumps(batch), "names": json.dumps(names)})
    if not work.stored:
        return f"{build.tool} bench {chain} {rollout} --profile"
    inverse = " --inverse" * (work.entry.phase == "apply inverse")
    return f"{build.tool} apply {chain} {rollout} -o {folder / 'output.safetensors'}{inverse}"


def _case(build: Build, work: Workload) -> Case:
    def maker(function: Callable[[Build, Workload, ExitStack], Loop]) -> Maker:
        return partial(function, build, work)

    entry = work.entry
    case = Case(work.name, work.envs, {"c": maker(in_c)}, keep=partial(_keep, build, work))
    case.peer = array_peers.find(work) or ("TorchRL", partial(_torchrl, work))
    # Python has neither views of its input nor this simulator, and neither has bytes to count.
    if not work.as_view and not entry.phase.startswith("env"):
        case.ours["python"] = maker(in_python)
        case.floor = maker(_floor)
        case.held_to_floor = work.layout.is_large(math.prod(work.batch)) and not entry.computes
    return case


def _require_every_transform(build: Build) -> None:
    names = (build.get(c.c_char_p, "transform_name", index) for index in itertools.count())
    covered = {word for entry in ENTRIES for word in entry.title.split()} | WITHOUT_ROWS.keys()
    if missing := {name.decode() for name in itertools.takewhile(bool, names)} - covered:
        sys.exit(f"bench/all/catalogue.py has no entry for {', '.join(sorted(missing))}")


def cases(build: Build) -> Iterator[Case]:
    _require_every_transform(build)
    for entry in ENTRIES:
        for layout in entry.layouts:
            for envs in layout.envs:
                work = Workload(entry, layout, envs)
                if not (entry.views and work.stored):  # Stored steps are always viewed.
                    yield _case(build, work)
                if entry.views == "dense" and entry.phase != "inverse":
                    yield _case(build, replace(work, as_view=True))
