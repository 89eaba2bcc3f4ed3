"""Approximate message passing, with the posterior mean of a sparse Tucker tensor as denoiser.

For a design of independent entries, W = B̂ + Aᵀz behaves like B plus white noise of deviation
τ = ‖z‖/√n, provided that z is the residual with the Onsager term added. The regression thus
becomes a series of denoising problems, and sampling those does not touch the design.
"""

from dataclasses import replace

import numpy as np

from tensorsweep.solvers.supervised.bayesian.gibbs import denoise
from tensorsweep.solvers.supervised.bayesian.posterior import NOISE_FREE, Chain, Posterior
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.whitening import Basis

UNSTABLE = 4.0
"""B = 0 has an error of 1, so an iteration with this error is diverging."""
FOUND = 0.3
"""Below this τ, 90% of y is explained, and half of the sweeps are enough to follow B."""
LEAST_GAIN = 0.05
"""The error varies by about this share between rounds through sampling alone."""
LEAST_PATIENCE, MOST_PATIENCE = 2, 9
"""Rounds without a gain at leverage 0 and 1: near interpolation, a fit lingers before it gains."""
POOLED_ROUNDS = 12
"""An unfinished run averages this many last rounds, to lower the sampling noise."""


class Whitened:
    """An equivalent regression y ≈ `forward`(C) whose design looks independent; B = `coef`(C).

    `basis` undoes correlations along the modes. `mixer` recombines the samples.
    """

    def __init__(self, design: LeastSquares, basis: Basis, mixer: np.ndarray | None = None) -> None:
        self._design, self._basis, self._mixer = design, basis, mixer
        mixed = design.y if mixer is None else mixer @ design.y
        self._scale = float(np.sqrt(np.mean(mixed**2))) or 1.0
        self.y = mixed / self._scale

    def forward(self, coordinates: np.ndarray) -> np.ndarray:
        values = self._design.forward(self._basis.filter(coordinates))
        return values if self._mixer is None else self._mixer @ values

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        values = values if self._mixer is None else values @ self._mixer
        return self._basis.filter(self._design.adjoint(values))

    def coef(self, coordinates: np.ndarray) -> np.ndarray:
        return self._scale * self._basis.filter(coordinates)


def orthogonal_samples(design: LeastSquares) -> Whitened:
    """Combinations of the samples that are orthogonal and of one length.

    This removes a signal common to all entries, unequal gains and repeated samples.
    """
    values, vectors = np.linalg.eigh(design.gram())
    kept = values > 100 * design.eps * values[-1]
    length = np.sqrt(design.flat.shape[1] / kept.sum())
    return Whitened(design, Basis(), (vectors[:, kept] * length / np.sqrt(values[kept])).T)


def pass_messages(
    view: Whitened,
    chain: Chain,
    estimate: np.ndarray,
    rng: np.random.Generator,
    max_iter: int,
    sweeps: int,
) -> Posterior | None:
    """The posterior of B's coordinates in `view`, or None if the design makes this unstable."""
    n, shape, ranks = len(view.y), np.array(estimate.shape), np.array(chain.core.shape)
    rotations = [np.roll(np.arange(len(shape)), -mode - 1) for mode in range(len(shape))]
    z = view.y - view.forward(estimate) if estimate.any() else view.y
    errors: list[float] = []
    recent: list[Posterior] = []
    for _ in range(max_iter):
        tau = np.sqrt(max(z @ z / n, NOISE_FREE))
        noisy = (estimate + view.adjoint(z)) / tau
        fibres = np.stack([noisy.transpose(rotation).ravel() for rotation in rotations])
        # The prior expects B to account for all of y, whose squared norm is n.
        variance = n / tau**2 / chain.core.size
        core, mean, square, active = denoise(
            rng, fibres, shape, ranks, chain.padded, chain.core.ravel() / tau,
            chain.weights, variance, sweeps // 2 if tau < FOUND else sweeps,
        )  # fmt: skip
        chain.set_core(tau * core)
        estimate = tau * mean.reshape(shape)
        # The divergence of a posterior mean is the posterior variance.
        leverage = float(np.clip((square.sum() - mean @ mean) / n, 0, 1))
        z = view.y - view.forward(estimate) + leverage * z

        errors.append(float(z @ z) / n)
        if not errors[-1] < UNSTABLE:
            return None
        rows = [active[mode, :size] for mode, size in enumerate(shape)]
        explained, square = tau**2 * (mean @ mean) / n, tau**2 * square.reshape(shape)
        latest = Posterior(estimate, rows, errors[-1], leverage, explained, errors, True, square, z)
        recent = [*recent, latest][-POOLED_ROUNDS:]
        patience = LEAST_PATIENCE + round((MOST_PATIENCE - LEAST_PATIENCE) * leverage)
        if errors[-1] < NOISE_FREE:
            return latest
        stalled = min(errors[-patience:]) > (1 - LEAST_GAIN) * min(errors[:-patience] or [np.inf])
        if stalled and (pooled := _pool(recent[-patience:])).determined:
            return pooled
    comparable = [posterior for posterior in recent if posterior.error < 2 * errors[-1]]
    return replace(_pool(comparable or recent), converged=False)


def _pool(runs: list[Posterior]) -> Posterior:
    """One posterior from several, with less sampling noise."""
    mean = np.mean([run.mean for run in runs], axis=0)
    agreement = np.vdot(mean, mean) / (np.mean([np.vdot(r.mean, r.mean) for r in runs]) or 1)
    rows = zip(*(run.probabilities for run in runs), strict=True)
    error, leverage, explained = np.mean([(r.error, r.leverage, r.explained) for r in runs], axis=0)
    probabilities = [np.mean(mode, axis=0) for mode in rows]
    square = np.mean([run.square for run in runs], axis=0)
    held_out = np.mean([run.held_out for run in runs], axis=0)
    trace = runs[-1].trace
    return Posterior(
        mean, probabilities, error, leverage, explained * agreement, trace, True, square, held_out
    )
