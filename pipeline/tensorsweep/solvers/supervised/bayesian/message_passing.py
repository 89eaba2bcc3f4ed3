"""Approximate message passing, with the posterior mean of a sparse Tucker tensor as denoiser.

For a design of independent entries, W = B̂ + Aᵀz behaves like B plus white noise of deviation
τ = ‖z‖/√n, provided that z is the residual with the Onsager term added. The regression thus
becomes a series of denoising problems, and sampling those does not touch the design.
"""

from dataclasses import replace

import numpy as np

from tensorsweep.solvers.supervised.bayesian.gibbs import denoise
from tensorsweep.solvers.supervised.bayesian.posterior import Chain, Posterior
from tensorsweep.solvers.supervised.bayesian.views import View

NOISE_FREE = 1e-10
"""The error below which the samples' variance would be lost to rounding."""
_UNSTABLE = 4.0


def pass_messages(
    view: View,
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
        # Most of the sweeps go into finding B; once it is found, fewer are enough to follow it.
        core, mean, square, active = denoise(
            rng, fibres, shape, ranks, chain.padded, chain.core.ravel() / tau,
            chain.weights, variance, sweeps // 2 if tau < 0.3 else sweeps,
        )  # fmt: skip
        chain.core = tau * core.reshape(ranks)
        estimate = tau * mean.reshape(shape)
        # The divergence of a posterior mean is the posterior variance.
        load = float(np.clip((square - mean @ mean) / n, 0, 1))
        z = view.y - view.forward(estimate) + load * z

        errors.append(float(z @ z) / n)
        if not errors[-1] < _UNSTABLE:
            return None
        rows = [active[mode, :size] for mode, size in enumerate(shape)]
        latest = Posterior(
            estimate, rows, errors[-1], load, tau**2 * (mean @ mean) / n, errors, True
        )
        recent = [*recent[-11:], latest]
        # The nearer the fit is to interpolation, the longer it can linger before it improves.
        patience = 2 + round(7 * load)
        if errors[-1] < NOISE_FREE:
            return latest
        flat = len(errors) > patience and min(errors[-patience:]) > 0.95 * min(errors[:-patience])
        if flat and (pooled := _pool(recent[-patience:])).determined:
            return pooled
    return replace(_pool([p for p in recent if p.error < 2 * errors[-1]] or recent), settled=False)


def _pool(runs: list[Posterior]) -> Posterior:
    """One posterior from several, with less sampling noise."""
    mean = np.mean([run.mean for run in runs], axis=0)
    agreement = np.vdot(mean, mean) / (np.mean([np.vdot(r.mean, r.mean) for r in runs]) or 1)
    rows = zip(*(run.probabilities for run in runs), strict=True)
    error, load, explained = np.mean([(r.error, r.load, r.explained) for r in runs], axis=0)
    probabilities = [np.mean(mode, axis=0) for mode in rows]
    return Posterior(mean, probabilities, error, load, explained * agreement, runs[-1].losses, True)
