"""The default regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.solvers.supervised.auto.members import (
    combine,
    from_folds,
    lasso_fits,
    tucker_residuals,
)
from tensorsweep.solvers.supervised.bayesian.inference import Inference
from tensorsweep.solvers.supervised.bayesian.sparse_tucker import SparseTucker, choose_rank
from tensorsweep.solvers.supervised.estimator import Fit, generator
from tensorsweep.solvers.supervised.flat.spike_and_slab import spike_and_slab
from tensorsweep.solvers.supervised.kronecker.ridge import (
    KroneckerRidge,
    flat_fit,
    kronecker_fit,
    single_output,
)
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.stacking import stack_residuals

LARGE_SYSTEM = 100
"""Message passing estimates its own error well from about this many samples and entries."""


@dataclass(repr=False, eq=False)
class AutoRegressor(KroneckerRidge):
    """One linear model, the weighted mean of four that assume different things of B.

    The members are the sparse Tucker posterior, `KroneckerRidge`, flat ridge, and a flat sparse
    fit. Their weights come from held-out residuals on five folds, shrunk toward equality.

    On a design of independent entries, B can be recoverable from all of the samples and not from
    four fifths of them. There the residuals leave out single samples, which message passing does
    by itself, and the sparse member is a spike and slab instead of the LASSO.

    Parameters
    ----------
    random_state : int or None
        The seed of the Tucker sampler.

    Attributes
    ----------
    chosen_ : dict
        Each member's weight, the Tucker rank, and the likeliest Kronecker prior.
    """

    random_state: Any = 0

    def _solve(self, design: LeastSquares) -> Fit:
        rng = generator(self.random_state)
        inference = Inference(design, rng, SparseTucker.max_iter, SparseTucker.sweeps)
        ranks, cap, posterior = choose_rank(inference)
        large = min(design.flat.shape) >= LARGE_SYSTEM
        one_by_one = inference.white and large and design.groups is None
        folds = [] if one_by_one else self._folds(design)

        fits = {
            "low_rank": Fit(
                posterior.mean,
                posterior.trace,
                chosen={"rank": ranks},
                variance=posterior.squared_error(posterior.mean),
                held_out=posterior.held_out,
                leverage=posterior.leverage,
            ),
            "kronecker": single_output(kronecker_fit(design, folds)),
            "flat": single_output(flat_fit(design, folds)),
        }
        if one_by_one:
            fits["sparse"] = spike_and_slab(design)
        elif folds:
            fits["low_rank"].held_out = tucker_residuals(design, folds, cap, inference)
            fits["sparse"] = single_output(from_folds(design, folds, *lasso_fits(design, folds)))

        residuals = np.array([fit.held_out for fit in fits.values()])
        weights = stack_residuals(residuals)
        fit = combine(fits, weights)
        fit.held_out, fit.trace = weights @ residuals, [design.squared_errors(fit.coef).mean()]
        return fit
