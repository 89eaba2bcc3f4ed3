"""Write an experiment's dataset store, by watching what its instances ask for."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from tensorsweep.problems.api import Arrays, Context, Stream
from tensorsweep.results.atomic import replacing
from tensorsweep.sweep.datasets.store import (
    FORMAT,
    MAX_DRAWS,
    MAX_REPLICATES,
    checksum,
    frozen,
    recipe_of,
    source_of,
    store_digest,
    store_path,
)
from tensorsweep.sweep.identity.file_hashes import content_hash, plain
from tensorsweep.sweep.planning.plan import Plan, PlannedExperiment, Point

MAX_POINTS = 200
DRAW_CHUNK = 4_000_000
ARRAY_CHUNK = 32_000_000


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
        recipe = recipe_of(self.point, make, args, stream, self.seed)
        if recipe not in self.recipes and nbytes * self.count > self.budget:
            raise _OverBudgetError
        first = frozen(super().draw(stream, make, *args))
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
                "checksums": [checksum(stack[k : k + chunk]) for k in range(0, self.count, chunk)],
            }
            self.budget -= stack.nbytes
            self.draws += 1
        return first

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        recipe = recipe_of(self.point, read, args)
        if not recipe or self.loaded[0] != recipe:
            self.loaded = (recipe, {key: frozen(array) for key, array in read(*args).items()})
        if recipe and recipe not in self.recipes:
            entries = {}
            for key, array in self.loaded[1].items():
                chunk = max(1, ARRAY_CHUNK // (array[:1].nbytes or 1)) if array.ndim else 1
                name = self._write(key, array, chunk, [], read, args)
                entries[key] = [name, array.dtype.str, str(array.shape), checksum(array)]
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


def write_store(plan: Plan, experiment: PlannedExperiment) -> None:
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
