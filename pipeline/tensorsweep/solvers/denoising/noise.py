"""Where an image has white noise, and how much, from the image alone."""

import warnings

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.solvers.denoising.patches import Patches

SIDE, VOLUME_SIDE = 7, 4  # About 50 dimensions, of which an image's structure fills few.
N_PATCHES, MIN_PER_DIMENSION = 30_000, 20  # With fewer, sampling error spreads the eigenvalues.
DEVIATIONS = 4  # A smooth patch's variance is within this many standard errors of the noise's.


def noisy_channels(image: np.ndarray) -> dict[int, list[int]]:
    """Each varying channel of (*extent, channels), with all those that equal it."""
    copies: dict[int, list[int]] = {}
    for index in range(image.shape[-1]):
        channel = image[..., index]
        if (channel != channel.flat[0]).any():
            first = next((k for k in copies if np.array_equal(image[..., k], channel)), index)
            copies.setdefault(first, []).append(index)
    return copies


def warn_of_outliers(image: np.ndarray, low: float, high: float) -> None:
    """Warn if an image's detail, and so its noise, vanishes beside its extreme values."""
    steps = np.abs(np.diff(image.astype(np.float64), axis=np.argmax(image.shape[:-1])))
    if steps.any() and (step := np.median(steps[steps > 0])) < 1e-5 * (high - low):
        warnings.warn(
            f"the image is left as it is: its values run from {low:.3g} to {high:.3g}, but "
            f"neighbours differ by about {step:.3g}. Replace any extreme ones, such as a code for "
            "missing data",
            stacklevel=4,
        )


def estimate_sigma(image: np.ndarray) -> float:
    """The noise's standard deviation in an array (*extent, channels), over its varying channels."""
    extent = image.shape[:-1]
    side = SIDE if len(extent) < 3 else VOLUME_SIDE
    patches = Patches(extent, [min(side, max(size // 4, 1)) for size in extent], 1)
    corners = patches.sample(N_PATCHES, np.random.default_rng(0))
    variances = []
    for channel in np.moveaxis(image, -1, 0):
        low, span = float(channel.min()), float(channel.max()) - float(channel.min())
        if not span:
            continue
        if patches.size < 4:
            raise InputError(f"an image of {extent} is too small to tell its noise; give sigma")
        rows = patches.cut(((channel - low) / span).astype(np.float32), corners)
        variances.append(span**2 * _variance(rows.astype(np.float64)))
    return float(np.sqrt(np.mean(variances or 0)))


def _variance(rows: np.ndarray) -> float:
    """The noise's variance, from the patches that vary little more than it alone would."""
    # Saturated or masked regions hold no noise, and would dilute the rest.
    rows = rows[rows.min(axis=1) < rows.max(axis=1)]
    size, spreads = rows.shape[1], rows.var(axis=1)
    variance = _noise_floor(rows)
    for _ in range(3):  # The selection and the estimate refine each other.
        smooth = rows[spreads < variance * (1 + DEVIATIONS * np.sqrt(2 / size))]
        if len(smooth) < MIN_PER_DIMENSION * size:
            break
        variance = _noise_floor(smooth)
    return variance


def _noise_floor(rows: np.ndarray) -> float:
    """The level of the spectrum's flat end: its longest tail whose mean is not above its median.

    Structure fills a few principal directions of the patches, and noise fills all.
    """
    spectrum = np.linalg.eigvalsh(rows.T @ rows / max(len(rows), 1)).clip(0)
    tails = (spectrum[:length] for length in range(len(spectrum), 0, -1))
    return next(float(tail.mean()) for tail in tails if tail.mean() <= np.median(tail))
