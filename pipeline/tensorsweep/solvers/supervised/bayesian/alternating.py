"""Alternating regression on a Tucker tensor's factors and core, exact for any design.

Given the other parts, the model is linear in each one. Drawing each part from its conditional
distribution is a Gibbs sampler; taking the conditional mean is ridge-regularised alternating
least squares.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dposv

from tensorsweep.algebra.tensor import mode_dot, multi_mode_dot, unfold
from tensorsweep.solvers.supervised.bayesian.gibbs import draw_coupled_rows, slab_variance
from tensorsweep.solvers.supervised.bayesian.posterior import Chain, Posterior
from tensorsweep.solvers.supervised.design import Design


def sample_exactly(
    design: Design, chain: Chain, energy: float, rng: np.random.Generator, sweeps: int
) -> Posterior:
    """The posterior under the true likelihood. `energy` is a first guess at ‖B‖²."""
    n, y, floor = design.n, design.y, (4 * design.eps) ** 2 + 1e-20
    residual = y - design.forward(multi_mode_dot(chain.core, chain.factors))
    noise, variance = np.clip(residual @ residual / n, floor, 1), energy / chain.core.size
    burn, losses, noises, fitted = sweeps // 3, [], [], []
    mean, active = np.zeros(design.shape), np.zeros(chain.padded.shape[:2])
    for sweep in range(sweeps):
        for mode, features in _features(design, chain):
            features /= np.sqrt(noise)
            target = y / np.sqrt(noise)
            if mode is None:
                core = _ridge(features, target, variance, rng)
                chain.core, prediction = core.reshape(chain.core.shape), core @ features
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
        losses.append(float(np.mean((y - prediction) ** 2)))
        noise = max(n * losses[-1] / rng.chisquare(n - 1), floor)
        variance = (core @ core + energy / core.size) / rng.chisquare(core.size + 1)
        if sweep >= burn:
            mean += multi_mode_dot(chain.core, chain.factors) / (sweeps - burn)
            active += chain.padded.any(axis=2) / (sweeps - burn)
            fitted.append(prediction)
            noises.append(noise)
    load = min(np.var(fitted, axis=0).mean() / np.mean(noises), 0.99)
    early, late = np.array_split(np.array(noises), 2)
    return Posterior(
        mean,
        [active[mode, :size] for mode, size in enumerate(design.shape)],
        error=float(np.mean(noises) / (1 - load)),
        load=float(load),
        explained=float(np.mean(fitted, axis=0).var()),
        losses=losses,
        settled=len(late) > 0 and bool(early.mean() < 2 * late.mean() or late[-1] < 1e-10),
    )


def refit(
    design: Design, chain: Chain, rows: Sequence[np.ndarray], target: np.ndarray, penalty: float
) -> np.ndarray:
    """The tensor on `rows` that best predicts `target`, with `penalty` on its squared norm."""
    previous = np.inf
    for _ in range(20):
        for mode, features in _features(design, chain):
            if mode is None:
                core = _ridge(features, target, 1 / penalty)
                chain.core = core.reshape(chain.core.shape)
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
            chain.core = mode_dot(chain.core, upper, mode)
        if loss > 0.9 * previous:
            break
        previous = loss
    return multi_mode_dot(chain.core, chain.factors)


def _features(design: Design, chain: Chain) -> Iterator[tuple[int | None, np.ndarray]]:
    """For each factor and then the core (None), the (entries, samples) that it is linear in.

    Each is made from the chain as it then stands. Once a factor is updated its mode is contracted
    for good, so only two products in a sweep read the whole design.
    """
    data, n = design.X, design.n
    for mode, factor in enumerate(chain.factors):
        later = [f.T.astype(data.dtype) for f in chain.factors[mode + 1 :]]
        reduced = np.moveaxis(multi_mode_dot(data, later), mode + 1, 1).reshape(n * len(factor), -1)
        features = (reduced @ unfold(chain.core, mode).T).reshape(n, -1)
        yield mode, np.ascontiguousarray(design.centre(features).T) / design.scale
        data = mode_dot(data, factor.T.astype(data.dtype), mode + 1)
    yield None, design.centre(data.reshape(n, -1)).T / design.scale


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
