"""An experiment's dataset store, `results/datasets/EXPERIMENT.zarr`.

It holds the real arrays, and the synthetic draws that fit the budget, stacked along `replicate`.
Its attribute `recipes` says which call made each variable, with a checksum for each block. An
array that is absent or fails its check is made afresh, so the store can never change a result.
"""

import fcntl
import inspect
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from tensorsweep.data.mapped import LARGE, map_file
from tensorsweep.problems.api import Arrays, Source
from tensorsweep.problems.registry import is_built_in, resolve
from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.identity.file_hashes import content_hash, plain
from tensorsweep.sweep.identity.observed.inputs import state_of
from tensorsweep.sweep.places import RESULTS
from tensorsweep.sweep.planning.plan import PlannedExperiment, Point

FORMAT = 2
MAX_DRAWS = 24
MAX_REPLICATES = 1000
"""Limits on what is stored of a synthetic experiment, which keep the files few."""


def store_path(experiment: str) -> Path:
    return RESULTS / "datasets" / f"{experiment}.zarr"


def store_digest(experiment: PlannedExperiment, budget: int) -> str:
    """Changes whenever the store would hold something else."""
    return digest(sorted(p.part.id for p in experiment.points), experiment.replicates, budget)


def source_of(point: Point, folder: Path) -> Source:
    return resolve(point.source).model_validate(point.parameters, context={"folder": folder})


def recipe_of(point: Point, make: Callable[..., Any], args: tuple[Any, ...], *more: Any) -> str:
    """Names a call by its function, its arguments, their files' content, and the code.

    It is "" for a closure, a method or an argument that is not plain data. Those can depend on
    more than can be seen here, so what they return is never stored or reused.
    """
    if not inspect.isfunction(make) or "<" in make.__qualname__:
        return ""
    arguments = plain(args, lambda path: point.files.get(str(path)) or content_hash(path))
    try:
        written = json.dumps(arguments, sort_keys=True)
    except TypeError:
        return ""
    # Two users' files with the same name and code may still read different files beside them.
    home = make.__module__ if is_built_in(make.__module__) else (point.part.name, make.__module__)
    return digest(point.part.code, home, make.__qualname__, written, *more)


def frozen(array: Any) -> np.ndarray:
    """Read-only and C-ordered, whether it comes from the store or not."""
    array = np.asarray(array, order="C").view()
    array.flags.writeable = False
    return array


def checksum(array: np.ndarray) -> int:
    return crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def chunk_file(store: str | Path, name: str, ndim: int, block: int = 0) -> Path:
    """Arrays are uncompressed, and divided along their first axis at most."""
    return Path(store, name, "c", *[str(block), *["0"] * (ndim - 1)][:ndim])


def store_attributes(store: str | Path) -> dict[str, Any]:
    """Nothing if the store is absent, has another format, or rests on inputs that have changed."""
    with suppress(OSError, ValueError, KeyError):
        attributes = json.loads(Path(store, "zarr.json").read_bytes())["attributes"]
        if attributes["format"] == FORMAT and all(
            state_of(name) == state for name, state in attributes["inputs"]
        ):
            return attributes
    return {}


class Store:
    """Reads a store's files directly, trusting nothing in them. zarr would start a thread."""

    def __init__(self, path: str, scratch: str | None = None) -> None:
        """In `scratch`, the processes of a machine note which large arrays have been checked."""
        self.path, self.damaged, self._scratch = path, False, scratch
        attributes = store_attributes(path)
        self.recipes: Mapping[str, Any] = attributes.get("recipes", {})
        self.inputs: list[tuple[str, str]] = list(map(tuple, attributes.get("inputs", ())))
        """What a user's generator was seen to use in making the arrays."""
        self._block = lru_cache(maxsize=MAX_DRAWS)(self._read)
        self.loaded: tuple[str, Arrays] = ("", {})

    def _read(self, name: str, dtype: str, shape: tuple[int, ...], block: int, crc: int) -> Any:
        file, nbytes = chunk_file(self.path, name, len(shape), block), np.dtype(dtype).itemsize
        with suppress(Exception):  # damage can make a decoder raise anything
            if 0 in shape:
                return frozen(np.empty(shape, dtype))
            if "U" in dtype:
                from numcodecs import VLenUTF8

                array = np.array(VLenUTF8().decode(file.read_bytes()), dtype).reshape(shape)
            elif nbytes * prod(shape) < LARGE:
                array = np.fromfile(file, dtype).reshape(shape)
            else:
                array = map_file(file, dtype, shape)
            if self._is_sound(file, array, crc):
                return frozen(array)
        self.damaged = True
        return None

    def _is_sound(self, file: Path, array: np.ndarray, crc: int) -> bool:
        if self._scratch is None or array.nbytes < LARGE:
            return checksum(array) == crc
        status = file.stat()
        with Path(self._scratch, digest(status.st_ino, status.st_mtime_ns, crc)).open("a") as note:
            fcntl.flock(note, fcntl.LOCK_EX)
            return bool(note.seek(0, os.SEEK_END) or (checksum(array) == crc and note.write("ok")))

    def draw(self, recipe: str, replicate: int) -> np.ndarray | None:
        entry = self.recipes.get(recipe)
        if entry is None or replicate >= entry["count"]:
            return None
        number, offset = divmod(replicate, entry["chunk"])
        name, dtype, shape = entry["array"]
        block = self._block(
            name, dtype, (entry["chunk"], *shape), number, entry["checksums"][number]
        )
        # A copy has the alignment of a fresh draw, on which the last bit of a sum can depend.
        return None if block is None else block[offset, ...].copy()

    def load(self, recipe: str) -> Arrays | None:
        entries = self.recipes.get(recipe, {}).get("arrays", {})
        arrays = {
            key: self._read(name, dtype, tuple(shape), 0, crc)
            for key, (name, dtype, shape, crc) in entries.items()
        }
        return arrays if arrays and all(a is not None for a in arrays.values()) else None
