"""The library and the loops in C, through ctypes."""

import ctypes as c
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from all.case import Traffic
from timing import Loop, clocked

Pointer = c.c_void_p
Arrays = Mapping[str, np.ndarray]
ISAS = ("avx512", "avx2", "baseline")
ERROR_BYTES, MESSAGE_AT = 1024, 4


class Shape(c.Structure):
    _fields_ = (("rank", c.c_int32), ("dims", c.c_int64 * 8))


def shape(dims: Sequence[int]) -> Shape:
    return Shape(len(dims), tuple(dims))


def _argument(value: object) -> object:
    if isinstance(value, str | Path):
        return os.fsencode(value)
    return c.c_int64(value) if isinstance(value, int) else c.c_double(value) if isinstance(value, float) else value


class Build:
    """What make built in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.tool = self.folder / "tdchain"
        self.library = c.CDLL(str(self.folder / "bench" / "all.so"))
        self._error = c.create_string_buffer(ERROR_BYTES)

    @cached_property
    def package(self) -> ModuleType:
        sys.path.insert(0, str(self.folder / "python"))
        return __import__("tdchain")

    @cached_property
    def isas(self) -> list[str]:
        """Those that this CPU has, best first."""
        usable = []
        for isa in ISAS:
            with ExitStack() as stack:
                use_isa(stack, isa)
                try:
                    self.chain(stack, "transforms: []")
                    usable.append(isa)
                except RuntimeError as error:
                    if "TDCHAIN_ISA" not in str(error):
                        raise
        return usable

    def get(self, kind: Any, name: str, *args: object) -> Any:
        """Call a function of tdchain or of the loops that returns a `kind`."""
        function = self.library[name]
        function.restype = kind
        return function(*map(_argument, args))

    def call(self, name: str, *args: object) -> None:
        """Call one that ends in a tdc_error."""
        self._check(self.get(c.c_int, name, *args, self._error))

    def _check(self, status: int) -> None:
        if status:
            raise RuntimeError(self._error.raw[MESSAGE_AT:].partition(b"\0")[0].decode())

    def loop(self, name: str, *args: object) -> Loop:
        """The loop of a function that ends in a number of calls and a tdc_error."""
        function, typed = self.library[name], [*map(_argument, args)]
        return clocked(lambda calls: self._check(function(*typed, c.c_int64(calls), self._error)))

    def new(self, stack: ExitStack, destroy: str, name: str, *args: object) -> Pointer:
        """What a function makes that ends in an output and a tdc_error. It lasts as long as the stack."""
        made = Pointer()
        self.call(name, *args, c.byref(made))
        stack.callback(self.get, None, destroy, made)
        return made

    def chain(self, stack: ExitStack, yaml: str, view_untouched: bool = False) -> Pointer:
        return self.new(stack, "tdc_chain_destroy", "parse_chain", yaml, view_untouched)

    def dict(self, stack: ExitStack, arrays: Arrays, batch_size: Sequence[int]) -> Pointer:
        """A tdc_dict over the arrays, by dotted key."""
        stack.callback(len, arrays)  # Keeps them alive.
        made = self.new(stack, "tdc_dict_destroy", "tdc_dict_create", shape(batch_size))
        for key, array in arrays.items():
            strides = shape([stride // array.itemsize for stride in array.strides])
            self.call("add_leaf", made, key, Pointer(array.ctypes.data), array.dtype.name, shape(array.shape), strides)
        return made

    def part(self, chain: Pointer, name: str) -> Pointer:
        """A chain's output, state, actions or ended."""
        return Pointer(self.get(Pointer, f"tdc_chain_{name}", chain))

    def bytes(self, data: Pointer, owned_only: bool = False) -> int:
        return self.get(c.c_int64, "count_bytes", data, owned_only)

    def floor(self, stack: ExitStack, traffic: Traffic) -> Loop:
        """The memory floor: plain loops that touch as many bytes, in buffers that stay the same."""
        sizes = [int(size) for size in (traffic.read, traffic.written, traffic.updated)]
        buffers = [aligned(size) for size in sizes]
        for buffer in buffers:
            buffer.fill(1)
        stack.callback(len, buffers)
        pairs = zip((Pointer(buffer.ctypes.data) for buffer in buffers), sizes)
        return self.loop("touch_memory", *(item for pair in pairs for item in pair))


def aligned(size_bytes: int, offset_bytes: int = 0) -> np.ndarray:
    """Bytes that start that far into a cache line."""
    block = np.empty(size_bytes + 64 + offset_bytes, np.uint8)
    start = -block.ctypes.data % 64 + offset_bytes
    return block[start : start + size_bytes]


def use_isa(stack: ExitStack, isa: str) -> None:
    stack.callback(os.environ.pop, "TDCHAIN_ISA")
    os.environ["TDCHAIN_ISA"] = isa
