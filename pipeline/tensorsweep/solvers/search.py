"""Choose a model's size (a rank, a sparsity, a penalty) by its loss on held-out observations.

Candidates are scored on the same observations, so they are compared pair by pair. The more
flexible of two is preferred only if its mean gain exceeds half the standard error of that gain.

Why a half: under squared loss with noise σ, a true gain g on n observations has a standard error
of about 2σ√(g/n). The rule therefore forgoes gains below σ²/n, the cost of fitting one parameter.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from tensorsweep.algebra.tucker_manifold import attainable

Size = TypeVar("Size", bound=Hashable)
Model = TypeVar("Model")
Ranks = tuple[int, ...]

MARGIN = 0.5
"""The gain that justifies a more flexible model, in standard errors."""
PATIENCE = 2
"""One miss can be a fit that stopped in a local minimum, so a path ends after two in a row."""


@dataclass(frozen=True)
class Candidate(Generic[Size, Model]):
    """A fitted model, with its loss on each held-out observation."""

    size: Size
    model: Model
    losses: np.ndarray

    @cached_property
    def loss(self) -> float:
        return float(np.mean(self.losses))


class Search(Generic[Size, Model]):
    """A greedy search, whose answer so far is `best`.

    Parameters
    ----------
    fit : makes the candidate of a size. It is also given the best model so far, or None at first,
        to start from. It is called once at most for each size.
    floor : the mean loss of an exact fit. Gains below it are not counted, so a path ends there.
    tol : the relative accuracy to which `fit` finds a loss. Smaller gains are not counted.
    plateau : a loss within this share of the best is not a miss, so a path crosses flat stretches.
    """

    best: Candidate[Size, Model]

    def __init__(
        self,
        fit: Callable[[Size, Model | None], Candidate[Size, Model]],
        floor: float = 0.0,
        tol: float = 0.0,
        plateau: float = 0.0,
    ) -> None:
        self._fit, self._floor, self._tol, self._plateau = fit, floor, tol, plateau
        self._tried: set[Size] = set()

    def grow(self, sizes: Iterable[Size], patience: int = PATIENCE) -> bool:
        """Try ever more flexible sizes until `patience` in a row miss. True if `best` changed."""
        return self.follow((self._fitted(s) for s in sizes if s not in self._tried), patience)

    def follow(self, path: Iterable[Candidate[Size, Model]], patience: int = PATIENCE) -> bool:
        """Like `grow`, for a lazy path that fits its own candidates."""
        if self._is_exact():
            return False
        changed, misses = False, 0
        for candidate in path:
            self._tried.add(candidate.size)
            if not hasattr(self, "best") or self.clearly_better(candidate.losses, self.best.losses):
                self.best, changed, misses = candidate, True, 0
            elif not abs(candidate.loss - self.best.loss) < self._plateau * self.best.loss:
                misses += 1
            if misses == patience or self._is_exact():
                break
        return changed

    def shrink(self, simpler: Callable[[Size], Iterable[Size]]) -> bool:
        """Move to one of `simpler(best.size)` while any is as good. True if `best` changed.

        Each is compared with the least loss on the way, so that small losses cannot add up.
        """
        first = least = self.best
        while True:
            fits = (self._fitted(s) for s in simpler(self.best.size) if s not in self._tried)
            found = next((c for c in fits if not self.clearly_better(least.losses, c.losses)), None)
            if found is None:
                return self.best is not first
            self.best, least = found, min(least, found, key=lambda candidate: candidate.loss)

    def clearly_better(self, losses: np.ndarray, others: np.ndarray) -> bool:
        """`clearly_better`, at this search's floor and tolerance."""
        return clearly_better(losses, others, self._floor, self._tol)

    def _fitted(self, size: Size) -> Candidate[Size, Model]:
        self._tried.add(size)
        return self._fit(size, self.best.model if hasattr(self, "best") else None)

    def _is_exact(self) -> bool:
        return hasattr(self, "best") and self.best.loss <= self._floor


def clearly_better(
    losses: np.ndarray,
    others: np.ndarray,
    floor: float = 0.0,
    tol: float = 0.0,
    margin: float = MARGIN,
) -> bool:
    """Whether `losses` are lower than `others`, on the same observations, by `margin` errors."""
    loss, other = float(np.mean(losses)), float(np.mean(others))
    if not np.isfinite(loss + other):
        return bool(np.isfinite(loss))
    if other - loss <= max(floor, tol * other):
        return False
    standard_error = np.std(others - losses) / np.sqrt(max(np.size(losses) - 1, 1))
    return bool(other - loss > margin * standard_error)


def growing(limit: int) -> list[int]:
    """1, 2, … `limit`, by ones up to 8 and then by a quarter, so that high ranks cost few fits."""
    ranks = [1]
    while ranks[-1] < limit:
        ranks.append(min(ranks[-1] + max(ranks[-1] // 4, 1), limit))
    return ranks


def growing_ranks(shape: Sequence[int], levels: Iterable[int] | None = None) -> list[Ranks]:
    """Tucker ranks at each level, by default those of `growing`, in every mode that has room."""
    levels = growing(max(shape)) if levels is None else levels
    return list(dict.fromkeys(attainable([min(r, size) for size in shape]) for r in levels))


def lower_ranks(ranks: Ranks) -> list[Ranks]:
    """The Tucker ranks with one mode lowered by one, and any other that this forces down."""
    lowered = ([*ranks[:k], r - 1, *ranks[k + 1 :]] for k, r in enumerate(ranks) if r > 1)
    return list(dict.fromkeys(map(attainable, lowered)))
