"""How one transform is timed, and the input that follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import Template
from typing import Literal

import numpy as np

from all.layouts import RESET_SHARE, SCALAR, VECTORS, Layout, array, flags, many_keys, uniform

Phase = Literal["step", "inverse", "apply", "apply inverse", "env step", "env reset"]
STORED_DONE_SHARE = 0.02


@dataclass(frozen=True)
class Entry:
    name: str
    arguments: str = ""
    """YAML. $keys lists the inputs, $width is their last dim, and $ramp has that many numbers."""
    layouts: Sequence[Layout] = tuple(VECTORS)
    keys: str = "observation"
    """The inputs that have the layout. There is always a done flag."""
    extra: str = ""
    """Inputs whose layout follows from their name."""
    spec: str = ""
    phase: Phase = "step"
    note: str = ""
    computes: bool = False
    """It is bound by arithmetic, and so is not held to the memory floor."""
    views: Literal["", "dense", "strided"] = ""
    """TorchRL's result is such a view, and is copied. A dense one has a second row, with a view on both sides."""
    reads: float = 1
    """The share of the input that it needs. Zero means as many bytes as it writes."""
    history: tuple[float, float] | None = None
    """The shares of the state that a step reads and writes, if it does not update all of it in place."""
    torchrl: str | None = None
    """TorchRL's arguments, where they differ."""

    @property
    def title(self) -> str:
        return f"{self.name} {self.note}".strip()


@dataclass(frozen=True)
class Workload:
    entry: Entry
    layout: Layout
    envs: int
    as_view: bool = False
    steps: int | None = None

    @property
    def stored(self) -> bool:
        return self.entry.phase.startswith("apply")

    @property
    def batch(self) -> tuple[int, ...]:
        return (self.envs, self.steps or (128 if self.envs <= 64 else 16)) if self.stored else (self.envs,)

    @property
    def name(self) -> str:
        steps = f"{self.batch[1]} steps" if self.stored else ""
        result = ("as a view" if self.as_view else "copied") if self.entry.views else ""
        return " ".join(filter(None, (self.entry.title, str(self.layout), steps, result)))

    @property
    def keys(self) -> list[str]:
        return self.entry.keys.split() if self.layout.keys == 1 else many_keys(self.layout.keys)

    def yaml(self, for_torchrl: bool = False) -> str:
        entry, width = self.entry, self.layout.shape[-1] if self.layout.shape else 1
        arguments = entry.torchrl if for_torchrl and entry.torchrl is not None else entry.arguments
        text = f"transforms:\n  - {entry.name}: {{{arguments}}}\nspec: {{{entry.spec}}}\n"
        ramp = [1 + i / 512 for i in range(width)]
        return Template(text).substitute(keys=f"[{', '.join(self.keys)}]", width=width, ramp=ramp)

    def data(self) -> dict[str, np.ndarray]:
        """New arrays, since a peer may write to them."""
        share = STORED_DONE_SHARE if self.stored else RESET_SHARE * self.layout.resets
        arrays = {key: array(self.batch, self.layout) for key in self.keys}
        arrays["next.done" if self.stored else "done"] = done = flags(self.batch, share)
        done[:, -1] |= self.stored  # A return needs an episode that ends.
        return arrays | {key: self._extra(key, share) for key in self.entry.extra.split()}

    def _extra(self, key: str, done_share: float) -> np.ndarray:
        batch = self.batch
        match key.rpartition(".")[2]:
            case "terminated":
                return flags(batch, done_share)
            case "lives":
                return np.full((*batch, 1), 3)
            case "action" if "categorical" in self.entry.spec:
                return np.zeros(batch, np.int64)
            case "action":
                return array(batch, Layout((3,)))
            case "policy_version":
                return (uniform((self.envs, 1)) * 8).astype(np.int64).repeat(batch[1], 1)
            case "traj_ids":
                return flags(batch, done_share).cumsum().reshape(batch)
        return array(batch, SCALAR)
