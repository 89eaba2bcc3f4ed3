"""The search over a model's sizes, by cross-validation on the training samples alone."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from tensorsweep.solvers.search import MARGIN, Candidate, Search, clearly_better
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.folds import held_out_masks

Fold = TypeVar("Fold", bound=Design)

SIGNIFICANT = 2.0
"""The customary two standard errors, a gain that chance seldom gives."""


def make_folds(
    design: Fold, strata: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[Fold]:
    """Up to `count` views of `design`, each of which holds out other samples."""
    order, places = design.order, np.argsort(design.order)
    groups = None if design.groups is None else design.groups[order]
    # Strata are numbered as they appear, so that the folds do not depend on the classes' names.
    firsts = np.unique(strata[order], return_index=True)[1]
    masks = held_out_masks(np.argsort(np.argsort(firsts))[strata[order]], groups, count, rng)
    if not masks:
        warnings.warn("too few samples to validate on, so the simplest model is used", stacklevel=2)
    return (design.holding_out(mask[places]) for mask in masks)


def when_held_out(folds: Sequence[Fold], values: Iterable[np.ndarray]) -> np.ndarray:
    """Each sample's row of `values` in the fold that holds it out, or NaN if none does."""
    parts = list(values)
    found = np.full(parts[0].shape, np.nan)
    for fold, part in zip(folds, parts, strict=True):
        found[~fold.train] = part[~fold.train]
    return found


class CrossValidation(Search[Any, list[Any]]):
    """A search in which a candidate is one model for each fold.

    `fit(fold, size, start)` returns a model and its loss on every sample. `start` is that fold's
    best model so far, or None. The other options are those of `Search`.
    """

    def __init__(
        self,
        folds: Sequence[Fold],
        fit: Callable[[Fold, Any, Any], tuple[Any, np.ndarray]],
        **options: float,
    ) -> None:
        def candidate(size: Any, starts: list[Any] | None) -> Candidate[Any, list[Any]]:
            pairs = zip(folds, starts or [None] * len(folds), strict=True)
            fits = [fit(fold, size, start) for fold, start in pairs]
            return Candidate(size, [f[0] for f in fits], self.held_out(f[1] for f in fits))

        super().__init__(candidate, **options)
        self._folds = folds

    def held_out(self, losses: Iterable[np.ndarray]) -> np.ndarray:
        """Each sample's loss in the fold that holds it out, from all the losses in each fold."""
        parts = [part[~fold.train] for fold, part in zip(self._folds, losses, strict=True)]
        # Without folds the first candidate counts as exact, which ends the search.
        return np.concatenate(parts) if parts else np.zeros(1)


def choose_penalty(
    folds: Sequence[Fold],
    penalties: Sequence[float] | np.ndarray,
    path: Callable[[Fold], Iterator[np.ndarray]],
    patience: int,
    **options: float,
) -> float:
    """The best of ever weaker `penalties`. The first stands for no signal: it shrinks all away.

    `path(fold)` yields every sample's loss under each penalty in turn.
    """
    if not folds:
        return float(penalties[1])
    paths = {fold: path(fold) for fold in folds}
    no_signal = [next(losses) for losses in paths.values()]
    search = CrossValidation(folds, lambda fold, *_: (None, next(paths[fold])), **options)
    search.grow(penalties[1:], patience)
    found = finds_signal(search.best.losses, search.held_out(no_signal), penalised=True)
    return float(search.best.size if found else penalties[0])


def finds_signal(losses: np.ndarray, no_signal: np.ndarray, penalised: bool) -> bool:
    """Whether held-out `losses` beat those of a model that ignores X.

    A fit to noise does little harm if a penalty shrinks it, so the search's usual margin serves.
    Any other fit needs a significant gain, unless it halves the loss: a few extreme responses
    make the standard error large, however good the fit is.
    """
    safe = penalised or losses.mean() < no_signal.mean() / 2
    return clearly_better(losses, no_signal, margin=MARGIN if safe else SIGNIFICANT)
