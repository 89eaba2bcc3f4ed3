"""The true weights of synthetic classification."""

import numpy as np

from tensorsweep.algebra.decompositions import cp_to_tensor
from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.data.files import DataFile
from tensorsweep.data.images import read_image
from tensorsweep.data.named.packaged import mnist
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays

Shape = tuple[int, ...]
CROSS_SHAPE = (15, 15)


def low_rank(rng: np.random.Generator, shape: Shape, rank: int | Shape) -> np.ndarray:
    """Gaussian factors: CP for one number, and Tucker with a Gaussian core for one a mode."""
    if isinstance(rank, int):
        return cp_to_tensor([rng.standard_normal((size, rank)) for size in shape])
    factors = [rng.standard_normal(sizes) for sizes in zip(shape, rank, strict=True)]
    return multi_mode_dot(rng.standard_normal(tuple(rank)), factors)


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
        raise InputError(
            f"pattern must be cross, mnist or an image, and {file.path} does not exist"
        )
    image = read_image(file)
    pixels = image.pixels if shape and len(shape) == 3 else image.grey
    if not pixels.any():
        raise InputError(f"{file.path} is zero everywhere, so it would give labels of pure noise")
    return {"weights": _resized(pixels.astype(np.float64) / image.peak, shape)}


def _resized(pixels: np.ndarray, shape: Shape | None) -> np.ndarray:
    if shape is None or tuple(shape) == pixels.shape:
        return pixels
    if len(shape) != pixels.ndim:
        raise InputError(
            f"shape {list(shape)} has {len(shape)} modes, but the pattern has shape "
            f"{list(pixels.shape)}; give as many, or leave shape out"
        )
    from skimage.transform import resize

    return resize(pixels, shape, anti_aliasing=True)
