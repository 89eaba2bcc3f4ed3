"""Wiener filters that improve a denoised image, the pilot, by going back to the noisy one.

The pilot says which patches are alike and how strong the signal is in each direction. The filters
work on groups of similar patches, and images are (*extent, channels) in units of σ.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.fft import dctn, idctn

from tensorsweep.algebra.separable import overcomplete_dct
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.denoising.matching import similar_patches
from tensorsweep.solvers.denoising.patches import Average, Patches

Filter = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From noisy and pilot groups (groups, members, m) to estimates, and a weight for each group."""


class Pass(NamedTuple):
    """One filtering of the whole image."""

    side: int
    stride: int
    variance: float | None
    """The noise's variance for a filter in each group's covariance, or None for one in its DCT."""


# The search box's side. A volume's is smaller, so that it holds about as many patches.
PICTURE_REACH, VOLUME_REACH = 32, 9
DCT_GROUP, COVARIANCE_GROUP = 16, 32  # A covariance needs more members than a fixed basis.
PILOT_VARIANCE = 0.5  # A pass that makes a pilot filters less, as the next removes what it leaves.
LAST_PATCH_SIZE = 48  # A group spans few directions, and detail outside them is lost.
JOINT_COMPONENTS = 6  # Of a cube, so that its smallest patches, of 3×3, keep to about that size.
MIN_COARSE_SIDE = 16  # A smaller picture has too few patches to form groups.
COARSE_BAND, COARSE_WEIGHT = (
    0.6,
    0.6,
)  # Above that band, a half-size copy rings.


def refine_image(
    noisy: np.ndarray,
    code: Callable[[np.ndarray], np.ndarray],
    window: Sequence[int],
    components: bool,
) -> np.ndarray:
    """Filter the pilot `code(noisy)` in the groups' DCT, and then in their own covariances.

    Patches cannot see noise that is wider than they are, so a picture's lowest frequencies are
    shared with a half-size copy, denoised alike. `code` takes patches of size `window`. If the
    channels are principal `components`, the first finds the groups, and no DCT mixes them.
    """
    *extent, channels = noisy.shape
    if len(extent) == 3:
        passes = [Pass(4, 3, None), Pass(4 if channels == 1 else 3, 3, 1.0)]
    else:
        last = round(np.clip(np.sqrt(LAST_PATCH_SIZE / channels), 3, 5))
        passes = [Pass(6, 4, None), Pass(last + 2, 4, PILOT_VARIANCE), Pass(last, last - 1, 1.0)]
        if components:  # Most are faint, and a further pilot only gathers their noise.
            del passes[1]
    coarse, halves = None, [size // 2 for size in extent]
    if len(extent) == 2 and min(halves) >= max(MIN_COARSE_SIDE, *window):
        # A part of an orthonormal transform leaves the noise white, and as strong.
        small = _image(_spectrum(noisy)[: halves[0], : halves[1]])
        coarse = code(small)
        for step in passes[0], passes[-1]:
            coarse = _filter(small, coarse, step, components)
        coarse = _spectrum(coarse)[tuple(slice(int(COARSE_BAND * size)) for size in halves)]
    pilot = code(noisy)
    for step in passes:
        pilot = _filter(noisy, pilot, step, components)
        if coarse is not None:
            spectrum = _spectrum(pilot)
            shared = spectrum[: len(coarse), : coarse.shape[1]]
            shared += COARSE_WEIGHT * (coarse - shared)
            pilot = _image(spectrum)
    return pilot


def _spectrum(picture: np.ndarray) -> np.ndarray:
    return dctn(picture, axes=(0, 1), norm="ortho")


def _image(spectrum: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(idctn(spectrum, axes=(0, 1), norm="ortho", overwrite_x=True))


def _filter(noisy: np.ndarray, pilot: np.ndarray, step: Pass, components: bool) -> np.ndarray:
    """One pass, over a few channels at a time."""
    *extent, channels = noisy.shape
    guide = np.ascontiguousarray(pilot[..., 0]) if components else pilot.mean(axis=-1)
    reach, results = PICTURE_REACH if len(extent) < 3 else VOLUME_REACH, []
    count = -(-channels // JOINT_COMPONENTS)
    for pair in zip(*(np.array_split(im, count, axis=-1) for im in (noisy, pilot)), strict=True):
        images = list(map(np.ascontiguousarray, pair))
        patches = Patches(extent, [min(step.side, size) for size in extent], pair[0].shape[-1])
        if step.variance is None:
            members, method = DCT_GROUP, _cosine_filter(patches, mix_channels=not components)
        else:
            members, method = COVARIANCE_GROUP, partial(_covariance_filter, variance=step.variance)
        average = Average(patches)
        for groups in similar_patches(guide, patches, step.stride, reach, members):
            corners = groups.ravel()
            stacks = [patches.cut(im, corners).reshape(*groups.shape, -1) for im in images]
            estimates, weights = method(*stacks)
            average.add(corners, estimates, weights.repeat(groups.shape[1]))
        results.append(average.finish())
    return results[0] if count == 1 else np.concatenate(results, axis=-1)


def _cosine_filter(patches: Patches, mix_channels: bool) -> Filter:
    """Scale each DCT coefficient of a group by e² / (e² + 1), where e is the pilot's."""
    factors = [overcomplete_dct(n, n)[None] for n in (*patches.window, patches.channels)]
    if not mix_channels:
        factors[-1] = np.eye(patches.channels)[None]
    within = Dictionary.from_factors(factors, np.float32)

    def apply(noisy: np.ndarray, pilot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        across = overcomplete_dct(noisy.shape[1], noisy.shape[1]).astype(np.float32)
        data, guide = (
            across @ within.correlate(stack.reshape(-1, patches.size)).reshape(stack.shape)
            for stack in (noisy, pilot)
        )
        gains = 1 - 1 / (1 + guide**2)
        gains[:, 0, : patches.channels] = 1
        estimates = within.combine((across.T @ (gains * data)).reshape(-1, patches.size))
        return estimates, 1 / np.square(gains).sum(axis=(1, 2))

    return apply


def _covariance_filter(
    noisy: np.ndarray, pilot: np.ndarray, variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """μ + C(C + vI)⁻¹(y − μ), with the pilot's mean and covariance, through its Gram matrix."""
    members = pilot.shape[1]
    mean = pilot.mean(axis=1, keepdims=True)
    spread = (pilot - mean).astype(np.float64)
    gram = spread @ spread.swapaxes(1, 2)
    gram += (variance * members + 1e-13 * gram.max()) * np.eye(members)
    mixtures = (noisy - mean) @ spread.swapaxes(1, 2) @ np.linalg.inv(gram)
    return (mixtures @ spread).astype(np.float32) + mean, np.ones(len(pilot))
