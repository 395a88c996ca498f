#!/usr/bin/env python3
"""Compare `apply` and `apply --inverse` with the oracle on seeded random chains and stored steps."""

import json
import random
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import torch

import cases
import check
import makers
import oracle
from random_chains import chain_text, main

BOTH = ["observation", "next.observation"]


def draw_steps(rng):
    batch = (*rng.choice([(), (1,), (3,), (17,), (2, 3)]), rng.choice([2, 3, 5, 12, 70]))
    shape = rng.choice([(1,), (3,), (2, 5), (33,)])
    fields = {"observation": makers.normal(*shape, dtype=rng.choice([torch.float32, torch.float64]))}
    ends = rng.choice([0.05, 0.3, 0.9])
    data = makers.rollout(rng.getrandbits(32), batch, fields, ends=ends, continuous=rng.random() < 0.5)
    data["next", "done"][..., rng.randrange(batch[-1]), :] = True  # Reward-to-go needs an end in each row.
    data["policy_version"] = torch.randint(0, 40, batch, generator=torch.Generator().manual_seed(rng.getrandbits(32)))
    return data


def draw_frames(rng, data, inverse):
    # TorchRL stacks a key under next only along its first dim.
    dim = data.ndim - data["observation"].ndim
    options = {"N": rng.randint(2, 5), "dim": dim, "in_keys": rng.choice([BOTH, BOTH[:1]]), "as_inverse": inverse}
    if rng.random() < 0.5:
        options |= {"padding": "constant", "padding_value": rng.choice([0, -3])}
    if len(options["in_keys"]) == 1:
        options |= {"future": rng.random() < 0.5, "mask_key": rng.choice([None, "padded"])}
    return {"CatFrames": options}


def draw_chain(rng, data, inverse):
    """In the order in which the transforms run."""
    keys = "in_keys_inv" if inverse else "in_keys"
    pool = [
        draw_frames(rng, data, inverse),
        {"ObservationNorm": {"in_keys": [], keys: BOTH, "loc": 0.5, "scale": 2}},
        {"ClipTransform": {keys: ["action", "next.reward"], "low": -0.5, "high": 1}},
    ]
    if inverse:
        pool.append({"Reward2GoTransform": {"gamma": rng.choice([0, 0.5, 0.9]), "out_keys": ["to_go"]}})
    else:
        pool += [
            {"RewardSum": {"in_keys": ["next.reward"]}},
            {"ActionChunkTransform": {"chunk_size": rng.randint(1, 6)}},
            "DoubleToFloat",
        ]
    items = rng.sample(pool, rng.randint(1, len(pool)))
    last = [
        {"FlattenTensorDict": {"inverse": inverse}},
        {"PolicyAgeFilter": {"current_version": 9, "max_policy_lag": 8}},
    ]
    if inverse and data.shape[-1] > 4:
        last += [{"MultiStepTransform": {"n_steps": rng.randint(1, 4), "gamma": 0.9}}] * 2
    if not inverse and data.ndim == 1:
        last.append({"NextStateReconstructor": {"traj_key": None, "fill_value": 7}})
    return items + rng.sample(last, rng.randint(0, 1))


def try_seed(seed, tools, keep):
    rng = random.Random(seed)
    data, inverse = draw_steps(rng), rng.random() < 0.5
    items = draw_chain(rng, data, inverse)
    text = chain_text(items[::-1] if inverse else items)
    order = list(range(data.ndim - 1))
    order.insert(rng.randint(0, data.ndim - 1), data.ndim - 1)
    data = data.permute(*order)
    try:
        expected = oracle.run("apply", text, data, inverse)
    except Exception as error:
        print(f"SKIP seed {seed}, as the oracle raises: {oracle.describe(error).splitlines()[0][:200]}", flush=True)
        return "skipped"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "case")
        cases.save_replay(folder, text, "input.safetensors", expected, cases.FLOAT)
        info = json.loads((folder / "case.json").read_text()) | {"mode": "apply", "inverse": inverse}
        (folder / "case.json").write_text(json.dumps(info))
        (folder / "input.safetensors").write_bytes(oracle.encode(data))
        for tool in tools:
            if problem := check.run_case(shlex.split(tool), folder, Path(scratch, "out.safetensors"), 120):
                print(f"FAIL seed {seed}: {tool}: {problem}\n{text}", flush=True)
                shutil.copytree(folder, keep / f"batch-{seed}", dirs_exist_ok=True)
                return "disagreed"
    return "agreed"


if __name__ == "__main__":
    sys.exit(main(try_seed, __doc__))
