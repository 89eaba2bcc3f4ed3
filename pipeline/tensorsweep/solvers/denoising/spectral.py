"""The spectral factor of a cube: the few directions along its bands that hold more than noise.

With it, the cube's dictionary is a Kronecker product of a spatial one and a small orthogonal one.
"""

from math import prod

import numpy as np
from scipy.fft import dctn

from tensorsweep.solvers.coding.checks import MAX_CHANNELS

POOLED = 16  # Summing this many neighbours raises a smooth component's variance as many times.
BLOCK_SIDE = 8  # Of the cosine transforms in which the two models are compared.
SIGNIFICANT = 4.0  # In units of σ. Noise alone passes it once in 16,000 coefficients.
# On spectral cubes the two ratios below were mostly under 0.6 and 0.4. On brains, with or without
# empty space around them, on videos and on smooth fields, at least one was above its limit.
LOWER_RANK = 0.7  # Of the bands' relative rank to that of the next axis.
SPARSER = 0.45  # Of the significant coefficients by bands to those of the volume.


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


def band_axis(volume: np.ndarray) -> int | None:
    """The axis of a volume in units of σ that is better taken as bands, if there is one.

    Such an axis has a clearly lower rank for its length than the others. And as denoising costs
    about σ² for each coefficient above the noise, its principal components, with all that they
    miss, must have far fewer of those than the volume has.
    """
    axes = [k for k, size in enumerate(volume.shape) if MAX_CHANNELS < size < volume.size / size]
    if len(axes) < 2:
        return None
    factors = {axis: spectral_factor(as_cube(volume, axis)[0]) for axis in axes}
    # The mean leverage is rank / length, where empty slices add nothing to the length.
    ranks = {axis: np.sum(np.vecdot(F, F) ** 2) / F.shape[1] for axis, F in factors.items()}
    axis, following, *_ = sorted(axes, key=ranks.__getitem__)
    if ranks[axis] > LOWER_RANK * ranks[following]:
        return None
    cube = as_cube(volume, axis)[0]
    components = cube @ factors[axis]
    cube -= components @ factors[axis].T
    count = _significant(components, 2) + _significant(cube, 3)
    return axis if count < SPARSER * _significant(volume, 3) else None


def as_cube(volume: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The volume with this axis last and less its slices' means, and those means."""
    cube = np.moveaxis(volume, axis, -1)
    means = cube.mean(axis=(0, 1), dtype=np.float64).astype(cube.dtype)
    return np.subtract(cube, means, order="C"), means


def _significant(array: np.ndarray, n_axes: int) -> int:
    """How many coefficients stand above the noise, in a DCT of blocks along the first axes."""
    sides = [min(BLOCK_SIDE, size) if k < n_axes else 1 for k, size in enumerate(array.shape)]
    counts = [size // side for size, side in zip(array.shape, sides, strict=True)]
    whole = array[tuple(map(slice, np.multiply(counts, sides)))]
    blocks = whole.reshape(np.ravel([counts, sides], "F"))
    coefficients = dctn(blocks, axes=(1, 3, 5)[:n_axes], norm="ortho")
    coefficients[:, 0, :, 0, :, 0] = 0  # A patch's mean is not coded.
    # Scaled up for the margins that fill no block.
    return round(np.count_nonzero(abs(coefficients) > SIGNIFICANT) * array.size / whole.size)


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
