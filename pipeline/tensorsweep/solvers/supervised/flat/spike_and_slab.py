"""The posterior of sparse coefficients of any rank, for a design of independent entries.

Each entry is zero or, with probability ρ, drawn from N(μ, v). Approximate message passing gives
the posterior, and EM learns ρ, μ and v on the way (Vila and Schniter, IEEE Trans. Signal
Processing, 2013). Unlike the LASSO it does not shrink the entries that it is sure of.
"""

import numpy as np
from scipy.special import expit, logit

from tensorsweep.solvers.supervised.bayesian.posterior import NOISE_FREE
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares

MOST_ROUNDS, TOL = 100, 1e-3
"""Rounds end when the residual moves by less than this share of its length."""
SAMPLES_PER_ENTRY = 5
"""The first ρ gives each non-zero this many samples, about the fewest that could recover it."""


def spike_and_slab(design: LeastSquares) -> Fit:
    """The posterior mean and variance. The corrected residual is each sample's held-out one."""
    n, size = design.n, design.flat.shape[1]
    share = min(n / SAMPLES_PER_ENTRY / size, 0.5)
    centre, slab = 0.0, n / (share * size)
    coef, z, trace = np.zeros(design.shape), design.y, list[float]()
    for _ in range(MOST_ROUNDS):
        noise, noisy = max(z @ z / n, NOISE_FREE), coef + design.adjoint(z)
        ratio = noisy**2 / noise - (noisy - centre) ** 2 / (slab + noise) - np.log1p(slab / noise)
        active = expit(logit(share) + ratio / 2)
        spread = slab * noise / (slab + noise)
        value = spread * (noisy / noise + centre / slab)
        mean, variance = active * value, active * (spread + (1 - active) * value**2)

        # One imagined entry of each kind keeps the prior proper where nothing is found.
        count = active.sum() + 1
        share, centre = count / (size + 2), mean.sum() / count
        slab = (np.sum(active * (spread + (value - centre) ** 2)) + n / count) / count

        # A damped step or a capped leverage would let the residual understate the error.
        leverage = variance.sum() / (noise * n)
        corrected = design.y - design.forward(mean) + leverage * z
        trace.append(float(corrected @ corrected / n))
        if np.sum((corrected - z) ** 2) < TOL**2 * n * noise:
            break
        coef, z = mean, corrected
    return Fit(mean, trace, variance=variance, held_out=corrected, leverage=min(leverage, 1.0))
