"""Gibbs steps for a Tucker tensor whose factors have sparse rows.

A row of a factor is of one of three kinds: zero, non-zero in a single column, or non-zero in all.
A mode's `weights` are the kinds' probabilities. Non-zeros are Gaussian, with the variance that
gives a column unit length on average. The middle kind lets a chain find the rotation in which the
columns have different supports, which takes far fewer numbers to describe.
"""

import numpy as np
from numpy.random import Generator

from tensorsweep.algebra.compiled import kernel

_jit = kernel(fastmath={"reassoc", "contract"}, error_model="numpy")

KIND_PRIOR = (2.0, 1.0, 1.0)
"""The Dirichlet prior on the weights of zero, single and full rows: even odds of a zero row."""
NEGLIGIBLE_LOG_ODDS = 20
"""A kind this far below the likeliest has a probability under 1e-8, not worth an exponential."""


@_jit
def slab_variance(weights: np.ndarray, size: int, rank: int) -> float:
    """The variance of a factor's non-zeros."""
    return 1 / (size * (weights[1] / rank + weights[2]))


@_jit
def _prior_odds(
    gram: np.ndarray, slab: float, weights: np.ndarray, lower: np.ndarray, base: np.ndarray
) -> None:
    """Fill in the Cholesky factor of a full row's precision, and the data-free log odds.

    The odds are of each single column, then of a zero row, then of a full one.
    """
    rank = len(gram)
    base[rank], base[rank + 1] = np.log(weights[0]), np.log(weights[2])
    for i in range(rank):
        for j in range(i + 1):
            value = gram[i, j]
            for k in range(j):
                value -= lower[i, k] * lower[j, k]
            if i == j:
                lower[i, i] = np.sqrt(max(value, 1e-14 * gram[i, i]) + 1 / slab)
            else:
                lower[i, j] = value / lower[j, j]
        base[i] = np.log(weights[1] / rank) - 0.5 * np.log(1 + slab * gram[i, i])
        base[rank + 1] -= 0.5 * np.log(slab * lower[i, i] ** 2)


@kernel(inline="always")
def _draw_row(
    rng: Generator,
    linear: np.ndarray,
    gram: np.ndarray,
    slab: float,
    lower: np.ndarray,
    base: np.ndarray,
    odds: np.ndarray,
    row: np.ndarray,
) -> int:
    """Draw `row` under the likelihood exp(linear·row − ½ row·gram·row), and return its kind."""
    rank = len(gram)
    peak, full = base[rank], base[rank + 1]
    for c in range(rank):
        odds[c] = base[c] + 0.5 * linear[c] ** 2 / (gram[c, c] + 1 / slab)
        peak = max(peak, odds[c])
        value = linear[c]
        for k in range(c):
            value -= lower[c, k] * row[k]
        row[c] = value / lower[c, c]
        full += 0.5 * row[c] ** 2
    odds[rank], odds[rank + 1], peak = base[rank], full, max(peak, full)
    total = 0.0
    for c in range(rank + 2):
        if odds[c] > peak - NEGLIGIBLE_LOG_ODDS:
            total += np.exp(odds[c] - peak)
        odds[c] = total
    point, choice = rng.random() * total, 0
    while odds[choice] <= point and choice <= rank:
        choice += 1
    if choice > rank:
        for c in range(rank - 1, -1, -1):
            value = row[c] + rng.standard_normal()
            for k in range(c + 1, rank):
                value -= lower[k, c] * row[k]
            row[c] = value / lower[c, c]
    else:
        for c in range(rank):
            row[c] = 0.0
        if choice < rank:
            precision = gram[choice, choice] + 1 / slab
            row[choice] = linear[choice] / precision + rng.standard_normal() / np.sqrt(precision)
    return 2 if choice > rank else 0 if choice == rank else 1


@_jit
def _draw_weights(rng: Generator, counts: np.ndarray, weights: np.ndarray) -> None:
    total = 0.0
    for kind in range(3):
        weights[kind] = rng.standard_gamma(counts[kind] + KIND_PRIOR[kind])
        total += weights[kind]
    for kind in range(3):
        weights[kind] /= total


@_jit
def draw_coupled_rows(
    rng: Generator,
    features: np.ndarray,
    grams: np.ndarray,
    residual: np.ndarray,
    factor: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Draw each row in turn, in a regression with unit noise, keeping `residual` up to date.

    `features` is (rows, rank, samples), and `grams` holds each row's own Gram matrix.
    """
    size, rank, n = features.shape
    slab = slab_variance(weights, size, rank)
    lower, base, odds = np.zeros((rank, rank)), np.zeros(rank + 2), np.zeros(rank + 2)
    linear, old, counts = np.zeros(rank), np.zeros(rank), np.zeros(3)
    for i in range(size):
        for c in range(rank):
            old[c] = factor[i, c]
            value = 0.0
            for j in range(n):
                value += features[i, c, j] * residual[j]
            for k in range(rank):
                value += grams[i, c, k] * factor[i, k]
            linear[c] = value
        _prior_odds(grams[i], slab, weights, lower, base)
        kind = _draw_row(rng, linear, grams[i], slab, lower, base, odds, factor[i])
        counts[kind] += 1
        for c in range(rank):
            change = factor[i, c] - old[c]
            if change != 0:
                for j in range(n):
                    residual[j] -= change * features[i, c, j]
    _draw_weights(rng, counts, weights)


@_jit
def _draw_independent_rows(
    rng: Generator,
    linears: np.ndarray,
    gram: np.ndarray,
    factor: np.ndarray,
    weights: np.ndarray,
) -> None:
    size, rank = linears.shape
    slab, counts = slab_variance(weights, size, rank), np.zeros(3)
    lower, base, odds = np.zeros((rank, rank)), np.zeros(rank + 2), np.zeros(rank + 2)
    _prior_odds(gram, slab, weights, lower, base)
    for i in range(size):
        kind = _draw_row(rng, linears[i], gram, slab, lower, base, odds, factor[i])
        counts[kind] += 1
    _draw_weights(rng, counts, weights)


@_jit
def _active(factor: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices and the values of the non-zero rows; one zero row if there is none."""
    rows, count = np.zeros(len(factor), np.int64), 0
    for i in range(len(factor)):
        for c in range(rank):
            if factor[i, c] != 0:
                rows[count] = i
                count += 1
                break
    values = np.zeros((max(count, 1), rank))
    for i in range(count):
        for c in range(rank):
            values[i, c] = factor[rows[i], c]
    return rows[: len(values)], values


@_jit
def _contract_first(tensor: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply the first mode of a flat tensor by `matrix` (old, new), and make it the last."""
    return np.dot(tensor.reshape(len(matrix), -1).T, matrix).ravel()


@_jit
def _loadings(
    core: np.ndarray, factors: np.ndarray, shape: np.ndarray, ranks: np.ndarray, mode: int
) -> tuple[np.ndarray, np.ndarray]:
    """The fibres along `mode` that can be non-zero, and the (rank, fibres) that its rows weight."""
    for k in range(mode + 1):
        core = core.reshape(ranks[k], -1).T.copy().ravel()
    places = np.zeros(1, np.int64)
    for step in range(1, len(shape)):
        k = (mode + step) % len(shape)
        rows, values = _active(factors[k], ranks[k])
        core = _contract_first(core, values.T)
        longer = np.zeros(len(places) * len(rows), np.int64)
        for i in range(len(places)):
            for j in range(len(rows)):
                longer[i * len(rows) + j] = places[i] * shape[k] + rows[j]
        places = longer
    return places, core.reshape(ranks[mode], -1)


@_jit
def _draw_core(
    rng: Generator, observed: np.ndarray, factors: np.ndarray, ranks: np.ndarray, variance: float
) -> np.ndarray:
    """The core, given the observation on the active rows, with the last mode already contracted.

    Its precision is a Kronecker product plus a ridge, so the modes' eigenvectors diagonalise it.
    """
    order, scales, bases = len(ranks), np.ones(1), []
    for k in range(order):
        values = _active(factors[k], ranks[k])[1]
        squares, vectors = np.linalg.eigh(np.dot(values.T, values))
        bases.append(vectors.T.copy())
        rotation = np.dot(values, vectors) if k < order - 1 else vectors.copy()
        observed = _contract_first(observed, rotation)
        scales = np.dot(scales.reshape(-1, 1), squares.reshape(1, -1)).ravel()
    for i in range(len(observed)):
        precision = max(scales[i], 0.0) + 1 / variance
        observed[i] = observed[i] / precision + rng.standard_normal() / np.sqrt(precision)
    for basis in bases:
        observed = _contract_first(observed, basis)
    return observed


@_jit
def denoise(
    rng: Generator,
    fibres: np.ndarray,
    shape: np.ndarray,
    ranks: np.ndarray,
    factors: np.ndarray,
    core: np.ndarray,
    weights: np.ndarray,
    variance: float,
    sweeps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Advance a chain for B, given W = B + unit white noise and the core's prior `variance`.

    `fibres[k]` is W, flat, with its modes rotated so that k is last. `factors` (padded to one
    array) and `weights` are updated in place. Returns the new flat core, and averages over the
    sweeps: of B, of its squares, and of whether each row is non-zero. Only active rows are read.
    """
    mean, square = np.zeros(fibres.shape[1]), np.zeros(fibres.shape[1])
    active = np.zeros(factors.shape[:2])
    for sweep in range(-(sweeps // 10), sweeps):
        for mode in range(len(shape)):
            size = shape[mode]
            places, loadings = _loadings(core, factors, shape, ranks, mode)
            observed = np.empty((len(places), size))
            for i in range(len(places)):
                fibre = fibres[mode, places[i] * size :]
                for j in range(size):
                    observed[i, j] = fibre[j]
            linears, gram = np.dot(observed.T, loadings.T), np.dot(loadings, loadings.T)
            _draw_independent_rows(rng, linears, gram, factors[mode], weights[mode])
            rows, values = _active(factors[mode], ranks[mode])
            if sweep >= 0 and values.any():
                for row in rows:
                    active[mode, row] += 1 / sweeps
        if sweep >= 0:
            block = np.dot(loadings.T, values.T)
            for i in range(len(places)):
                for j in range(len(rows)):
                    mean[places[i] * size + rows[j]] += block[i, j] / sweeps
                    square[places[i] * size + rows[j]] += block[i, j] ** 2 / sweeps
        contracted = np.dot(observed, factors[-1, :size, : ranks[-1]].copy()).ravel()
        core = _draw_core(rng, contracted, factors, ranks, variance)
    return core, mean, square, active
