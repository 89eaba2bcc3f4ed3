"""Spectral starts: leading eigenvectors of Σ w a a*, for weights w that grow with the amplitude."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tensorsweep.algebra.operators.dense import draw_gaussian
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

FRAME_STEPS = 20  # Lanczos steps; one frame has a smaller spectral gap than all frames pooled.


def intensities(y: np.ndarray) -> np.ndarray:
    """y² over its mean within the frame."""
    squares = y**2
    return squares / np.maximum(squares.mean(axis=1, keepdims=True), np.finfo(y.dtype).tiny)


def bounded_weights(y: np.ndarray) -> np.ndarray:
    """(t − 1)/(t + 1) of the intensities t: small amplitudes count too, and outliers do not."""
    t = intensities(y)
    return (t - 1) / (t + 1) * y.any(axis=1, keepdims=True)


def truncated_weights(y: np.ndarray, alpha: float, per_frame: bool) -> np.ndarray:
    """y², or zero where it is above α² times its mean (Kwon, equations 4.8 and 4.11)."""
    squares = y**2
    mean = squares.mean(axis=1 if per_frame else None, keepdims=True)
    return squares * (squares <= alpha**2 * mean)


def shared_start(
    data: Measurements, weight: np.ndarray, rank: int, rng: np.random.Generator, steps: int = 12
) -> np.ndarray:
    """`rank` orthonormal images from the measurements of all frames: (rank, rows, cols)."""
    weight = weight / data.curvature[..., 0]

    def product(block: np.ndarray) -> np.ndarray:
        images = block.reshape(rank, *data.shape[1:])
        return data.operator.normal_shared(images, weight).reshape(block.shape)

    start = _random(rng, (1, rank, data.shape[1] * data.shape[2]), data)
    return lanczos(product, start, steps).reshape(rank, *data.shape[1:])


def frame_start(data: Measurements, weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each frame from its own measurements, scaled to its estimated norm."""
    x = _random(rng, data.shape, data)
    for which, block in data.blocks():
        product = partial(_frame_product, block, weight[which] / block.curvature[..., 0])
        start = x[which].reshape(len(block.y), 1, -1)
        x[which] = lanczos(product, start, FRAME_STEPS).reshape(block.shape)
    return x * data.norms


def lanczos(
    product: Callable[[np.ndarray], np.ndarray], start: np.ndarray, steps: int
) -> np.ndarray:
    """The eigenvectors of the largest algebraic eigenvalues, for a batch of Hermitian maps.

    `start`, the result and what `product` takes and gives are rows: (batch, vectors, size). A
    start needs few digits, so this runs a fixed number of steps, each one pass over the operator.
    """
    batch, width, size = start.shape
    total = min(steps * width, size)
    basis, images = np.empty((2, batch, total, size), start.dtype)
    block = start
    for done in range(0, total, width):
        known, new = basis[:, :done], slice(done, done + width)
        for _ in range(2):  # One pass of Gram–Schmidt loses orthogonality to rounding.
            block = np.linalg.qr((block - (block.conj() @ known.mT).conj() @ known).mT)[0].mT
        basis[:, new] = block[:, : total - done]
        block = product(np.ascontiguousarray(block))
        images[:, new] = block[:, : total - done]
    vectors = np.linalg.eigh(basis.conj() @ images.mT)[1]
    return vectors[..., : -width - 1 : -1].mT @ basis


def _frame_product(data: Measurements, weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A_k diag(weight[k]) A_k* x_k, for frames flattened to (frames, 1, pixels)."""
    x, no_target = rows.reshape(data.shape), np.zeros_like(weight)
    return data.operator.forward_adjoint(x, weight, no_target)[1].reshape(rows.shape)


def _random(rng: np.random.Generator, shape: tuple[int, ...], data: Measurements) -> np.ndarray:
    draw = draw_gaussian(rng, (1, *shape), data.is_complex)[0]
    return draw.astype(data.operator.dtype, copy=False)
