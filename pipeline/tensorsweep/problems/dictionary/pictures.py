"""Atoms laid out as tiles."""

from collections.abc import Mapping
from math import ceil, sqrt

import numpy as np

from tensorsweep.problems.api import Arrays
from tensorsweep.problems.spec import Picture

SHOWN = 24


def pictures(estimates: Mapping[str, Arrays]) -> list[Picture]:
    """Some true atoms, spread over the dictionary, beside each learner's matches for them."""
    truth = next(iter(estimates.values()))["truth"]
    shown = np.linspace(0, len(truth) - 1, min(SHOWN, len(truth))).astype(int)
    stacks = [("Truth", truth), *((label, found["matched"]) for label, found in estimates.items())]
    panels = [(label, mosaic(_as_matrices(atoms[shown]), 0.0)) for label, atoms in stacks]
    return [Picture("Atoms, matched to the true ones", panels, scale="signed")]


def mosaic(tiles: np.ndarray, border: float) -> np.ndarray:
    """Tiles (count, rows, cols[, 3]) in a roughly square array, with lines between them."""
    count, rows, cols, *channels = tiles.shape
    across = min(ceil(sqrt(count * (rows + 1) / (cols + 1))), count)
    down = ceil(count / across)
    padded = np.full((down * across, rows + 1, cols + 1, *channels), border, np.float32)
    padded[:count, :rows, :cols] = tiles
    sheet = padded.reshape(down, across, *padded.shape[1:]).swapaxes(1, 2)
    return sheet.reshape(down * (rows + 1), across * (cols + 1), *channels)[:-1, :-1]


def _as_matrices(atoms: np.ndarray) -> np.ndarray:
    return atoms.reshape(len(atoms), -1, atoms.shape[-1])
