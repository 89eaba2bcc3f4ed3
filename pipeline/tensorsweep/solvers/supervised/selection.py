"""Choosing a rank or a penalty by cross-validation on the training data."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from tensorsweep.errors import InputError
from tensorsweep.solvers.supervised.glm.structure import Shape, Structure

Candidate = TypeVar("Candidate")
PATIENCE = 2


def held_out_masks(
    y: np.ndarray, groups: Any, count: int, random: np.random.RandomState
) -> list[np.ndarray]:
    """Up to `count` stratified folds that keep groups whole and every class in training."""
    if groups is not None and np.shape(groups) != y.shape:
        raise InputError(f"groups has shape {np.shape(groups)}, but there are {len(y)} samples")
    _, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
    count = min(count, sizes.max(), len(y) if groups is None else len(np.unique(groups)))
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splitter = kind(max(count, 2), shuffle=True, random_state=random)
    # scikit-learn warns of classes smaller than the number of folds, which do no harm here.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        folds = list(splitter.split(y, labels, groups)) if count > 1 else []
    masks = [
        np.isin(np.arange(len(y)), held_out)
        for training, held_out in folds
        if len(held_out) and len(np.unique(labels[training])) == len(sizes)
    ]
    if not masks:
        message = "too few samples or groups to cross-validate on, so a cautious value is used"
        warnings.warn(message, stacklevel=3)
    return masks


def best_on_path(
    path: Iterable[Candidate], loss: Callable[[Candidate], float], slack: float = 0.0
) -> tuple[Candidate, float]:
    """The candidate of least loss, on a path from the simplest model to the most flexible.

    The walk ends after two that fail to improve. One within `slack` of the best is not counted
    as failing, which carries the walk across a plateau.
    """
    first, *rest = path
    best, least, failures = first, loss(first), 0
    for candidate in rest:
        value = loss(candidate)
        if _clearly_below(value, least):
            best, least, failures = candidate, value, 0
        elif not slack or value > (1 + slack) * least:
            failures += 1
        if failures == PATIENCE:
            break
    return best, least


def best_rank(kind: type[Structure], shape: Shape, loss: Callable[[Any], float]) -> Any:
    """Raise the rank in every mode while that helps, then lower single modes while that does."""
    levels = [*range(1, 7), *np.geomspace(8, 128, 13).round().astype(int).tolist()]
    ladder = list(dict.fromkeys(kind.uniform_rank(level, shape) for level in levels))
    if len(ladder) == 1:
        return ladder[0]
    best, least = best_on_path(ladder, loss)
    while lower := kind.lower_ranks(best):
        value, rank = min((loss(rank), rank) for rank in lower)
        if _clearly_below(least, value):
            break
        best, least = rank, min(value, least)
    return best


def _clearly_below(loss: float, other: float) -> bool:
    """Whether a summed loss is lower by enough to justify a more flexible model.

    The absolute bound, a fraction of one sample's loss, matters when the classes are separable.
    """
    return loss < other - max(1e-3 * other, 0.2)
