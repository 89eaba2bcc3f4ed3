"""Merging samples that repeat exactly, which say no more about B's other directions than one."""

from hashlib import blake2b

import numpy as np

_PROBED_ENTRIES = 64


def merge_repeats(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The distinct samples, the mean response of each, and y's variance about those means.

    Samples so small that random signs could coincide are left alone: such repeats are
    independent draws.
    """
    flat = X.reshape(len(X), -1)
    probe = flat[:, :: max(flat.shape[1] // _PROBED_ENTRIES, 1)]
    if flat.shape[1] < 2 * np.log2(len(X)) + 20 or len({row.tobytes() for row in probe}) == len(X):
        return X, y, 0.0
    first: dict[bytes, int] = {}
    twins = [first.setdefault(blake2b(row.data).digest(), i) for i, row in enumerate(flat)]
    kept, kind = np.unique(twins, return_inverse=True)
    if len(kept) == len(X):
        return X, y, 0.0
    means = np.bincount(kind, y) / np.bincount(kind)
    return X[kept], means, float(np.mean((y - means[kind]) ** 2))
