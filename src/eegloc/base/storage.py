"""Writing files whole or not at all, and passing dataclasses between jobs without pickles."""

import dataclasses
import hashlib
import importlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from eegloc.base.arrays import Array

MAPPED = ".arrays"


@contextmanager
def whole(path: str | Path) -> Iterator[Path]:
    """A scratch path with the same name. The file or folder made there replaces `path` on success."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".partial-{path.name}-"
    for left_by_a_kill in path.parent.iterdir():
        if left_by_a_kill.name.startswith(prefix):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        if path.is_dir():
            path.rename(Path(folder, "replaced"))
        scratch.replace(path)


def _flattened(value: Any) -> dict[str, Array]:
    """Its arrays, each once, and under `layout` the JSON that says how they are nested."""
    arrays: dict[int, tuple[str, Array]] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return {"array": arrays.setdefault(id(item), (f"a{len(arrays)}", item))[0]}
        if dataclasses.is_dataclass(item):
            kind = type(item)
            fields = {field.name: encode(getattr(item, field.name)) for field in dataclasses.fields(item)}
            return {"class": [kind.__module__, kind.__name__], "fields": fields}
        if isinstance(item, dict):
            return {"pairs": [[encode(key), encode(entry)] for key, entry in item.items()]}
        if isinstance(item, tuple):
            return {"tuple": [encode(entry) for entry in item]}
        if isinstance(item, list):
            return [encode(entry) for entry in item]
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        return item.item() if isinstance(item, np.generic) else item

    layout = np.frombuffer(json.dumps(encode(value)).encode(), np.uint8)
    return {"layout": layout, **dict(arrays.values())}


def digest(value: Any) -> str:
    """A hash of all that `save` would store."""
    hashed = hashlib.sha256()
    for array in _flattened(value).values():
        hashed.update(f"{array.dtype} {array.shape}".encode())
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:24]


def save(path: str | Path, value: Any) -> None:
    """Store arrays, lists, dicts and eegloc's dataclasses. An array used twice is stored once. A path that ends
    in MAPPED becomes a folder, whose arrays are read only where they are used."""
    named = _flattened(value)
    with whole(path) as scratch:
        if scratch.suffix == MAPPED:
            scratch.mkdir()
            for name, array in named.items():
                np.save(scratch / name, array, allow_pickle=False)
        else:
            with scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, **named)


def _arrays(path: Path) -> dict[str, Array]:
    if path.suffix == MAPPED:  # copy on write: LAPACK's wrapper changes the pivots while it runs
        return {file.stem: np.asarray(np.load(file, mmap_mode="c")) for file in path.glob("*.npy")}
    with np.load(path) as archive:
        return dict(archive)


def load(path: str | Path) -> Any:
    arrays = _arrays(Path(path))

    def decode(item: Any) -> Any:
        match item:
            case {"array": name}:
                return arrays[name]
            case {"class": [module, name], "fields": fields}:
                kind: Any = module.startswith("eegloc.") and getattr(importlib.import_module(module), name)
                if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
                    raise ValueError(f"{path} was not written by eegloc")
                return kind(**{key: decode(entry) for key, entry in fields.items()})
            case {"pairs": pairs}:
                return {decode(key): decode(entry) for key, entry in pairs}
            case {"tuple": entries}:
                return tuple(decode(entry) for entry in entries)
            case list():
                return [decode(entry) for entry in item]
        return item

    return decode(json.loads(arrays["layout"].tobytes()))
