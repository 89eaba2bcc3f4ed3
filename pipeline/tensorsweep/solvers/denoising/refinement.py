"""Wiener filters that improve a denoised image, the pilot, by going back to the noisy one.

The pilot says which patches are alike and how strong the signal is in each direction. Both
filters work on groups of similar patches, and images are (*extent, channels) in units of σ.
"""

from collections.abc import Callable

import numpy as np

from tensorsweep.algebra.separable import overcomplete_dct
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.denoising.matching import similar_patches
from tensorsweep.solvers.denoising.patches import Average, Patches

Filter = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From noisy and pilot groups (groups, members, m) to estimates, and a weight for each group."""
# A patch's side, the stride between groups and the search box's side. A volume's are smaller, so
# that its patches and boxes hold about as many entries as a picture's.
PICTURE, VOLUME = (6, 4, 32), (4, 3, 9)
DCT_GROUP, COVARIANCE_GROUP = 16, 32  # A covariance needs more members than a fixed basis.


def refine_image(noisy: np.ndarray, pilot: np.ndarray) -> np.ndarray:
    """Filter in the groups' DCT, and with that as the pilot, in each group's own covariance."""
    *extent, channels = noisy.shape
    side, stride, reach = PICTURE if len(extent) < 3 else VOLUME
    patches = Patches(extent, [min(side, size) for size in extent], channels)
    filters = (DCT_GROUP, _cosine_filter(patches)), (COVARIANCE_GROUP, _covariance_filter)
    for members, method in filters:
        average = Average(patches)
        for groups in similar_patches(pilot.mean(axis=-1), patches, stride, reach, members):
            corners = groups.ravel()
            stacks = [patches.cut(im, corners).reshape(*groups.shape, -1) for im in (noisy, pilot)]
            estimates, weights = method(*stacks)
            average.add(corners, estimates, weights.repeat(groups.shape[1]))
        pilot = average.finish()
    return pilot


def _cosine_filter(patches: Patches) -> Filter:
    """Scale each DCT coefficient of a group by e² / (e² + 1), where e is the pilot's."""
    factors = [overcomplete_dct(n, n)[None] for n in (*patches.window, patches.channels)]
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


def _covariance_filter(noisy: np.ndarray, pilot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """μ + C(C + I)⁻¹(y − μ), with the pilot's mean and covariance, through its Gram matrix."""
    members = pilot.shape[1]
    mean = pilot.mean(axis=1, keepdims=True)
    spread = (pilot - mean).astype(np.float64)
    gram = spread @ spread.swapaxes(1, 2)
    gram += (members + 1e-13 * gram.max()) * np.eye(members)
    mixtures = (noisy - mean) @ spread.swapaxes(1, 2) @ np.linalg.inv(gram)
    return (mixtures @ spread).astype(np.float32) + mean, np.ones(len(pilot))
