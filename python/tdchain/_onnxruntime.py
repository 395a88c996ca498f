"""Points the library at the ONNX Runtime that pip installed, which is outside the loader's search."""

import importlib.util
import os
from pathlib import Path


def onnxruntime_library() -> Path | None:
    """The C library in the onnxruntime package, if there is one: a value for TDCHAIN_ONNXRUNTIME."""
    package = importlib.util.find_spec("onnxruntime")
    if not package or not package.origin:
        return None
    return next(Path(package.origin).parent.glob("capi/libonnxruntime.so*"), None)


if not os.environ.get("TDCHAIN_ONNXRUNTIME") and (_library := onnxruntime_library()):
    os.environ["TDCHAIN_ONNXRUNTIME"] = str(_library)
