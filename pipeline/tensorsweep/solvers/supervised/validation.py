"""Choose a model's sizes by held-out error, on the training data alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.supervised.design import Design

Sizes = dict[str, Any]


class Search:
    """A greedy search that fits each candidate on every fold, starting from the best so far."""

    def __init__(
        self,
        design: Design,
        fit: Callable[[Design, Sizes, np.ndarray | None], np.ndarray],
        first: Sizes,
    ) -> None:
        self._fit, self._folds = fit, design.folds()
        self._coefs: Sequence[np.ndarray | None] = [None] * len(self._folds)
        self._tried: list[Sizes] = []
        self._error, self.best = np.inf, first
        self._offer(first, 1.0)

    @property
    def start(self) -> np.ndarray | None:
        """The best candidate's coefficients on the first fold."""
        return self._coefs[0] if self._coefs else None

    def walk(self, name: str, values: Iterable[Any], patience: int = 1, gain: float = 0.99) -> None:
        """Try `values` of one size in turn, until `patience` in a row fail.

        A value succeeds if it brings the error below `gain` times the best.
        """
        failures = 0
        for value in values:
            if (sizes := self.best | {name: value}) not in self._tried:
                failures = 0 if self._offer(sizes, gain) else failures + 1
            if failures == patience:
                return

    def _offer(self, sizes: Sizes, gain: float) -> bool:
        self._tried.append(sizes)
        starts = zip(self._folds, self._coefs, strict=True)
        coefs = [self._fit(fold, sizes, start) for fold, start in starts]
        errors = (fold.held_out_error(coef) for fold, coef in zip(self._folds, coefs, strict=True))
        # Errors at rounding level are all equal, so that noise-free data gets its smallest model.
        error = max(sum(errors), sum(fold.n * (100 * fold.eps) ** 2 for fold in self._folds))
        if better := bool(error < gain * self._error):
            self._error, self.best, self._coefs = error, sizes, coefs
        return better


def growing_ranks(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Tucker ranks 2, 3, … in every mode that has room."""
    return (attainable([min(rank, size) for size in shape]) for rank in range(2, max(shape) + 1))


def doublings(limit: int) -> list[int]:
    """1, 2, 4, … below `limit`."""
    return [1 << power for power in range((limit - 1).bit_length())]


def choose_tucker_rank(search: Search, shape: Sequence[int]) -> None:
    """Grow the ranks together, then give back what each mode does not need."""
    search.walk("rank", growing_ranks(shape), patience=2)
    for mode in range(len(shape)):
        ranks = search.best["rank"]
        lower = range(ranks[mode] - 1, 0, -1)
        trimmed = (attainable([*ranks[:mode], rank, *ranks[mode + 1 :]]) for rank in lower)
        search.walk("rank", trimmed, gain=1.01)


def first_minimum(errors: Iterable[float], patience: int) -> int:
    """The place of the least error, read no further than `patience` places past a real gain."""
    seen: list[float] = []
    for error in errors:
        seen.append(error)
        if len(seen) > patience and min(seen[-patience:]) > 0.998 * min(seen[:-patience]):
            break
    return int(np.argmin(seen)) if seen else 0
