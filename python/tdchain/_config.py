"""The ways of describing a chain, reduced to a YAML file or YAML text."""

import codecs
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Config: TypeAlias = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any]


class Document(str):
    """YAML text that knows where it came from, so that a chain made from it finds the same files."""

    origin: Path


def plain(value: Any) -> Any:
    """`value` as dicts, lists, None and text. The library reads text as the kind that an argument wants."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    if isinstance(value, type) and issubclass(value, np.generic):
        return np.dtype(value).name
    return plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def as_path(config: Config) -> Path | None:
    if isinstance(config, os.PathLike):
        return Path(config)
    # YAML that describes a chain has a colon, and a misspelt file name should be reported as one.
    if isinstance(config, str) and "\n" not in config and (":" not in config or os.path.exists(config)):
        return Path(config)
    return None


def as_text(config: Config) -> str:
    if isinstance(config, str):
        return config
    document = config if isinstance(config, Mapping) else {"transforms": config}
    return json.dumps(plain(document), ensure_ascii=False)


def read(path: Path) -> str:
    data = path.read_bytes()
    return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
