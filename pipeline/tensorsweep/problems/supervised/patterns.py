"""True coefficients that are a picture: a geometric shape, a digit, or the user's image."""

from typing import Literal

import numpy as np

from tensorsweep.data.files import DataFile
from tensorsweep.data.images import read_image
from tensorsweep.data.named.packaged import mnist
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Context

Shape = tuple[int, ...]
Pattern = Literal["square", "cross", "disk", "triangle", "mnist"] | DataFile
NAMES = "square, cross, disk, triangle, mnist"
FIGURE_SHAPE = (15, 15)
"""That of the cross in Kwon's thesis."""


def pattern_weights(
    pattern: Pattern, shape: Shape | None, digit: int, context: Context
) -> np.ndarray:
    """Without a `shape`, a picture keeps its own."""
    if isinstance(pattern, DataFile):
        return context.load(read_pattern, pattern, shape)["weights"]
    if pattern == "mnist":
        return context.load(read_digit, digit, shape)["weights"]
    return (
        cross(shape or FIGURE_SHAPE)
        if pattern == "cross"
        else solid(pattern, shape or FIGURE_SHAPE)
    )


def solid(name: str, shape: Shape) -> np.ndarray:
    """Ones in the middle half of each mode: a box, a ball, or a pyramid along the first."""
    places = np.meshgrid(*((4 * np.arange(n) + 2) / n - 2 for n in shape), indexing="ij")
    distances = np.abs(places)
    outside = np.linalg.norm(distances, 2 if name == "disk" else np.inf, axis=0) - 1
    if name == "triangle":
        outside = np.maximum(outside, distances[1:].max(axis=0, initial=0) - (places[0] + 1) / 2)
    # In a tiny shape no entry's centre may be inside, and then the nearest ones stand in.
    return 1.0 * (outside <= max(outside.min(), 0))


def cross(shape: Shape) -> np.ndarray:
    """A bar of ones through the middle fifth of each mode. Where bars meet, they add."""
    weights = np.zeros(shape)
    for mode, size in enumerate(shape):
        margin = min(round(0.4 * size), (size - 1) // 2)
        np.moveaxis(weights, mode, 0)[margin : size - margin] += 1
    return weights


def read_digit(digit: int, shape: Shape | None) -> Arrays:
    """The first MNIST picture of `digit`, in [0, 1]."""
    pictures, labels = mnist()
    return {"weights": _resized(pictures[labels == digit][0] / 255, shape)}


def read_pattern(file: DataFile, shape: Shape | None) -> Arrays:
    """A user's image or volume with white at 1. It keeps its colour only in a three-mode shape."""
    if not file.path.exists():
        raise InputError(f"pattern must be {NAMES} or an image, and {file.path} does not exist")
    image = read_image(file)
    pixels = image.pixels if shape and len(shape) == 3 else image.grey
    if not pixels.any():
        raise InputError(f"{file.path} is zero everywhere, so y would be pure noise")
    return {"weights": _resized(pixels.astype(np.float64) / image.peak, shape)}


def _resized(pixels: np.ndarray, shape: Shape | None) -> np.ndarray:
    if shape is None or tuple(shape) == pixels.shape:
        return pixels
    if len(shape) != pixels.ndim:
        raise InputError(
            f"shape {list(shape)} has {len(shape)} modes, but the pattern has shape "
            f"{list(pixels.shape)}; give a shape with as many"
        )
    from skimage.transform import resize

    return resize(pixels, shape, anti_aliasing=True)
