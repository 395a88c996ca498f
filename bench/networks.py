"""Times R3MTransform's step beside the bare ONNX Runtime call and TorchRL's R3MTransform, on ResNet-18.

All three take turns in one process with the same number of threads. The bare call has its images ready and
its buffers bound; the other two start from the camera's bytes.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
from torchrl.envs import R3MTransform

import tdchain
from tensordict import TensorDict

TARGET = 1.05
# Envs, the camera's height and width, and the encoder's size.
CASES = ["1,84,84,244", "8,224,224,244", "3,480,640,224", "13,96,128,112"]


def contenders(model: str, case: str, threads: int) -> list[Callable[[], Any]]:
    envs, height, width, size = map(int, case.split(","))
    data = {"pixels": np.random.default_rng(0).integers(0, 256, (envs, height, width, 3), np.uint8)}
    chain = tdchain.Chain([{"R3MTransform": {"model": model, "size": size}}], threads=threads)
    chain.reset(data)

    theirs = R3MTransform("resnet18", ["pixels"], size=size).eval()
    theirs[-1].convnet.load_state_dict(
        timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).state_dict()
    )
    steps = TensorDict({"pixels": torch.from_numpy(data["pixels"])}, [envs])
    prepared = steps.copy()
    for transform in list(theirs)[:-1]:
        prepared = transform(prepared)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    images, embedding = np.ascontiguousarray(prepared["pixels"].numpy()), np.empty((envs, 512), np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("pixels", images)
    binding.bind_output("embedding", "cpu", 0, np.float32, embedding.shape, embedding.ctypes.data)

    def bare() -> Any:
        session.run_with_iobinding(binding)
        return embedding

    return [bare, lambda: chain.step(data, copy=False)["r3m_vec"], lambda: theirs(steps.copy())["r3m_vec"].numpy()]


def measure(calls: list[Callable[[], Any]], rounds: int, threads: int) -> list[list[float]]:
    wanted = calls[0]().copy()
    for call in calls * 2:
        np.testing.assert_allclose(call(), wanted, atol=1e-3 * abs(wanted).max())
    times: list[list[float]] = [[] for _ in calls]
    for turn in range(rounds):
        # The first two swap places, so that neither always follows PyTorch.
        for index in (turn % 2, 1 - turn % 2, 2):
            if threads > 1:
                time.sleep(0.1)  # The last one's threads may still be spinning.
            start = time.perf_counter()
            calls[index]()
            times[index].append(time.perf_counter() - start)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--case", action="append", metavar="ENVS,HEIGHT,WIDTH,SIZE")
    args = parser.parse_args()
    os.environ["TDCHAIN_ONNXRUNTIME"] = str(tdchain.onnxruntime_library())  # The bare call's own build.
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    print(f"ONNX Runtime {onnxruntime.__version__}, PyTorch {torch.__version__}, {args.threads} thread(s); medians\n")
    print("| Envs | Camera | `size` | Bare call | Step | Step / bare | TorchRL | TorchRL / step |\n" + "|---" * 8 + "|")
    worst = 0.0
    for case in args.case or CASES:
        times = measure(contenders(args.model, case, args.threads), args.rounds, args.threads)
        bare, step, theirs = (f"{1e3 * statistics.median(each):.1f} ms" for each in times)
        # Ratios are taken within a round, which a drifting clock speed affects least.
        cost, gain = (statistics.median(b / a for a, b in zip(times[i], times[i + 1])) for i in range(2))
        envs, height, width, size = case.split(",")
        print(
            f"| {envs} | {height} x {width} | {size} | {bare} | {step} | {cost:.3f} | {theirs} | {gain:.2f} |",
            flush=True,
        )
        worst = max(worst, cost)
    if worst > TARGET:
        sys.exit(f"The step misses its target of {TARGET} times the bare call.")


if __name__ == "__main__":
    main()
