"""Small files that ask for much are refused by name, with little memory and processor time."""

import json
import re
import resource
import struct
import subprocess
import unittest
import zipfile

from support import BUILD, ROOT, Case, check, episodes, tensor

MEMORY_BYTES, CPU_SECONDS = 400 << 20, 30


def capped(memory_bytes):
    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        if memory_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))

    return apply


def doubling(levels, first, pattern):
    lines = [f"_0: &a0 {first}"]
    lines += [f"_{i}: &a{i} " + pattern.replace("*", f"*a{i - 1}") for i in range(1, levels + 1)]
    return "\n".join(lines) + "\n"


class Limits(Case):
    @classmethod
    def setUpClass(cls):
        # AddressSanitizer reserves terabytes of addresses, so it runs without the cap on them.
        cls.memory_bytes = None if b"__asan_init" in (BUILD / "tdchain").read_bytes() else MEMORY_BYTES

    def launch(self, *args):
        command = [BUILD / "tdchain", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, preexec_fn=capped(self.memory_bytes))

    def test_the_manual_has_the_headers_figures(self):
        header = re.findall(r"TDC_MAX_(\w+) = (\d+)(?: << (\d+))?,", (ROOT / "include/tdchain/base.h").read_text())
        manual = re.findall(r"\| ([\d,]+)[a-z ]*\| `(\w+)` \|", (ROOT / "docs/limits.md").read_text())
        self.assertEqual(
            {name: int(figure.replace(",", "")) for figure, name in manual},
            {name: int(figure) << int(shift or 0) for name, figure, shift in header},
        )

    def test_texts(self):
        nested = "{Compose: {transforms: [*, *]}}"
        for text, words in [
            (doubling(40, "[x, x]", "[*, *]"), "1000000 values"),
            (doubling(40, "{a: 1}", "{<<: [*, *]}"), "1000000 values"),
            (doubling(12, "x" * 100_000, "[*, *]"), "16777216 bytes"),
            (doubling(70, "[]", "[*]"), "64 levels"),
            (doubling(15, "InitTracker", nested) + "transforms: [*a15]", "10000 transforms"),
            ("transforms: " + "[" * 5_000_000, "64 levels"),
            ("transforms:\n" + "- " * 1_000_000, "64 levels"),
            ("transforms: []\n" + "#" * (16 << 20), "16777216 bytes"),
        ]:
            with self.subTest(text[:60]):
                path = self.folder / "chain.yaml"
                path.write_text(text)
                self.fails("check", path, saying=[words])

    def test_arguments(self):
        for transform, words in [
            ("CatFrames: {N: 16777216, dim: -1}", "at most 65536"),
            ("TimeMaxPool: {T: 16777216}", "at most 65536"),
            ("Crop: {w: 16777216}", "at most 65536"),
            ("CenterCrop: {w: 2, h: 16777216}", "at most 65536"),
            ("MultiStepTransform: {n_steps: 16777216, gamma: 1}", "at most 65536"),
            ("ActionChunkTransform: {chunk_size: 16777216}", "at most 65536"),
            ("FrameSkipTransform: {frame_skip: 16777216}", "at most 65536"),
            ("gSDENoise: {state_dim: 16777216}", "at most 65536"),
            ("OneHot: {num_classes: 16777216}", "1048576"),
            ("DiscreteActionProjection: {num_actions_effective: 1, max_actions: 16777216}", "1048576"),
            ("RewardSum: {in_keys: " + "a." * 32 + "a}", "32"),
            ("RewardSum: {in_keys: " + "a" * 1025 + "}", "1024"),
            ("Assign: {key: a, value: " + "-" * 100 + "1}", "64 levels"),
            ("Assign: {key: a, value: " + "1+" * 5000 + "1}", "8192 bytes"),
        ]:
            with self.subTest(transform[:60]):
                self.fails("check", self.chain(transform), saying=[words])

    def test_sizes_that_multiply(self):
        image = tensor("U8", [4, 1, 2, 2], [0] * 16)
        source = self.file(episodes() | {"pixels": image, "next.pixels": image}, batch_size=[4])
        stack = "CatFrames: {N: 65536, dim: -1, in_keys: observation}"
        for transforms in [
            ["Crop: {w: 65536}"],
            ["Resize: {w: 65536}"],
            [stack, stack],
            [stack, "Assign: {key: a, value: 'sum(observation[:, None] * observation[None])'}"],
            ["TensorDictPrimer: {primers: {hidden: {shape: [65536, 65536]}}}"],
            ["TensorDictPrimer: {primers: {hidden: {type: one_hot, n: 4294967296}}}"],
        ]:
            for command in "replay", "apply":
                with self.subTest(transforms[-1], command=command):
                    self.fails(command, self.chain(*transforms), source, "-o", self.out, saying=["268435456"])

    def test_files(self):
        def safetensors(**entry):
            text = json.dumps({"x": {"dtype": "U8", "data_offsets": [0, 1]} | entry}).encode()
            return struct.pack("<Q", len(text)) + text + b"\0"

        for data, words in [
            (struct.pack("<Q", 1 << 40) + b"{}", "100000000"),
            (struct.pack("<Q", 99_000_000) + b"{}", "cut off"),
            (struct.pack("<Q", 1_000_000) + b"[" * 1_000_000, "depth"),
            (safetensors(shape=[1] * 9), "limit is 8"),
            (safetensors(shape=[1 << 40]), '"x"'),
            (safetensors(shape=[1 << 40] * 2), '"x"'),
            (safetensors(shape=[1 << 40], data_offsets=[0, 1 << 40]), "cut off"),
        ]:
            with self.subTest(data[:100]):
                path = self.folder / "in.safetensors"
                path.write_bytes(data)
                self.fails("inspect", path, saying=[words])

    def test_an_array_whose_size_fits_but_not_its_strides(self):
        text = f"{{'descr': '|u1', 'fortran_order': True, 'shape': ({1 << 62}, 1, 1)}}".encode()
        path = self.folder / "in.npz"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("x.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text)
        self.fails("inspect", path, saying=["is impossible"])

    def test_a_vast_batch_of_empty_tensors(self):
        if not self.memory_bytes:
            raise unittest.SkipTest("AddressSanitizer stops at an allocation that large")
        rows = [1 << 40, 2]
        empty = {key: check.Tensor("F32", [*rows, 0], b"") for key in ("observation", "next.observation")}
        source = self.file(empty, batch_size=rows)
        self.fails("replay", self.chain("StepCounter"), source, "-o", self.out, saying=[])
