"""Where an image has white noise, and how much, from the image alone."""

import warnings
from math import prod

import numpy as np
from scipy.fft import dctn

from tensorsweep.errors import InputError
from tensorsweep.solvers.coding.checks import MAX_CHANNELS
from tensorsweep.solvers.denoising.patches import Patches

SIDE, VOLUME_SIDE = 7, 4  # About 50 frequencies, of which an image's structure fills the lowest.
N_PATCHES = 30_000  # Shared among the channels, in fours: more would not change the estimate.
MIN_PATCHES = 200  # With fewer, sampling error outweighs what smoother patches gain.
BAND_EDGES = (0.4, 0.8)  # The shares of the frequencies below the middle band and the top band.
SMOOTH = 1.2  # Noise alone leaves three patches in four with a low band under this many σ².
MAX_EXCESS = 0.5  # Of one band over another; more is texture even in the smallest image.
SAME_LEVEL = 1.25  # Estimates of one level differ by less than this ratio between channels.
MANY_BANDS = 32  # Between them, so many hold nearly all of the signal of any one.
SIGMA_SLIP = 5  # An estimate is never this far out, and the scales of two depths are further apart.
RESOLUTION = 1e-6  # Patches are coded in float32, whose rounding would exceed any fainter noise.


def noisy_channels(image: np.ndarray) -> dict[int, list[int]]:
    """Each varying channel of (*extent, channels), with all those that equal it."""
    copies: dict[int, list[int]] = {}
    alike: dict[int, list[int]] = {}
    for index in range(image.shape[-1]):
        channel = image[..., index]
        if (channel != channel.flat[0]).any():
            earlier = alike.setdefault(hash(channel.tobytes()), [])
            first = next((k for k in earlier if np.array_equal(image[..., k], channel)), index)
            earlier.append(index)
            copies.setdefault(first, []).append(index)
    return copies


def warn_of_outliers(image: np.ndarray) -> None:
    """Warn if an image's detail, and so its noise, vanishes beside its extreme values."""
    low, high = float(image.min()), float(image.max())
    steps = np.abs(np.diff(image.astype(np.float64), axis=np.argmax(image.shape[:-1])))
    if steps.any() and (step := np.median(steps[steps > 0])) < 10 * RESOLUTION * (high - low):
        warnings.warn(
            f"the image is left as it is: its values run from {low:.3g} to {high:.3g}, but "
            f"neighbours differ by about {step:.3g}. Replace any extreme ones, such as a code for "
            "missing data, by NaN",
            stacklevel=4,
        )


def warn_of_scale(image: np.ndarray, given: np.ndarray, estimated: np.ndarray) -> None:
    """Warn if the levels that a user gave cannot be those of the image's channels."""
    low, high = float(image.min()), float(image.max())
    # Noise alone spans over 2σ in all but the smallest arrays.
    if image.size >= 64 and 0 < high - low < 2 * given.max():
        warnings.warn(
            f"values from {low:.3g} to {high:.3g} cannot hold noise of sigma {given.max():g}, so "
            "the result is a blur; give sigma on the image's own scale",
            stacklevel=4,
        )
    elif (slips := np.flatnonzero((given > 0) & (SIGMA_SLIP * given < estimated))).size:
        warnings.warn(
            f"sigma is {given[slips[0]]:g} but the noise seems to be {estimated[slips[0]]:.3g}, so "
            f"next to none is removed; give sigma on the image's own scale ({low:g} to {high:g}), "
            "or leave it out",
            stacklevel=4,
        )


def estimate_sigma(
    image: np.ndarray, known: np.ndarray | None = None, n_patches: int = N_PATCHES
) -> np.ndarray:
    """The noise's standard deviation in each channel of (*extent, channels), where it is `known`.

    A constant channel has 0. The others get one common level if their estimates agree.
    """
    channels = image.shape[-1]
    count, pixels = n_patches // -(-channels // MAX_CHANNELS), prod(image.shape[:-1])
    order = np.random.default_rng(0).choice(pixels, min(4 * count, pixels), replace=False)
    variances = np.array(
        [
            _channel_variance(image[..., k], None if known is None else known[..., k], order, count)
            for k in range(channels)
        ]
    )
    noisy = variances > 0
    if noisy.sum() > MAX_CHANNELS:
        rows = image.reshape(-1, channels)[:, noisy]
        if known is not None:
            rows = rows[known.reshape(-1, channels)[:, noisy].all(axis=1)]
        # Both estimates err upwards, on texture, but the one across bands has less sampling error.
        across, within = _unexplained_by_other_bands(rows), variances[noisy]
        slack = 2 if noisy.sum() >= MANY_BANDS else SAME_LEVEL
        variances[noisy] = np.where(across < slack**2 * within, across, within)
    if noisy.any() and variances.max() < SAME_LEVEL**2 * variances[noisy].min():
        variances[noisy] = variances[noisy].mean()
    return np.sqrt(variances)


def _channel_variance(
    channel: np.ndarray, known: np.ndarray | None, order: np.ndarray, count: int
) -> float:
    """From `count` whole patches at the pixels `order`, as large as the gaps leave enough of."""
    values = channel if known is None else channel[known]
    if not values.size or not (span := float(values.max()) - float(values.min())):
        return 0.0
    scaled = ((channel - float(np.median(values))) / span).astype(np.float32)
    if known is not None:
        scaled[~known] = np.nan
    places = np.unravel_index(order, channel.shape)
    for side in range(SIDE if channel.ndim < 3 else VOLUME_SIDE, 1, -1):
        window = [min(side, max(size // 4, 1)) for size in channel.shape]
        if prod(window) < 4:
            break
        patches = Patches(channel.shape, window, 1)
        inside = np.all([at < n for at, n in zip(places, patches.positions, strict=True)], axis=0)
        rows = patches.cut(scaled, order[inside][:count])
        whole = rows[~np.isnan(rows).any(axis=1)]
        if len(whole) >= min(MIN_PATCHES, len(rows) / 10):
            # Saturated or drawn regions hold no noise, and would distort the estimate of the rest.
            whole = whole[(whole[:, 1:] != whole[:, :-1]).mean(axis=1) > 1 / 2]
            return span**2 * _variance(whole.reshape(-1, *window)) if len(whole) else 0.0
    raise InputError(
        f"an image of {channel.shape} with {values.size} known values has too few whole patches "
        "to tell its noise; give sigma"
    )


def _variance(patches: np.ndarray) -> float:
    """The noise's variance, from the high frequencies of the patches with the weakest low ones.

    White noise is independent between frequencies, so the choice does not bias the estimate.
    If hardly a patch looks like noise alone, even the top band holds texture. That falls off as
    1/f² and noise does not, so the middle band tells how much. It is taken off, up to half of the
    band: an excess of σ² erases detail, where a shortfall only leaves some noise.
    """
    window = patches.shape[1:]
    squares = sum((f / n) ** 2 for f, n in zip(np.indices(window), window, strict=True))
    rising = np.argsort(squares, axis=None, kind="stable")[1:]
    bands = np.split(rising, [int(edge * len(rising)) for edge in BAND_EDGES])
    spectra = dctn(patches, axes=range(1, patches.ndim), norm="ortho").reshape(len(patches), -1)
    low, middle, top = (np.square(spectra[:, band], dtype=float).mean(axis=1) for band in bands)
    # Overlapping patches have about as many independent values as there are patches.
    error = np.sqrt(sum(2 * len(rising) / len(band) for band in bands[1:]) / len(low))
    smoothest, count = np.argsort(low), len(low)
    # Texture would raise the middle band, or the top one in the rougher patches.
    calm = top[smoothest[: count // 2 + 1]].mean()
    if max(middle.mean(), top.mean()) < (1 + min(3 * error, MAX_EXCESS)) * calm:
        return float(middle.mean() + top.mean()) / 2
    middle_power, top_power = (np.mean(1 / np.ravel(squares)[band]) for band in bands[1:])
    decay = top_power / middle_power
    for _ in range(4):  # The selection and the estimate refine each other.
        upper, lower = top[smoothest[:count]].mean(), middle[smoothest[:count]].mean()
        level = upper if lower > SMOOTH * upper else (upper + lower) / 2
        smooth = int((low < SMOOTH * level).sum())
        count = max(smooth, MIN_PATCHES)
    if lower <= upper or smooth >= min(MIN_PATCHES, len(low) / 10):
        return float(level)
    return float(max(upper - (lower - upper) * decay / (1 - decay), upper / 2))


def _unexplained_by_other_bands(rows: np.ndarray) -> np.ndarray:
    """Each band's residual variance in a regression on the others, which leaves its noise."""
    pixels, bands = rows.shape
    if pixels < 4 * bands:  # The residuals would have too few degrees of freedom.
        return np.full(bands, np.inf)
    rows = rows[:: pixels // N_PATCHES + 1]
    spreads = rows.std(axis=0, dtype=np.float64) + np.finfo(np.float32).tiny
    standard = (rows - rows.mean(axis=0, dtype=np.float64)) / spreads
    precision = np.linalg.inv(standard.T @ standard + RESOLUTION**2 * len(rows) * np.eye(bands))
    variances = spreads**2 / precision.diagonal() / (len(rows) - bands)
    # A band that was copied or interpolated from others shares their noise, and hides it.
    return np.where(variances > (100 * RESOLUTION * spreads) ** 2, variances, np.inf)
