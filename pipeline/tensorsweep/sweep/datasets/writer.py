"""Write an experiment's dataset store, by watching what its instances ask for."""

import errno
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import zarr

from tensorsweep.data.mapped import LARGE, map_file
from tensorsweep.problems.api import Arrays, Stream
from tensorsweep.problems.plugin_files import add_folder
from tensorsweep.problems.registry import is_built_in
from tensorsweep.results.atomic import replacing
from tensorsweep.sweep import locks
from tensorsweep.sweep.datasets.contexts import PointContext
from tensorsweep.sweep.datasets.store import (
    FORMAT,
    MAX_DRAWS,
    MAX_REPLICATES,
    Store,
    checksum,
    chunk_file,
    frozen,
    recipe_of,
    store_digest,
    store_path,
)
from tensorsweep.sweep.identity.file_hashes import content_hash, plain
from tensorsweep.sweep.identity.observed.observer import Observer, unobserved
from tensorsweep.sweep.places import STATE
from tensorsweep.sweep.planning.plan import Plan, PlannedExperiment, Point

MAX_POINTS = 200
DRAW_CHUNK = 4_000_000


class _OverBudgetError(Exception):
    """Stops building an instance at its first draw that is too large to keep."""


class _Draft:
    """A store that is being written."""

    def __init__(self, path: Path, replicates: int, budget: int, others: list[Store]) -> None:
        self.path, self.group, self.others = path, zarr.open_group(path, mode="w"), others
        self.count, self.budget, self.draws = min(replicates, MAX_REPLICATES), budget, 0
        self.recipes: dict[str, Any] = {}
        self.loaded: tuple[str, Arrays] = ("", {})
        self._names = {"replicate"}

    def add_draws(self, recipe: str, stream: str, stack: np.ndarray, made_by: str) -> None:
        chunk = min(self.count, max(1, DRAW_CHUNK // max(stack[0].nbytes, 1)))
        name, stored = self._create(stream, stack, chunk, ["replicate"], made_by)
        stored[...] = stack
        padding = np.zeros_like(stack, shape=(-self.count % chunk, *stack.shape[1:]))
        blocks = np.split(np.concatenate([stack, padding]), -(-self.count // chunk))
        self.recipes[recipe] = {
            "array": [name, stack.dtype.str, stack.shape[1:]],
            "count": self.count,
            "chunk": chunk,
            "checksums": list(map(checksum, blocks)),
        }
        self.budget -= stack.nbytes
        self.draws += 1

    def add_arrays(self, recipe: str, arrays: Arrays, made_by: str) -> None:
        entries = {}
        for key, array in arrays.items():
            name, stored = self._create(key, array, len(array) if array.ndim else 1, [], made_by)
            entries[key] = [name, array.dtype.str, list(array.shape), checksum(array)]
            if array.nbytes < LARGE or array.dtype.kind == "U":
                stored[...] = array
                continue
            file = chunk_file(self.path, name, array.ndim)
            file.parent.mkdir(parents=True)
            if not self._link(array, entries[key][1:], file):
                array.tofile(file)  # zarr would copy it first
        self.recipes[recipe] = {"arrays": entries}

    def _link(self, array: np.ndarray, description: list[Any], file: Path) -> bool:
        """Share the file of another experiment that has the very same array."""
        for store in self.others:
            for entry in (e for r in store.recipes.values() for e in r.get("arrays", {}).values()):
                theirs = chunk_file(store.path, entry[0], array.ndim)
                with suppress(OSError, TypeError):
                    if entry[1:] == description:
                        found = map_file(theirs, array.dtype, array.shape)
                        if all(
                            a.tobytes() == b.tobytes() for a, b in zip(array, found, strict=True)
                        ):
                            os.link(theirs, file)
                            return True
        return False

    def _create(
        self, stem: str, array: np.ndarray, chunk: int, dims: list[str], made_by: str
    ) -> tuple[str, Any]:
        name, copies = stem, 0
        while name in self._names:
            copies += 1
            name = f"{stem}_{copies}"
        self._names.add(name)
        return name, self.group.create_array(
            name,
            shape=array.shape,
            dtype=str if array.dtype.kind == "U" else array.dtype,
            chunks=tuple(max(size, 1) for size in (chunk, *array.shape[1:])[: array.ndim]),
            compressors=None,
            dimension_names=dims + [f"{name}_dim{k}" for k in range(array.ndim - len(dims))],
            attributes={"made_by": made_by},
            config={"write_empty_chunks": True},
        )


class _Recorder(PointContext):
    """Writes what an instance asks for, for every replicate."""

    def __init__(self, seed: int, point: Point, draft: _Draft) -> None:
        super().__init__(seed, 0, point)
        self._draft = draft

    def draw(
        self, stream: Stream, make: Callable[..., np.ndarray], *args: Any, nbytes: int = 0
    ) -> np.ndarray:
        recipe, draft = recipe_of(self.point, make, args, stream, self.seed), self._draft
        if recipe not in draft.recipes and nbytes * draft.count > draft.budget:
            raise _OverBudgetError
        first = frozen(self.make_draw(0, stream, make, args))
        fits = first.nbytes * draft.count <= draft.budget and draft.draws < MAX_DRAWS
        if recipe and fits and recipe not in draft.recipes and _is_storable(first):
            others = [self.make_draw(k, stream, make, args) for k in range(1, draft.count)]
            if all(
                (np.shape(k), np.asarray(k).dtype) == (first.shape, first.dtype) for k in others
            ):
                draft.add_draws(recipe, stream, np.stack([first, *others]), _call(make, args))
        return self.lend(first)

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        recipe, draft = recipe_of(self.point, read, args, self.seed * self.is_users), self._draft
        if not recipe or draft.loaded[0] != recipe:
            draft.loaded = ("", {})
            stored = (store.load(recipe) for store in draft.others if not self.is_users)
            found = next((arrays for arrays in stored if arrays), None)
            draft.loaded = (recipe, found or self.read_arrays(read, args))
        arrays = draft.loaded[1]
        if recipe and recipe not in draft.recipes and all(map(_is_storable, arrays.values())):
            draft.add_arrays(recipe, arrays, _call(read, args))
        return {key: self.lend(array) for key, array in arrays.items()}


def _is_storable(array: np.ndarray) -> bool:
    return array.dtype.kind in "biufcU" and array.dtype.isnative


def _call(function: Any, args: tuple[Any, ...]) -> str:
    return f"{function.__name__}{tuple(plain(args, str))}"


def write_store(plan: Plan, experiment: PlannedExperiment) -> None:
    path, budget = store_path(experiment.name), plan.storage.draws_budget
    points = [point for point in experiment.points if not point.infeasible][:MAX_POINTS]
    files = {path: value for point in points for path, value in point.files.items()}
    modules = {one for code in {p.part.code for p in points} for one in plan.codes[code].values()}
    add_folder(str(plan.folder))
    with ExitStack() as stack:
        if files:  # one at a time, so that the next can link to what this one has read
            stack.enter_context(locks.acquire(STATE / "datasets-lock", patience=inf))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Consolidated metadata")
        others = [Store(str(other)) for other in path.parent.glob("*.zarr")]
        draft = _Draft(stack.enter_context(replacing(path)), experiment.replicates, budget, others)
        observer = None
        if not all(is_built_in(point.source) for point in points):
            observer = Observer(stack.enter_context(TemporaryDirectory()))
            observer.follow(modules)
            observer.cover(files)
        for point in points:
            if draft.draws >= MAX_DRAWS:
                break
            if observer:
                observer.expect(point.mentions)
            try:
                _Recorder(experiment.meta.seed, point, draft).instance(plan.folder)
            except OSError as error:
                if is_built_in(point.source) or error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
            except Exception:  # a generator's fault is recorded with the runs that meet it
                continue
        written = observer.collect().written if observer else []
        stack.enter_context(unobserved())
        if any(content_hash(Path(k)) != v for k, v in files.items()) or not all(
            module.unchanged() for module in modules
        ):
            draft.recipes.clear()  # edited meanwhile: these arrays are not the planned ones
        inputs = sorted(observer.states) if observer else []
        if any(name in written for name, _ in inputs):
            inputs, draft.recipes = (
                [],
                {},
            )  # it keeps a cache of its own, which only a run can judge
        attributes: Any = {"format": FORMAT, "plan": store_digest(experiment, budget)}
        draft.group.attrs.update(attributes | {"recipes": draft.recipes, "inputs": inputs})
        zarr.consolidate_metadata(draft.path)
