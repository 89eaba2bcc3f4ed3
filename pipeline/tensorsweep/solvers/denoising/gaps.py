"""Entries that hold no measurement: missing ones, and a background that a mask has blanked.

Arrays are (*extent, channels).
"""

from typing import Any

import numpy as np
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg

from tensorsweep.errors import InputError
from tensorsweep.solvers.coding.checks import as_real

# The side of a blank block that noise cannot explain, by the number of axes. Noise that is clipped
# at zero leaves half of the pixels there, and so 36 together once in 7 × 10¹⁰.
BLANK_SIDES = {1: 36, 2: 6, 3: 4}
SMOOTHING_ROUNDS = 8  # Enough for scattered gaps and the rim of a hole to settle.
BENDING_STEPS = 20  # Of conjugate gradients; within 0.1 dB of the exact fill with 70% missing.


def split_missing(image: Any) -> tuple[np.ndarray, np.ndarray]:
    """An image's values with 0 in its gaps, and where these are: at NaN, and under its mask."""
    values, missing = np.asarray(np.ma.getdata(image)), np.ma.getmaskarray(image)
    if values.dtype.kind == "f":
        missing = missing | np.isnan(values)
    if missing.any():
        if missing.all():
            raise InputError("the image has no finite value: all are NaN or masked")
        values = np.where(missing, values.dtype.type(0), values)
    return as_real("the image", values), missing


def background(pixels: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """The regions (*extent) that are exactly zero in all channels, or else exactly the minimum."""
    side = BLANK_SIDES[pixels.ndim - 1]
    found = np.zeros(pixels.shape[:-1], bool)
    for value in {0.0, float(pixels.min(where=~missing, initial=pixels.max()))}:
        blank = ((pixels == value) & ~missing).all(axis=-1)
        # A mask can leave only thin corners, so the image's edge counts as a mirror.
        if blank.sum() >= side**blank.ndim and (seeds := ndimage.minimum_filter(blank, side)).any():
            labels, _ = ndimage.label(blank, np.ones((3,) * blank.ndim))
            found |= np.isin(labels, np.unique(labels[seeds]))
    return found


def interpolate(pixels: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Floats with each gap filled smoothly from its channel's nearest values, if it has any."""
    filled = pixels.astype(np.result_type(pixels, np.float32))
    for channel, gap in zip(np.moveaxis(filled, -1, 0), np.moveaxis(gaps, -1, 0), strict=True):
        if gap.any() and not gap.all():
            nearest = ndimage.distance_transform_edt(
                gap, return_distances=False, return_indices=True
            )
            channel[...] = channel[tuple(nearest)]
            for _ in range(SMOOTHING_ROUNDS):
                np.copyto(channel, ndimage.uniform_filter(channel, 3), where=gap)
    return filled


def unbend(image: np.ndarray, gaps: np.ndarray) -> None:
    """Move the `gaps` of an interpolated image towards the least squared Laplacian, in place."""
    axes = tuple(range(image.ndim - 1))

    def bending(values: np.ndarray) -> np.ndarray:
        curvature = ndimage.laplace(values.reshape(image.shape), axes=axes)
        return (gaps * ndimage.laplace(curvature, axes=axes)).ravel()

    normal = LinearOperator((image.size, image.size), bending, dtype=image.dtype)
    image -= cg(normal, bending(image), maxiter=BENDING_STEPS)[0].reshape(image.shape)
