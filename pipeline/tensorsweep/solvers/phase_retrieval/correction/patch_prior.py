"""An empirical Bayes denoiser of a stack of frames, with no matrix of pixels by pixels.

The prior says that each small patch varies from frame to frame as a Gaussian of its own
covariance, which is estimated from the noisy stack. Several patch sizes are tried, and mixed with
the weights that minimise Stein's unbiased estimate of the risk.
"""

import numpy as np
from scipy.optimize import nnls

_SIZES = (3, 6, 12)  # Octaves of patch sides, each on three grids that are a third of it apart.
_SUM_PENALTY, _RIDGE = 1e4, 1e-5  # Far above and far below a Gram matrix of unit trace.


def denoise(noisy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The estimate under white noise of unit variance, and each frame's degrees of freedom.

    The frames' phases do not matter. The degrees of freedom are the divergence of a frame's
    estimate with respect to that frame.
    """
    whole = max(noisy.shape[1:])
    denoised = [_tiled(noisy, whole, 0)]
    for size in (size for size in _SIZES if size < whole):
        grids = [_tiled(noisy, size, offset) for offset in range(0, size, size // 3)]
        estimate, freedom = (np.mean(part, axis=0) for part in zip(*grids, strict=True))
        denoised.append((estimate, freedom))
    estimates = np.array([estimate.ravel() for estimate, _ in denoised])
    freedoms = np.array([freedom for _, freedom in denoised])
    weights = _least_risk((estimates - noisy.ravel()), freedoms.sum(axis=1) - noisy.size)
    weights = weights.astype(freedoms.dtype)
    return (weights @ estimates).reshape(noisy.shape), weights @ freedoms


def _least_risk(removed: np.ndarray, divergences: np.ndarray) -> np.ndarray:
    """The convex weights w that minimise ‖w · removed‖² + 2 w · divergences."""
    gram = (removed.conj() @ removed.T).real.astype(np.float64)
    unit = np.trace(gram) + 1
    # A penalty on (Σw − 1)² turns the constrained problem into nonnegative least squares.
    root = np.linalg.cholesky(gram / unit + _RIDGE * np.eye(len(gram)) + _SUM_PENALTY)
    weights = nnls(root.T, np.linalg.solve(root, _SUM_PENALTY - divergences / unit))[0]
    return weights / weights.sum()


def _tiled(stack: np.ndarray, size: int, offset: int) -> tuple[np.ndarray, np.ndarray]:
    """Shrink each tile of a grid that starts `offset` pixels before the frame."""
    frames, rows, cols = stack.shape
    height, width = min(size, rows + offset), min(size, cols + offset)
    down, across = -(-(rows + offset) // height), -(-(cols + offset) // width)
    inside = np.s_[:, offset : offset + rows, offset : offset + cols]
    # A last frame of ones is tiled along with the rest, to count each tile's true pixels.
    padded = np.zeros((frames + 1, down * height, across * width), stack.dtype)
    padded[inside][:-1], padded[inside][-1] = stack, 1
    tiles = padded.reshape(-1, down, height, across, width).transpose(1, 3, 0, 2, 4)
    tiles = tiles.reshape(down * across, frames + 1, -1)
    shrunk, freedom = _shrink(tiles[:, :-1], tiles[:, -1].real.sum(axis=1, keepdims=True))
    shrunk = shrunk.reshape(down, across, frames, height, width).transpose(2, 0, 3, 1, 4)
    return shrunk.reshape(frames, *padded.shape[1:])[inside], freedom


def _shrink(tiles: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale the principal components of each (frames, pixels) matrix by a gain f(λ).

    f(λ) = 1 − (frames + pixels)/λ − c/λ², with c such that f is zero at the largest eigenvalue of
    noise, (√frames + √pixels)². The divergence counts that the components depend on the data.
    """
    frames, pixels = tiles.shape[1], pixels.astype(np.float64)
    # Noise can be far below the signal, and a Gram matrix squares that ratio.
    kind, tiles = tiles.dtype, tiles.astype(np.result_type(tiles, np.float64))
    if frames < tiles.shape[2]:
        values, left = np.linalg.eigh(tiles @ tiles.conj().mT)
        power = np.abs(left) ** 2 * values[:, None]
    else:
        values, right = np.linalg.eigh(tiles.conj().mT @ tiles)
        scores = tiles @ right
        power = np.abs(scores) ** 2
    linear = frames + pixels
    edge = linear + 2 * np.sqrt(frames * pixels)
    quadratic, above = edge * (edge - linear), np.maximum(values, edge)
    gain = np.maximum(1 - (linear + quadratic / above) / above, 0)
    slope = (values > edge) * (linear + 2 * quadratic / above) / above**2
    gaps = values[:, :, None] - values[:, None]
    tied = np.abs(gaps) <= 1e-3 * above[:, None]  # There f′ replaces the difference quotient.
    quotients = (gain[:, :, None] - gain[:, None]) / np.where(tied, 1, gaps)
    response = np.where(tied, slope[:, None], quotients).sum(axis=2)
    response += (pixels - values.shape[1]) * gain / above + np.isrealobj(tiles) * slope
    freedom = gain.sum() + (power @ response[..., None]).sum(axis=(0, 2))
    if frames < tiles.shape[2]:
        shrunk = (left * gain[:, None]) @ left.conj().mT @ tiles
    else:
        shrunk = (scores * gain[:, None]) @ right.conj().mT
    return shrunk.astype(kind), freedom.astype(np.finfo(kind).dtype)
