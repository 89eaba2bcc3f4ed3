"""Alternating regression on a Tucker tensor's factors and core, exact for any design.

Given the other parts, the model is linear in each one. Drawing each part from its conditional
distribution is a Gibbs sampler; taking the conditional mean is ridge-regularised alternating
least squares.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dposv

from tensorsweep.algebra.tensor import mode_dot, unfold
from tensorsweep.solvers.supervised.bayesian.gibbs import draw_coupled_rows, slab_variance
from tensorsweep.solvers.supervised.bayesian.posterior import (
    MOST_LEVERAGE,
    NOISE_FREE,
    Chain,
    Posterior,
)
from tensorsweep.solvers.supervised.least_squares import LeastSquares

REFIT_SWEEPS, REFIT_GAIN = 20, 0.1
"""A refit starts next to its answer, so it stops once a sweep gains less than this share."""


def sample_exactly(
    design: LeastSquares, chain: Chain, energy: float, rng: np.random.Generator, sweeps: int
) -> Posterior:
    """The posterior under the true likelihood. `energy` is a first guess at ‖B‖²."""
    n, y, floor = design.n, design.y, (4 * design.eps) ** 2 + 1e-20
    residual = y - design.forward(chain.tensor())
    noise, variance = np.clip(residual @ residual / n, floor, 1), energy / chain.core.size
    burn, trace, noises, fitted = sweeps // 3, [], [], []
    (mean, square), active = np.zeros((2, *design.shape)), np.zeros(chain.padded.shape[:2])
    for sweep in range(sweeps):
        for mode, features in _features(design, chain):
            features /= np.sqrt(noise)
            target = y / np.sqrt(noise)
            if mode is None:
                core = _ridge(features, target, variance, rng)
                chain.set_core(core)
                prediction = core @ features
                continue
            factor, weights = chain.factors[mode], chain.weights[mode]
            rows = features.reshape(*factor.shape, n)
            residual = target - factor.ravel() @ features
            grams = rows @ rows.transpose(0, 2, 1)
            draw_coupled_rows(rng, rows, grams, residual, chain.padded[mode], weights)
            # Correlated rows move far only if they move together.
            used, slab = factor != 0, slab_variance(weights, *factor.shape)
            factor[used] = _ridge(rows[used], target, slab, rng)
        prediction *= np.sqrt(noise)
        trace.append(float(np.mean((y - prediction) ** 2)))
        noise = max(n * trace[-1] / rng.chisquare(n - 1), floor)
        variance = (core @ core + energy / core.size) / rng.chisquare(core.size + 1)
        if sweep >= burn:
            tensor = chain.tensor()
            mean += tensor / (sweeps - burn)
            square += tensor**2 / (sweeps - burn)
            active += chain.padded.any(axis=2) / (sweeps - burn)
            fitted.append(prediction)
            noises.append(noise)
    leverages = np.var(fitted, axis=0) / np.mean(noises)
    leverage = min(leverages.mean(), 0.99)
    early, late = np.array_split(np.array(noises), 2)
    return Posterior(
        mean,
        [active[mode, :size] for mode, size in enumerate(design.shape)],
        error=float(np.mean(noises) / (1 - leverage)),
        leverage=float(leverage),
        explained=float(np.mean(fitted, axis=0).var()),
        trace=trace,
        converged=len(late) > 0 and bool(early.mean() < 2 * late.mean() or late[-1] < NOISE_FREE),
        square=square,
        held_out=(y - np.mean(fitted, axis=0))
        / (1 - np.minimum(leverages, max(leverage, MOST_LEVERAGE))),
    )


def refit(
    design: LeastSquares,
    chain: Chain,
    rows: Sequence[np.ndarray],
    target: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """The tensor on `rows` that best predicts `target`, with `penalty` on its squared norm."""
    previous = np.inf
    for _ in range(REFIT_SWEEPS):
        for mode, features in _features(design, chain):
            if mode is None:
                core = _ridge(features, target, 1 / penalty)
                chain.set_core(core)
                loss = np.sum((target - core @ features) ** 2) + penalty * core @ core
                continue
            # Orthonormal parts make each part's norm the norm of the whole tensor.
            factor = chain.factors[mode]
            left, values, _ = np.linalg.svd(unfold(chain.core, mode), full_matrices=False)
            scaling = left / np.maximum(values, 1e-8 * values[0] + 1e-100)
            used = scaling.T @ features.reshape(*factor.shape, -1)[rows[mode]]
            solution = _ridge(used.reshape(-1, design.n), target, 1 / penalty)
            basis, upper = np.linalg.qr(solution.reshape(len(used), -1) @ scaling.T)
            factor[...] = 0
            factor[rows[mode]] = basis
            chain.set_core(mode_dot(chain.core, upper, mode))
        if loss > (1 - REFIT_GAIN) * previous:
            break
        previous = loss
    return chain.tensor()


def _features(design: LeastSquares, chain: Chain) -> Iterator[tuple[int | None, np.ndarray]]:
    """For each factor and then the core (None), the (entries, samples) that it is linear in."""
    for mode, block in enumerate(chain.designs(design.X)):
        features = design.centre(block).T / design.scale
        if mode == len(chain.factors):
            yield None, features
        else:
            by_row = features.reshape(*chain.blocks[mode].shape, -1).swapaxes(0, 1)
            yield mode, np.ascontiguousarray(by_row).reshape(features.shape)


def _ridge(
    features: np.ndarray,
    target: np.ndarray,
    variance: float,
    rng: np.random.Generator | None = None,
) -> np.ndarray:
    """The posterior mean of w ~ N(0, variance) given target = w·features + unit noise, or a draw.

    A draw is the mean for a perturbed prior and target, so either Gram matrix can be used.
    """
    size, n = features.shape
    if size == 0:
        return np.zeros(0)
    start: np.ndarray = np.zeros(size)
    if rng is not None:
        start = np.sqrt(variance) * rng.standard_normal(size)
        target = target + rng.standard_normal(n) - start @ features
    gram = features @ features.T if size <= n else features.T @ features
    gram.flat[:: len(gram) + 1] += max(1 / variance, 1e-14 * gram.trace())
    if size <= n:
        return start + dposv(gram, features @ target)[1]
    return start + features @ dposv(gram, target)[1]
