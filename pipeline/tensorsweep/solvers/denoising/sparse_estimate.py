"""An image as the average of its patches' sparse approximations. Noise has unit variance here."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.ndimage import uniform_filter

from tensorsweep.algebra.separable import overcomplete_dct
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.checks import MAX_CHANNELS
from tensorsweep.solvers.coding.pursuit import pursue
from tensorsweep.solvers.denoising.gaps import unbend
from tensorsweep.solvers.denoising.patches import Average, Patches
from tensorsweep.solvers.denoising.spectral import spectral_factor

GREY_MARGIN = 0.15  # c − 1 for 8×8 grey patches, from Elad and Aharon's K-SVD denoising.
MARGIN_DECAY = 5 / 6  # The power of the size that gives the empirical c = 1.06 for 8×8×3.
MAX_MARGIN = 0.4  # For patches of a few pixels, where that power law would remove the signal.
PILOT_DIVISOR = 3  # A pilot keeps more detail, as the Wiener filters remove its extra noise.
MIN_THINNED = 32  # Pixels in a patch, so that with half of the patches each is still in sixteen.
INPAINTING_ROUNDS, LEVEL_RANGE = 8, 8  # The level then falls by about a quarter a round.


def default_window(extent: Sequence[int]) -> tuple[int, ...]:
    """64 pixels, as a square or a cube, within the image."""
    return tuple(min(8 if len(extent) < 3 else 4, size) for size in extent)


def residual_bound(size: int, as_pilot: bool, gain: float | None = None) -> float:
    """c²m. The norm of a larger patch's noise varies less, so its c is nearer 1."""
    margin = min(GREY_MARGIN * (8 * 8 / size) ** MARGIN_DECAY, MAX_MARGIN)
    margin /= PILOT_DIVISOR if as_pilot else 1
    return size * (1 + margin if gain is None else gain) ** 2


def sparse_estimate(
    image: np.ndarray, window: Sequence[int], dictionary: Dictionary, bound: float, as_pilot: bool
) -> np.ndarray:
    """Code each patch of (*extent, channels) to the bound. Grey atoms code each channel alone.

    A pilot is filtered further, so every other patch serves it as well as all do.
    """
    patches = Patches(image.shape[:-1], window, image.shape[-1])
    if patches.size > dictionary.atoms.shape[1]:
        channels = map(np.ascontiguousarray, np.split(image, image.shape[-1], axis=-1))
        parts = [sparse_estimate(one, window, dictionary, bound, as_pilot) for one in channels]
        return np.concatenate(parts, axis=-1)
    average = Average(patches)
    thinned = as_pilot and prod(window) >= MIN_THINNED
    for corners in map(patches.alternate, patches.blocks(2048)) if thinned else patches.blocks():
        rows, estimates = patches.centred(image, corners)
        codes, _ = pursue(rows, dictionary, bound)
        estimates += codes @ dictionary.atoms
        # Inverse variances: each atom keeps σ² of the noise, and 3 stands for the means.
        weights = 1 / (3 + np.diff(codes.indptr)) if as_pilot else np.ones(len(corners))
        average.add(corners, estimates, weights)
    return average.finish()


def inpaint(image: np.ndarray, missing: np.ndarray) -> None:
    """Improve the interpolated entries `missing` of a centred image, in place.

    From a biharmonic fill, they are replaced by a sparse estimate in the DCT, again and again, at a
    level that falls from the error of interpolation to the noise: strong edges cross a gap first,
    and detail follows.
    """
    unbend(image, missing)
    *extent, channels = image.shape
    window, spectral = default_window(extent), channels > MAX_CHANNELS
    sizes = (*window, 1 if spectral else channels)
    cosines = Dictionary.from_factors([overcomplete_dct(n, n)[None] for n in sizes], np.float32)
    bound = residual_bound(len(cosines.atoms), as_pilot=False)
    errors = (image - uniform_filter(image, 5, axes=range(len(extent))))[~missing]
    first = max(float(np.sqrt(np.square(errors).mean())), 1.0)
    levels = np.geomspace(first, max(first / LEVEL_RANGE, 1), INPAINTING_ROUNDS)
    for level in levels * np.sqrt(1 - missing.mean()):  # Only known entries leave a residual.
        scaled = image / np.float32(level)
        factor = spectral_factor(scaled) if spectral else np.eye(channels, dtype=np.float32)
        estimate = sparse_estimate(scaled @ factor, window, cosines, bound, True) @ factor.T
        image[missing] = level * estimate[missing]
