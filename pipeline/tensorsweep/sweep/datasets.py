"""An experiment's dataset store, `results/datasets/EXPERIMENT.zarr`.

It holds the real arrays, and the synthetic draws that fit the budget, stacked along `replicate`.
Its attribute `recipes` says which call made each variable, with a checksum for each block. An
array that is absent or fails its check is made afresh, so the store can never change a result.
"""

import inspect
import json
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from tensorsweep.problems.api import Arrays, Context, Source, Stream
from tensorsweep.problems.registry import resolve
from tensorsweep.results.atomic import replacing
from tensorsweep.sweep.contents import content_hash, plain
from tensorsweep.sweep.plan import RESULTS, Experiment, Plan, Point
from tensorsweep.sweep.values import digest

FORMAT = 1
MAX_DRAWS = 24
MAX_POINTS = 200
MAX_REPLICATES = 1000
"""Limits on what is stored of a synthetic experiment, which keep the files few."""
DRAW_CHUNK = 4_000_000
ARRAY_CHUNK = 32_000_000


def store_path(experiment: str) -> Path:
    return RESULTS / "datasets" / f"{experiment}.zarr"


def store_digest(experiment: Experiment, budget: int) -> str:
    """Changes whenever the store would hold something else."""
    return digest(sorted(p.part.id for p in experiment.points), experiment.replicates, budget)


def source_of(point: Point, folder: Path) -> Source:
    return resolve(point.source).model_validate(point.parameters, context={"folder": folder})


def _recipe(point: Point, make: Callable[..., Any], args: tuple[Any, ...], *more: Any) -> str:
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


def _frozen(array: Any) -> np.ndarray:
    """Read-only and C-ordered, whether it comes from the store or not."""
    array = np.asarray(array, order="C")
    array.flags.writeable = False
    return array


def _checksum(array: np.ndarray) -> int:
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
            found = array.dtype.str, str(array.shape[bool(rows) :]), _checksum(array)
            if found == (dtype, shape, crc):
                return _frozen(array)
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
            recipe = _recipe(self.point, make, args, stream, self.seed)
            array = self.store.draw(recipe, self.replicate)
        return _frozen(super().draw(stream, make, *args) if array is None else array)

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        recipe = _recipe(self.point, read, args)
        if not recipe or self.store.loaded[0] != recipe:
            self.store.loaded = ("", {})
            arrays = self.store.load(recipe) or read(*args)
            self.store.loaded = (recipe, {key: _frozen(array) for key, array in arrays.items()})
        return self.store.loaded[1]


class _OverBudgetError(Exception):
    """Stops building an instance at its first draw that is too large to keep."""


class _Recorder(Context):
    """Writes what an instance asks for, for every replicate."""

    def __init__(self, group: Any, seed: int, replicates: int, budget: int) -> None:
        super().__init__(seed)
        self.group, self.count, self.budget = group, min(replicates, MAX_REPLICATES), budget
        self.recipes: dict[str, Any] = {}
        self.names: set[str] = {"replicate"}
        self.draws = 0
        self.point: Point
        self.loaded: tuple[str, Arrays] = ("", {})

    def draw(
        self, stream: Stream, make: Callable[..., np.ndarray], *args: Any, nbytes: int = 0
    ) -> np.ndarray:
        recipe = _recipe(self.point, make, args, stream, self.seed)
        if recipe not in self.recipes and nbytes * self.count > self.budget:
            raise _OverBudgetError
        first = _frozen(super().draw(stream, make, *args))
        fits = first.nbytes * self.count <= self.budget and self.draws < MAX_DRAWS
        if recipe in self.recipes or not (recipe and fits):
            return first
        others = [Context(self.seed, k).draw(stream, make, *args) for k in range(1, self.count)]
        if all(np.shape(other) == first.shape for other in others):
            stack = np.stack([first, *others])
            chunk = min(self.count, max(1, DRAW_CHUNK // max(first.nbytes, 1)))
            name = self._write(stream, stack, chunk, ["replicate"], make, args)
            self.recipes[recipe] = {
                "array": [name, stack.dtype.str, str(first.shape)],
                "count": self.count,
                "chunk": chunk,
                "checksums": [_checksum(stack[k : k + chunk]) for k in range(0, self.count, chunk)],
            }
            self.budget -= stack.nbytes
            self.draws += 1
        return first

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        recipe = _recipe(self.point, read, args)
        if not recipe or self.loaded[0] != recipe:
            self.loaded = (recipe, {key: _frozen(array) for key, array in read(*args).items()})
        if recipe and recipe not in self.recipes:
            entries = {}
            for key, array in self.loaded[1].items():
                chunk = max(1, ARRAY_CHUNK // (array[:1].nbytes or 1)) if array.ndim else 1
                name = self._write(key, array, chunk, [], read, args)
                entries[key] = [name, array.dtype.str, str(array.shape), _checksum(array)]
            self.recipes[recipe] = {"arrays": entries}
        return self.loaded[1]

    def _write(
        self, stem: str, array: np.ndarray, chunk: int, dims: list[str], make: Any, args: Any
    ) -> str:
        name, copies = stem, 0
        while name in self.names:
            copies += 1
            name = f"{stem}_{copies}"
        self.names.add(name)
        chunks = (min(chunk, len(array)), *array.shape[1:]) if array.ndim else ()
        stored = self.group.create_array(
            name,
            shape=array.shape,
            dtype=str if array.dtype.kind == "U" else array.dtype,
            chunks=tuple(max(size, 1) for size in chunks),
            compressors=None,
            dimension_names=dims + [f"{name}_dim{k}" for k in range(array.ndim - len(dims))],
            attributes={"made_by": f"{make.__name__}{tuple(plain(args, str))}"},
            config={"write_empty_chunks": True},
        )
        stored[...] = array
        return name


def write_store(plan: Plan, experiment: Experiment) -> None:
    import zarr

    folder, budget = plan.folder, plan.storage.draws_budget
    files = {path: value for point in experiment.points for path, value in point.files.items()}
    codes = {point.part.code for point in experiment.points}
    modules = {module for code in codes for module in plan.codes[code].values()}
    sys.path.append(str(folder))  # for plug-ins named as package.module:Name
    with replacing(store_path(experiment.name)) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        group = zarr.open_group(draft, mode="w")
        recorder = _Recorder(group, experiment.meta.seed, experiment.replicates, budget)
        for recorder.point in [p for p in experiment.points if not p.infeasible][:MAX_POINTS]:
            if recorder.draws >= MAX_DRAWS:
                break
            try:
                source_of(recorder.point, folder).instance(recorder)
            except OSError:
                raise
            except Exception:  # a generator's fault is recorded with the runs that meet it
                continue
        if any(content_hash(Path(k)) != v for k, v in files.items()) or not all(
            module.unchanged() for module in modules
        ):
            recorder.recipes.clear()  # edited meanwhile: these arrays are not the planned ones
        name = store_digest(experiment, budget)
        group.attrs.update({"format": FORMAT, "plan": name, "recipes": recorder.recipes})
        zarr.consolidate_metadata(draft)
