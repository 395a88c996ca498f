"""What a conformance case is, and writing one."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import torch

import check
import oracle
from tensordict import TensorDict

# (rtol, atol); README.md explains the choices.
Tolerance = tuple[float, float]
EXACT = (0.0, 0.0)
FLOAT = (1e-5, 1e-5)
RESIZE = (1e-5, 4e-5)
STATS = (5e-4, 5e-4)
HALF = (2e-3, 2e-3)
BFLOAT = (1.6e-2, 1.6e-2)

SB3_PREFIX = "core-sb3-"  # These cases belong to make_sb3_cases.py.
GYMNASIUM_PREFIX = "core-gymnasium-"  # And these to make_gymnasium_cases.py.


@dataclass
class Case:
    name: str
    input: str
    chain: str
    mode: str  # replay, apply or inverse
    tolerance: Tolerance
    error: str | None


def case(
    name: str,
    input: str,
    *items: str,
    tol: Tolerance = EXACT,
    spec: str | None = None,
    text: str | None = None,
    error: str | None = None,
) -> Case:
    """A case whose chain lists `items`, or is the whole YAML `text`. The name sets the mode."""
    mode = word if (word := name.split("-")[1]) in ("apply", "inverse") else "replay"
    if text is None:
        text = "transforms:\n" + "".join(f"  - {item}\n" for item in items) if items else "transforms: []\n"
        text += f"spec:\n  {spec}\n" if spec else ""
    return Case(name, input, text, mode, tol, error)


def assert_continuous(out: TensorDict) -> None:
    """Within an episode, each root row must repeat the `next` of the row before it."""
    time = out.names.index("time") if "time" in out.names else out.ndim - 1
    values, steps = oracle.leaves(out), out.batch_size[time] - 1
    running = ~values["next.done"].reshape(out.batch_size).narrow(time, 0, steps)
    for key, root in values.items():
        if (after := values.get(f"next.{key}")) is not None:
            pair = root.narrow(time, 1, steps)[running], after.narrow(time, 0, steps)[running]
            torch.testing.assert_close(*pair, rtol=0, atol=0, equal_nan=True, msg=f"{key} is stale")


def write_case(root: Path, item: Case) -> None:
    source = f"../inputs/{item.input}.safetensors"
    mode, inverse = ("apply", True) if item.mode == "inverse" else (item.mode, False)
    info: dict[str, object] = {"mode": mode, "inverse": inverse, "input": source}
    folder = root / item.name
    folder.mkdir(exist_ok=True)

    def answer(stock: bool) -> TensorDict:
        return oracle.run(mode, item.chain, oracle.load(folder / source), inverse, stock)

    if item.error:
        try:
            answer(stock=False)
        except Exception as error:
            assert item.error.lower() in oracle.describe(error).lower(), oracle.describe(error)
        else:
            raise AssertionError("the oracle accepts this chain")
        info["error"] = item.error
    else:
        out = answer(stock=False)
        if mode == "replay":
            assert_continuous(out)
        expected = oracle.encode(out)
        info["rtol"], info["atol"] = item.tolerance
        try:
            difference = check.compare(oracle.encode(answer(stock=True)), expected, *item.tolerance)
        except Exception as error:
            difference = f"raises {type(error).__name__}"
        if difference:
            info["torchrl_differs"] = difference
        (folder / "expected.safetensors").write_bytes(expected)
    (folder / "chain.yaml").write_text(item.chain)
    (folder / "case.json").write_text(json.dumps(info, indent=2) + "\n")


def save_replay(folder: Path, chain: str, source: str, expected: TensorDict, tolerance: Tolerance) -> None:
    """Write a replay case whose answer is known. `source` is relative to `folder`."""
    info = {"mode": "replay", "inverse": False, "input": source, "rtol": tolerance[0], "atol": tolerance[1]}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "expected.safetensors").write_bytes(oracle.encode(expected))
    (folder / "chain.yaml").write_text(chain)
    (folder / "case.json").write_text(json.dumps(info, indent=2) + "\n")
