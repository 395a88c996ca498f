"""Planned, fused chains of reinforcement-learning transforms. docs/python.md is the manual."""

from tdchain._chain import Chain
from tdchain._core import VERSION as __version__
from tdchain._env import Env
from tdchain._errors import (
    ArgumentError,
    ConfigError,
    DataError,
    DeviceError,
    Error,
    FileError,
    FormatError,
    LayoutError,
    SimulatorError,
)
from tdchain._onnxruntime import onnxruntime_library
from tdchain._spec import Spec

__all__ = [
    "ArgumentError",
    "Chain",
    "ConfigError",
    "DataError",
    "DeviceError",
    "Env",
    "Error",
    "FileError",
    "FormatError",
    "LayoutError",
    "SimulatorError",
    "Spec",
    "__version__",
    "onnxruntime_library",
]
