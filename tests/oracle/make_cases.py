#!/usr/bin/env python3
"""Write the conformance cases: seeded inputs, chains and the oracle's answers."""

from __future__ import annotations

import argparse
import shutil
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import torch

import oracle
from cases import GYMNASIUM_PREFIX, SB3_PREFIX, Case, write_case
from catalogue_cases import catalogue_cases
from core_cases import core_cases
from makers import (
    BF16,
    F16,
    F64,
    U8,
    constant,
    flags,
    image,
    integers,
    normal,
    one_hot,
    recorded,
    rollout,
    spiked,
    sprites,
    table,
    time_major,
    uniform,
    unnamed,
)
from tensordict import TensorDict


def inputs() -> dict[str, TensorDict | None]:
    vector = {"observation": normal(5, mean=0.5, std=2.0)}
    # First step, last step, one-step episodes, all envs at once (t = 9), and a long episode.
    staggered = ["x....t...x.....x", "..xx.....t..b...", ".........x......", "....t.xxxb....t."]
    team = {"agents.observation": normal(3, 4), "agents.info.energy": uniform(3, 1), "state": normal(6)}
    robot = {"position": normal(3, dtype=F64), "velocity": normal(2, std=3.0, dtype=F64), "touch": uniform(2)}
    mixed = {
        "half": normal(9, dtype=F16),
        "brain": normal(9, dtype=BF16),
        "byte": integers(9, high=256, dtype=U8),
        "long": integers(3, low=-1000, high=1000),
        "ticks": integers(2, low=2**60, high=2**62),
        "flag": flags(3),
    }
    game = {
        "observation": normal(2),
        "lives": integers(low=1, high=4),
        "success": flags(1),
        "action_mask": flags(4, chance=0.8),
    }
    policy = {
        "action": uniform(3),
        "bins": integers(3, high=5),
        "hot_bins": one_hot(3, n=4),
        "choice": one_hot(n=6, used=4),
        "flat": uniform(6),
        "joints": uniform(2, 3),
    }
    stored = {
        "observation": normal(3),
        "next.delta.observation": normal(3, std=0.1, dtype=F16),
        "policy_version": integers(high=8),
    }
    return {
        "vector": rollout(1, (4, 16), vector, ends=staggered),
        "single": rollout(
            2, (20,), {"observation": normal(3, mean=1.0), "goal": normal(2)}, ends=["...x....tx.........x"]
        ),
        "time-major": time_major(rollout(3, (3, 10), vector, ends=["..x......x", "x...t.....", "......xt.."])),
        "grid": rollout(4, (2, 3, 8), vector, ends=0.25),
        "one-step": rollout(5, (3, 1), vector, ends=["x", ".", "t"]),
        "unnamed": unnamed(rollout(6, (2, 7), vector, ends=0.3)),
        "jumpy": rollout(7, (3, 10), vector, continuous=False),
        "no-truncated": rollout(8, (2, 9), vector, ends=["..x......", "......x.."]).exclude(
            "truncated", ("next", "truncated")
        ),
        "widths": rollout(9, (3, 5), {f"w{n}": normal(n) for n in (1, 7, 17, 33, 67)}, ends=0.3),
        "special": rollout(
            10,
            (2, 10),
            {"observation": spiked(normal(9, std=2.0))},
            rewards={"reward": spiked(normal(1), chance=0.4)},
            ends=0.3,
        ),
        "robot": rollout(
            11, (3, 10), robot, actions={"action": uniform(2, dtype=F64)}, rewards={"reward": normal(1, dtype=F64)}
        ),
        "mixed": rollout(12, (2, 6), mixed, ends=["..x...", "....t."]),
        "team": rollout(
            13,
            (3, 9),
            team,
            actions={"agents.action": uniform(3, 2)},
            rewards={"agents.reward": normal(3, 1)},
            group=("agents", 3),
            ends=0.15,
        ),
        "objectives": rollout(
            14,
            (2, 10),
            {"left.arm": normal(3), "right.arm": normal(3)},
            rewards={"reward": normal(3), "cost": uniform(1)},
        ),
        "flat-feature": rollout(
            15, (60,), {"observation": constant(0.1, 0.3, 0.7, 1.7, 3.3), "noise": normal(2)}, ends=0.05
        ),
        "pixels": rollout(16, (2, 5), {"pixels": image(11, 14)}, ends=[".x...", "...t."]),
        "pixels-single": rollout(
            17, (4,), {"pixels": image(9, 7), "camera.depth": uniform(9, 7, 1, low=0.0)}, ends=[".x.."]
        ),
        "console": rollout(18, (3,), {"pixels": sprites(210, 160)}, actions={"action": integers(high=6)}, ends=[".x."]),
        "game": rollout(19, (3, 8), game, actions={"action": integers(high=4)}),
        "policy": table(20, (2, 4), policy),
        "stored": table(21, (10,), stored),
        "cartpole": recorded("CartPole-v1", 22, envs=3, steps=40, limit=25),
        "pendulum": recorded("Pendulum-v1", 23, envs=2, steps=40, limit=15),
        "acrobot": recorded("Acrobot-v1", 24, envs=2, steps=30, limit=12),
    }


def generate(root: Path, inputs: dict[str, TensorDict | None], cases: list[Case]) -> int:
    """Command line: rewrite the cases under `root` whose names match."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"], metavar="NAME_GLOB")
    globs = parser.parse_args().globs
    assert len({item.name for item in cases}) == len(cases), "duplicate case name"
    assert {item.input for item in cases} == inputs.keys(), "unused or undefined input"
    torch.set_num_threads(1)

    def wanted(name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in globs)

    (root / "inputs").mkdir(parents=True, exist_ok=True)
    for name, data in inputs.items():
        if data is not None:
            (root / "inputs" / f"{name}.safetensors").write_bytes(oracle.encode(data))
    for old in list(root.glob("*/case.json")):
        if wanted(old.parent.name) and not old.parent.name.startswith((SB3_PREFIX, GYMNASIUM_PREFIX)):
            shutil.rmtree(old.parent)
    written = failed = 0
    for item in cases:
        if wanted(item.name):
            try:
                write_case(root, item)
                written += 1
            except Exception as error:
                shutil.rmtree(root / item.name)
                print(f"FAIL {item.name}: {oracle.describe(error)}")
                failed += 1
    print(f"{written} written, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(
        generate(Path(__file__).resolve().parent.parent / "conformance", inputs(), core_cases() + catalogue_cases())
    )
