"""Reading and writing each format, and the commands, beside plain reads and writes and a peer.

The commands run inside this process, as the peers do; one row times starting a process. Inputs are in the page
cache. Every side that writes waits for the disk.
"""

import copy
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from all import file_peers as peers
from all.case import Case, Maker
from all.file_peers import Arrays
from all.native import Build
from timing import Loop, prepared, repeated

BLOCK_BYTES = 1 << 20
LIVE_CHAIN = """transforms:
  - ObservationNorm: {in_keys: [observation], loc: 1, scale: 0.5}
  - RewardSum
"""
STORED_CHAIN = "transforms:\n  - ObservationNorm: {in_keys: [observation, next.observation], loc: 1, scale: 0.5}\n"


@dataclass(frozen=True)
class Rollout:
    envs: int
    steps: int
    shape: tuple[int, ...] = (3,)
    dtype: str = "float32"
    keys: int = 0
    """Beside the usual five."""
    time_first: bool = False
    grows: str = "steps"
    """The field that a tenth of it has less of."""

    def __str__(self) -> str:
        layout = f"{'u8' if self.dtype == 'uint8' else 'f32'}{list(self.shape)}"
        return f"{layout}{f' {self.keys} keys' * bool(self.keys)} {self.steps} steps{' time first' * self.time_first}"

    @property
    def time_dim(self) -> int:
        return int(not self.time_first)

    @property
    def tenth(self) -> "Rollout":
        return replace(self, **{self.grows: getattr(self, self.grows) // 10})

    @property
    def batch(self) -> tuple[int, int]:
        return (self.steps, self.envs) if self.time_first else (self.envs, self.steps)


ROLLOUTS = (
    Rollout(1, 50),
    Rollout(1, 100_000),
    Rollout(64, 100, (376,), time_first=True),
    Rollout(16384, 30, grows="envs"),
    Rollout(64, 4, keys=2000, grows="keys"),
    Rollout(64, 10, (64, 64, 3), "uint8"),
)
LONG = Rollout(16384, 160)
"""Several windows of many envs that come before time, which is the hardest layout to write."""
CSV_ROLLOUTS = (Rollout(1, 50), Rollout(64, 100))
EPISODES = Rollout(1, 10_000)


@cache
def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def scratch(name: str) -> Path:
    return Path(folder().name) / name


@cache
def arrays(r: Rollout) -> Arrays:
    random = np.random.default_rng(0)

    def observations() -> np.ndarray:
        return (random.random((*r.batch, *r.shape), np.float32) * 200).astype(r.dtype)

    return {
        "observation": observations(),
        "action": random.integers(0, 4, (*r.batch, 1)),
        "next.observation": observations(),
        "next.reward": random.random((*r.batch, 1), np.float32),
        "next.done": random.random((*r.batch, 1)) < 0.02,
    } | {f"info.group{i // 50}.key{i}": observations() for i in range(r.keys)}


@cache
def stored(r: Rollout, kind: str, twin: int = 0) -> Path:
    """The rollout as the format's own library writes it."""
    path = scratch(f"{r.envs} {r} {kind} {twin}{peers.FORMATS[kind].ending}")
    peers.FORMATS[kind].write(arrays(r), path, r.time_dim)
    return path


@cache
def chain_file(text: str) -> Path:
    path = scratch(f"{len(text)}.yaml")
    path.write_text(text)
    return path


def writing(write: Callable[[Path], object], ending: str) -> Loop:
    """Each call writes a new file. Removing the last is not timed."""
    path = scratch(f"out{ending}")

    def clear() -> Path:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return path

    return prepared(clear, write)


def plain_read(*paths: Path) -> Loop:
    files, block = [file for path in paths for file in peers.files_of(path)], bytearray(BLOCK_BYTES)

    def read() -> None:
        for file in files:
            with file.open("rb", buffering=0) as stream:
                while stream.readinto(block):
                    pass

    return repeated(read)


def plain_write(r: Rollout, _: ExitStack) -> Loop:
    size, block = sum(array.nbytes for array in arrays(r).values()), memoryview(os.urandom(BLOCK_BYTES))

    def write(path: Path) -> None:
        with path.open("wb", buffering=0) as stream:
            for at in range(0, size, BLOCK_BYTES):
                stream.write(block[: size - at])
            os.fsync(stream.fileno())

    return writing(write, ".bin")


class Rows:
    def __init__(self, build: Build) -> None:
        self.build = build

    @cached_property
    def commands(self) -> Build:
        other = copy.copy(self.build)
        other.library = ctypes.CDLL(str(other.folder / "bench" / "commands.so"))
        return other

    def loop(self, name: str, *args: object) -> Loop:
        return self.commands.loop(name, *args)

    def command(self, *words: object, ending: str = "") -> Loop:
        if not ending:
            return self.loop("run_command", "\n".join(map(str, words)))
        once = self.command(*words, "-o", f"{scratch('out')}{ending}")
        return writing(lambda _: once(1), ending.rstrip("/"))

    def case(
        self,
        name: str,
        r: Rollout,
        ours: Callable[[Rollout], Loop],
        peer: tuple[str, Callable[[], Loop]] | None = None,
        floor: Maker | None = None,
    ) -> Case:
        return Case(
            f"files: {name} {r}",
            r.envs,
            {"c": lambda _: ours(r)},
            peer=(peer[0], lambda _: peer[1]()) if peer else None,
            floor=floor,
            best_isa_only=True,
            tenth=(lambda _: ours(r.tenth)) if r != ROLLOUTS[0] else None,
        )

    def read(self, r: Rollout, kind: str) -> Case:
        form = peers.FORMATS[kind]
        return self.case(
            f"read {kind}",
            r,
            lambda r: self.loop("read_input", stored(r, kind), str(r.time_dim) * form.needs_dims),
            (form.library, lambda: repeated(partial(form.read, stored(r, kind)))),
            lambda _: plain_read(stored(r, kind)),
        )

    def peer_write(self, r: Rollout, kind: str) -> tuple[str, Callable[[], Loop]]:
        form = peers.FORMATS[kind]
        return form.library, lambda: writing(partial(peers.write_to_disk, form, arrays(r), r.time_dim), form.ending)

    def convert(self, r: Rollout, kind: str) -> Case:
        ending = peers.FORMATS[kind].ending or "/"
        return self.case(
            f"convert to {kind}",
            r,
            lambda r: self.command("convert", stored(r, "safetensors"), ending=ending),
            self.peer_write(r, kind),
            None if kind == "csv" else partial(plain_write, r),
        )

    def save(self, r: Rollout) -> Case:
        def ours(stack: ExitStack) -> Loop:
            once = self.loop("save_dict", self.build.dict(stack, arrays(r), r.batch), scratch("out.safetensors"))
            return writing(lambda _: once(1), ".safetensors")

        library, peer = self.peer_write(r, "safetensors")
        floor = partial(plain_write, r)
        return Case(
            f"files: tdc_dict_save {r}", r.envs, {"c": ours}, (library, lambda _: peer()), floor, best_isa_only=True
        )

    def transforming(self, r: Rollout, name: str, chain: str, peer: tuple[str, peers.Transform]) -> Case:
        def peer_loop() -> Loop:
            return writing(partial(peers.transform_file, peer[1], stored(r, "safetensors"), r.time_dim), ".safetensors")

        return self.case(
            name,
            r,
            lambda r: self.command(name, chain_file(chain), stored(r, "safetensors"), ending=".safetensors"),
            (peer[0], peer_loop),
            partial(plain_write, r),
        )

    def looking(self, r: Rollout, words: str, peer: Callable[..., object], inputs: int = 1) -> Case:
        def paths(r: Rollout) -> list[Path]:
            return [stored(r, "safetensors", twin) for twin in range(inputs)]

        return self.case(
            words,
            r,
            lambda r: self.command(*words.split(), *paths(r)),
            ("NumPy", lambda: repeated(partial(peer, r.time_dim, *paths(r)))),
            lambda _: plain_read(*paths(r)),
        )

    def debugging(self, r: Rollout, words: str, ending: str = "") -> Case:
        return self.case(
            words,
            r,
            lambda r: self.command(*words.split(), chain_file(LIVE_CHAIN), stored(r, "safetensors"), ending=ending),
        )

    def recording(self) -> Path:
        path = scratch("recording")
        if not path.exists():
            cartpole = self.build.folder / "examples" / "cartpole"
            subprocess.run([cartpole, chain_file(LIVE_CHAIN), path, os.devnull], check=True, capture_output=True)
        return path

    def recordings(self) -> Iterator[Case]:
        for name, ours in (
            ("read", lambda _: self.loop("read_input", self.recording(), "")),
            ("replay", lambda _: self.command("replay", self.recording())),
        ):
            floor: Maker = lambda _: plain_read(self.recording())  # noqa: E731
            yield Case(f"files: {name} recording 1000 steps", 64, {"c": ours}, floor=floor, best_isa_only=True)


def process(*words: object) -> Maker:
    return lambda _: repeated(partial(subprocess.run, [*map(str, words)], check=True, stdout=subprocess.DEVNULL))


def cases(build: Build) -> Iterator[Case]:
    rows = Rows(build)
    yield Case(
        "files: starting a process",
        1,
        {"cli": process(build.tool, "--version")},
        ("NumPy", process(sys.executable, "-c", "import numpy")),
    )
    for r in ROLLOUTS:
        yield from (rows.read(r, kind) for kind in ("safetensors", "npz", "deflated npz", "HDF5", "memmap"))
        yield from (rows.convert(r, kind) for kind in ("safetensors", "npz", "memmap"))
        yield rows.save(r)
        yield rows.looking(r, "inspect", peers.inspect)
        yield rows.looking(r, "diff", peers.diff, inputs=2)
        yield rows.looking(r, "episodes --summary", peers.episodes)
        yield rows.debugging(r, "trace --first-nonfinite")
        yield rows.debugging(r, "report", ".html")
        if r.dtype == "float32":
            yield rows.transforming(r, "apply", STORED_CHAIN, ("TorchRL", peers.apply))
            yield rows.transforming(
                replace(r, steps=min(r.steps, 10_000)), "replay", LIVE_CHAIN, ("NumPy", peers.replay)
            )
    yield rows.convert(LONG, "safetensors")
    yield rows.transforming(LONG, "replay", LIVE_CHAIN, ("NumPy", peers.replay))
    yield from (rows.convert(r, "csv") for r in CSV_ROLLOUTS)
    yield from (rows.read(r, "replay buffer") for r in (ROLLOUTS[0], ROLLOUTS[2]))
    yield rows.read(EPISODES, "Minari")
    yield from rows.recordings()
