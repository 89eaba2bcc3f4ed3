"""The overlapping patches of an image or volume, cut out and added back a block at a time."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from scipy.ndimage import correlate1d

from tensorsweep.algebra.compiled import kernel


class Patches:
    """Where the patches of size `window` lie in a C-ordered array (*extent, channels).

    A patch is named by its corner: the flat index of its first pixel.
    """

    def __init__(self, extent: Sequence[int], window: Sequence[int], channels: int) -> None:
        self.extent, self.window, self.channels = tuple(extent), tuple(window), channels
        self.positions = tuple(n - w + 1 for n, w in zip(extent, window, strict=True))
        self.count, self.size = prod(self.positions), prod(window) * channels
        # Each patch is a few runs of neighbouring numbers, which start at these pixels.
        self.runs = np.ravel_multi_index(tuple(np.indices((*window[:-1], 1))), extent).ravel()
        self._channel_of = np.tile(np.eye(channels, dtype=np.float32), prod(window))

    def corners(self, numbers: np.ndarray) -> np.ndarray:
        """The corners of the patches with these numbers, which count positions in C order."""
        return np.ravel_multi_index(np.unravel_index(numbers, self.positions), self.extent)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The corners of up to `count` distinct patches. A larger sample contains a smaller."""
        return self.corners(rng.permutation(self.count)[:count])

    def blocks(self, size: int = 1024) -> Iterator[np.ndarray]:
        """The corners of all patches."""
        for start in range(0, self.count, size):
            yield self.corners(np.arange(start, min(start + size, self.count)))

    def alternate(self, corners: np.ndarray) -> np.ndarray:
        """Those on a checkerboard's white squares or at a border, which still cover the image."""
        places = np.transpose(np.unravel_index(corners, self.extent))
        at_border = ((places == 0) | (places + 1 == self.positions)).any(axis=1)
        return corners[at_border | (places.sum(axis=1) % 2 == 0)]

    def cut(self, image: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """The patches as rows."""
        rows = np.empty((len(corners), len(self.runs), self.size // len(self.runs)), np.float32)
        _gather(image.reshape(-1), corners * self.channels, self.runs * self.channels, rows)
        return rows.reshape(len(corners), self.size)

    def centred(self, image: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The patches less each channel's mean, and what was taken off."""
        rows = self.cut(image, corners)
        means = rows @ self._channel_of.T / prod(self.window) @ self._channel_of
        rows -= means
        return rows, means


class Average:
    """A weighted mean of overlapping patches."""

    def __init__(self, patches: Patches) -> None:
        self.patches = patches
        self.total = np.zeros((*patches.extent, patches.channels), np.float32)
        self.weights = np.zeros(patches.extent, np.float32)

    def add(self, corners: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
        runs, channels = self.patches.runs, self.patches.channels
        rows, weights = rows.reshape(len(corners), len(runs), -1), weights.astype(np.float32)
        _scatter(self.total.reshape(-1), corners * channels, runs * channels, rows, weights)
        np.add.at(self.weights.reshape(-1), corners, weights)

    def finish(self) -> np.ndarray:
        """The mean image, in the memory of the total."""
        # The weights were kept at the corners. Spread each over its patch.
        weights = self.weights
        for axis, size in enumerate(self.patches.window):
            weights = correlate1d(
                weights, np.ones(size), axis, mode="constant", origin=(size - 1) // 2
            )
        self.total /= weights[..., None]
        return self.total


@kernel()
def _gather(image: np.ndarray, corners: np.ndarray, runs: np.ndarray, rows: np.ndarray) -> None:
    for patch in range(len(corners)):
        for run in range(len(runs)):
            start = np.uint64(corners[patch] + runs[run])
            for i in range(rows.shape[2]):
                rows[patch, run, i] = image[start + np.uint64(i)]


@kernel(fastmath=True)
def _scatter(
    image: np.ndarray, corners: np.ndarray, runs: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> None:
    for patch in range(len(corners)):
        weight = weights[patch]
        for run in range(len(runs)):
            start = np.uint64(corners[patch] + runs[run])
            for i in range(rows.shape[2]):
                image[start + np.uint64(i)] += weight * rows[patch, run, i]
