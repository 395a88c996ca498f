"""A row of the table. A family of rows is a function from a Build to cases, listed in table.py."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from timing import Loop

INTERFACES = ("c", "python", "cli")
ENVS = (1, 64, 16384)

Maker = Callable[[ExitStack], Loop]
"""Sets up what is to be timed, and leaves what must be undone afterwards on the stack."""


@dataclass
class Traffic:
    """The bytes that a call cannot avoid touching."""

    read: float = 0
    written: float = 0
    updated: float = 0
    """Read and written in place."""


@dataclass
class Case:
    """Making a case costs nothing: all work is in its functions, which run only if the row is wanted."""

    name: str
    envs: int
    ours: dict[str, Maker]
    """By interface."""
    peer: tuple[str, Maker] | None = None
    floor: Maker | None = None
    """See Build.floor."""
    held_to_floor: bool = False
    """It is memory-bound, and its batch is large."""
    most_ns: float | None = None
    best_isa_only: bool = False
    """Kernels are a small part of it."""
    tenth: Maker | None = None
    """The job of "c" at a tenth of the size."""
    keep: Callable[[Path], str] | None = None
    """Writes its files to a folder, and returns a command that runs them."""
