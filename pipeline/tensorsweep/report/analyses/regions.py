"""Name a set of grid points exactly."""

from itertools import permutations

import numpy as np

from tensorsweep.results.grid import ResultGrid
from tensorsweep.wording import listed

MAX_BOXES, MAX_VALUES, MAX_AXES = 3, 6, 3
"""A region that takes more is left to the table."""
Box = dict[int, list[int]]
"""The positions on each axis that it limits."""


def how_many(experiment: ResultGrid, region: np.ndarray) -> str:
    """Such as " at 3 of 12 grid points"; nothing where there is no grid."""
    if not experiment.grid:
        return ""
    if region.all():
        return (
            " at both grid points" if region.size == 2 else f" at all {region.size:,} grid points"
        )
    return f" at {region.sum():,} of {region.size:,} grid points"


def which(experiment: ResultGrid, region: np.ndarray) -> str:
    """A sentence that names every axis that decides the region; none for the whole grid."""
    if named := spelled_out(experiment, region):
        return f"That is at {named}."
    titles = [list(experiment.grid.values())[k].title for k in _deciding(region)]
    return f"Where depends on {listed(titles)}." * bool(titles)


def spelled_out(experiment: ResultGrid, region: np.ndarray) -> str:
    """Such as "n = 40 with noise = 0.1; and at n from 80 to 320"; "" if that would be long."""
    axes, deciding = list(experiment.grid.values()), _deciding(region)
    if not 0 < len(deciding) <= MAX_AXES:
        return ""
    core = region[*(slice(None) if k in deciding else 0 for k in range(region.ndim))]
    orders = permutations(range(len(deciding)))
    boxes = min((_boxes(core.transpose(o), [deciding[k] for k in o]) for o in orders), key=len)
    sides = [(axes[k], kept) for box in boxes for k, kept in box.items()]
    if len(boxes) > MAX_BOXES or any(len(k) > MAX_VALUES and not a.is_range(k) for a, k in sides):
        return ""
    return "; and at ".join(" with ".join(axes[k].describe(b[k]) for k in sorted(b)) for b in boxes)


def _deciding(region: np.ndarray) -> list[int]:
    return [k for k in range(region.ndim) if (region.any(k) != region.all(k)).any()]


def _boxes(region: np.ndarray, axes: list[int]) -> list[Box]:
    """Disjoint boxes that make up a region. Equal slices along the first axis share theirs."""
    if region.all() or not region.any():
        return [{}] * bool(region.all())
    alike: dict[bytes, list[int]] = {}
    for position, piece in enumerate(region):
        alike.setdefault(piece.tobytes(), []).append(position)
    return [
        ({axes[0]: positions} if len(alike) > 1 else {}) | box
        for positions in alike.values()
        for box in _boxes(region[positions[0]], axes[1:])
    ]
