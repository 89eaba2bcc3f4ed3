"""The contexts in which a sweep builds instances."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

import numpy as np

from tensorsweep.data.mapped import private_copy
from tensorsweep.problems.api import Arrays, Context, Instance, Stream
from tensorsweep.problems.registry import is_built_in
from tensorsweep.sweep.datasets.store import MAX_REPLICATES, Store, frozen, recipe_of, source_of
from tensorsweep.sweep.execution.fitting.trial import seed_globals
from tensorsweep.sweep.planning.plan import Point


class PointContext(Context):
    """Builds a data point's instances, the same whatever else its process has done.

    A user's generator may use the global random generators, and may write to what it gets.
    """

    latest: ClassVar[tuple[Point | None, Any]] = (None, None)
    """A point and its built-in source, which holds no state and so serves every replicate."""

    def __init__(self, seed: int, replicate: int, point: Point) -> None:
        super().__init__(seed, replicate)
        self.point, self.is_users = point, not is_built_in(point.source)

    def instance(self, folder: Path) -> Instance:
        if self.is_users:
            seed_globals(self.seed, self.replicate)
            return source_of(self.point, folder).instance(self)
        if PointContext.latest[0] is not self.point:
            PointContext.latest = self.point, source_of(self.point, folder)
        return PointContext.latest[1].instance(self)

    def make_draw(self, replicate: int, stream: Stream, make: Any, args: tuple[Any, ...]) -> Any:
        context = self if replicate == self.replicate else Context(self.seed, replicate)
        if not self.is_users:
            return make(context.rng(stream), *args)
        with self._own_globals(make, replicate, crc32(stream.encode())):
            return make(context.rng(stream), *args)

    def read_arrays(self, read: Callable[..., Arrays], args: tuple[Any, ...]) -> Arrays:
        with self._own_globals(read, 0, 0):
            return {key: frozen(array) for key, array in read(*args).items()}

    def lend(self, array: np.ndarray) -> np.ndarray:
        return private_copy(array) if self.is_users else array

    @contextmanager
    def _own_globals(self, function: Any, *words: int) -> Iterator[None]:
        """A call that the store can stand in for must neither see nor move the caller's stream."""
        if is_built_in(getattr(function, "__module__", None) or ""):
            yield
            return
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        seed_globals(self.seed, *words)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


class StoreContext(PointContext):
    """Takes what it can from the store."""

    def __init__(self, seed: int, replicate: int, point: Point, store: Store) -> None:
        super().__init__(seed, replicate, point)
        self.store = store

    def draw(
        self, stream: Stream, make: Callable[..., np.ndarray], *args: Any, nbytes: int = 0
    ) -> np.ndarray:
        array = None
        if self.replicate < MAX_REPLICATES and self.store.recipes:
            recipe = recipe_of(self.point, make, args, stream, self.seed)
            array = self.store.draw(recipe, self.replicate)
        array = self.make_draw(self.replicate, stream, make, args) if array is None else array
        return self.lend(frozen(array))

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        recipe = recipe_of(self.point, read, args, self.seed * self.is_users)
        if not recipe or self.store.loaded[0] != recipe:
            self.store.loaded = ("", {})
            self.store.loaded = (recipe, self.store.load(recipe) or self.read_arrays(read, args))
        return {key: self.lend(array) for key, array in self.store.loaded[1].items()}
