#!/usr/bin/env python3
"""Time workloads/atari.yaml beside the same steps in OpenCV, on one core: atari.py TDCHAIN INPUT."""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from safetensors.numpy import load_file

import timing

CHAIN = Path(__file__).resolve().parent / "workloads" / "atari.yaml"
RUNS = 5


class OpenCV:
    """Every buffer is made once, and the stacks are shifted for all envs together."""

    def __init__(self, envs: int) -> None:
        self.most, self.grey = np.empty((210, 160, 3), np.uint8), np.empty((210, 160), np.uint8)
        self.stacks, self.spare = np.zeros((2, envs, 4, 84, 84), np.uint8)

    def step(self, before: np.ndarray, pixels: np.ndarray) -> None:
        self.spare[:, :3] = self.stacks[:, 1:]
        self.stacks, self.spare = self.spare, self.stacks
        for first, second, stack in zip(before, pixels, self.stacks):
            cv2.max(first, second, self.most)
            cv2.cvtColor(self.most, cv2.COLOR_RGB2GRAY, self.grey)
            cv2.resize(self.grey, (84, 84), stack[3], interpolation=cv2.INTER_AREA)


def main() -> None:
    tool, source = sys.argv[1:]
    timing.pin_to_one_core()
    cv2.setNumThreads(1)
    data = load_file(source)
    rows = list(zip(data["next.before"], data["next.pixels"]))
    peer = OpenCV(len(rows[0][0]))

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([tool, "replay", CHAIN, source, "-o", f"{folder}/out"], check=True)
        for row, stacks in zip(rows, load_file(f"{folder}/out")["next.pixels"]):
            peer.step(*row)
            if np.abs(stacks[:, 3].astype(int) - peer.stacks[:, 3]).max() > 1:
                sys.exit("tdchain and OpenCV differ by more than one level")

    ours, theirs, turns = [], [], itertools.cycle(rows)
    for _ in range(RUNS):
        report = subprocess.check_output([tool, "bench", CHAIN, source, "--steps", "100", "--json"])
        ours.append(json.loads(report)["step_ns"])
        theirs.append(timing.median_ns(timing.prepared(turns.__next__, lambda row: peer.step(*row)), 0.5))
    print(f"tdchain {median(ours) / 1e6:.2f} ms, OpenCV {cv2.__version__} {median(theirs) / 1e6:.2f} ms a step:")
    print(f"{timing.median_ratio(theirs, ours):.1f} times as fast")


if __name__ == "__main__":
    main()
