"""The spectral factor of a cube: the few directions along its bands that hold more than noise.

With it, the cube's dictionary is a Kronecker product of a spatial one and a small orthogonal one.
"""

from math import prod

import numpy as np

from tensorsweep.solvers.coding.checks import MAX_CHANNELS

POOLED = 16  # Summing this many neighbours raises a smooth component's variance as many times.


def spectral_factor(cube: np.ndarray) -> np.ndarray:
    """Orthonormal columns (bands, k), strongest first, for a centred cube in units of σ.

    A principal component is kept if its variance is above (1 + √(bands/pixels))², the most that
    noise alone gives (Marchenko and Pastur). Faint smooth components are sought first, among sums
    of neighbours, and then fine ones in what is left. Up to four channels are only rotated.
    """
    bands = cube.shape[-1]
    covariance = _covariance(cube)
    rest, found = np.eye(bands), np.empty((bands, 0))
    if bands > MAX_CHANNELS:
        pooled = _pooled(cube)
        for moments, array in (_covariance(pooled), pooled), (covariance, cube):
            variances, directions = np.linalg.eigh(rest.T @ moments @ rest)
            strong = variances > (1 + np.sqrt(len(variances) / prod(array.shape[:-1]))) ** 2
            found = np.hstack([found, rest @ directions[:, strong]])
            rest = rest @ directions[:, ~strong]
    span = found if found.size else rest
    ordered = span @ np.linalg.eigh(span.T @ covariance @ span)[1][:, ::-1]
    kept = ordered if found.size or bands <= MAX_CHANNELS else ordered[:, :1]
    return np.ascontiguousarray(kept, np.float32)


def _covariance(cube: np.ndarray) -> np.ndarray:
    rows = cube.reshape(-1, cube.shape[-1])
    blocks = (block.astype(np.float64) for block in np.array_split(rows, len(rows) // 2**14 + 1))
    return np.divide(sum(block.T @ block for block in blocks), len(rows))


def _pooled(cube: np.ndarray) -> np.ndarray:
    """Sums over blocks of about `POOLED` pixels, scaled to keep the noise's variance."""
    side = round(POOLED ** (1 / (cube.ndim - 1)))
    for axis, size in enumerate(cube.shape[:-1]):
        step = min(side, size)
        whole = np.moveaxis(cube, axis, 0)[: size - size % step]
        cube = np.moveaxis(whole.reshape(-1, step, *whole.shape[1:]).sum(axis=1), 0, axis)
        cube = cube / np.float32(np.sqrt(step))
    return cube
