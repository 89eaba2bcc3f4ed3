"""An experiment's dataset store, `results/datasets/EXPERIMENT.zarr`.

It holds the real arrays, and the synthetic draws that fit the budget, stacked along `replicate`.
Its attribute `recipes` says which call made each variable, with a checksum for each block. An
array that is absent or fails its check is made afresh, so the store can never change a result.
"""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from tensorsweep.problems.api import Arrays, Context, Source, Stream
from tensorsweep.problems.registry import resolve
from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.identity.file_hashes import content_hash, plain
from tensorsweep.sweep.planning.plan import RESULTS, PlannedExperiment, Point

FORMAT = 1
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
    return digest(point.part.code, make.__module__, make.__qualname__, written, *more)


def frozen(array: Any) -> np.ndarray:
    """Read-only and C-ordered, whether it comes from the store or not."""
    array = np.asarray(array, order="C")
    array.flags.writeable = False
    return array


def checksum(array: np.ndarray) -> int:
    return crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


class Store:
    """Reads a store, trusting nothing in it."""

    def __init__(self, path: str) -> None:
        import zarr  # the planner imports this module for its paths alone

        self.path, self.damaged = path, False
        self.recipes: Mapping[str, Any] = {}
        self.block = lru_cache(maxsize=MAX_DRAWS)(self._read)
        self.loaded: tuple[str, Arrays] = ("", {})
        with suppress(Exception):
            self._group = zarr.open_group(path, mode="r", use_consolidated=False)
            if self._group.attrs["format"] == FORMAT:
                self.recipes = self._group.attrs.asdict()["recipes"]  # type: ignore[assignment]

    def _read(self, name: str, dtype: str, shape: str, rows: range | None, crc: int) -> Any:
        with suppress(Exception):  # damage can make a decoder raise anything
            where = slice(rows.start, rows.stop) if rows else ...
            array = np.asarray(self._group[name][where])  # type: ignore[index]
            array = np.array(array.tolist(), dtype) if "U" in dtype else array
            found = array.dtype.str, str(array.shape[bool(rows) :]), checksum(array)
            if found == (dtype, shape, crc):
                return frozen(array)
        self.damaged = True
        return None

    def draw(self, recipe: str, replicate: int) -> np.ndarray | None:
        entry = self.recipes.get(recipe)
        if entry is None or replicate >= entry["count"]:
            return None
        number, offset = divmod(replicate, entry["chunk"])
        rows = range(replicate - offset, replicate - offset + entry["chunk"])
        block = self.block(*entry["array"], rows, entry["checksums"][number])
        # A copy has the alignment of a fresh draw, on which the last bit of a sum can depend.
        return None if block is None else block[offset].copy()

    def load(self, recipe: str) -> Arrays | None:
        entries = self.recipes.get(recipe, {}).get("arrays", {})
        arrays = {
            key: self._read(name, dtype, shape, None, crc)
            for key, (name, dtype, shape, crc) in entries.items()
        }
        return arrays if arrays and all(a is not None for a in arrays.values()) else None


class StoreContext(Context):
    """Takes what it can from the store."""

    def __init__(self, seed: int, replicate: int, point: Point, store: Store) -> None:
        super().__init__(seed, replicate)
        self.point, self.store = point, store

    def draw(
        self, stream: Stream, make: Callable[..., np.ndarray], *args: Any, nbytes: int = 0
    ) -> np.ndarray:
        array = None
        if self.replicate < MAX_REPLICATES:
            recipe = recipe_of(self.point, make, args, stream, self.seed)
            array = self.store.draw(recipe, self.replicate)
        return frozen(super().draw(stream, make, *args) if array is None else array)

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        recipe = recipe_of(self.point, read, args)
        if not recipe or self.store.loaded[0] != recipe:
            self.store.loaded = ("", {})
            arrays = self.store.load(recipe) or read(*args)
            self.store.loaded = (recipe, {key: frozen(array) for key, array in arrays.items()})
        return self.store.loaded[1]
