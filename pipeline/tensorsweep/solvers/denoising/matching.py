"""Groups of similar patches near one another."""

from collections.abc import Iterator
from math import prod

import numpy as np

from tensorsweep.algebra.compiled import kernel
from tensorsweep.solvers.denoising.patches import Patches


def similar_patches(
    guide: np.ndarray, patches: Patches, stride: int, reach: int, size: int, block: int = 64
) -> Iterator[np.ndarray]:
    """Blocks (groups, size) of corners: a patch, then those most like it in the grey `guide`.

    The reference patches lie `stride` apart and cover the image. Each is compared with the patches
    in a box of side `reach` around it.
    """
    positions, flat = np.array(patches.positions), guide.reshape(-1)
    box = np.minimum(positions, reach)
    lines = np.ravel_multi_index(tuple(np.indices((*box[:-1], 1))), patches.extent).ravel()
    pixels = (patches.runs[:, None] + np.arange(patches.window[-1])).ravel()
    steps = [
        np.union1d(np.arange(0, n, min(stride, w)), n - 1)
        for n, w in zip(positions, patches.window, strict=True)
    ]
    counts = [len(step) for step in steps]
    for start in range(0, prod(counts), block):
        numbers = np.unravel_index(np.arange(start, min(start + block, prod(counts))), counts)
        places = np.stack([step[i] for step, i in zip(steps, numbers, strict=True)], axis=1)
        origins = np.clip(places - box // 2, 0, positions - box)
        references, firsts = (
            np.ravel_multi_index(tuple(at.T), patches.extent) for at in (places, origins)
        )
        distances = np.empty((len(places), len(lines), box[-1]), np.float32)
        _distances(flat, references, firsts, lines, pixels, distances)
        distances = distances.reshape(len(places), -1)
        # Among equals, a reference must be in its own group, or its pixels might get no value.
        own = np.ravel_multi_index(tuple((places - origins).T), box)
        distances[np.arange(len(places)), own] = -1
        nearest = np.argpartition(distances, min(size, prod(box)) - 1)[:, :size]
        order = np.take_along_axis(distances, nearest, 1).argsort()
        nearest = np.take_along_axis(nearest, order, 1)
        yield firsts[:, None] + lines[nearest // box[-1]] + nearest % box[-1]


@kernel(fastmath=True)
def _distances(
    guide: np.ndarray,
    references: np.ndarray,
    firsts: np.ndarray,
    lines: np.ndarray,
    pixels: np.ndarray,
    distances: np.ndarray,
) -> None:
    """The squared distances from each reference to the patches of its box, a line at a time."""
    distances[:] = 0
    for group in range(len(references)):
        for pixel in pixels:
            value = guide[references[group] + pixel]
            for line in range(len(lines)):
                start = np.uint64(firsts[group] + lines[line] + pixel)
                for i in range(distances.shape[2]):
                    difference = guide[start + np.uint64(i)] - value
                    distances[group, line, i] += difference * difference
