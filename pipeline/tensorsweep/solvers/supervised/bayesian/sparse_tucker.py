"""Bayesian regression on a Tucker tensor with sparse factors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.parameters import count, is_auto, per_mode
from tensorsweep.solvers.search import Candidate, Ranks, Search, growing_ranks
from tensorsweep.solvers.supervised.bayesian.inference import Inference
from tensorsweep.solvers.supervised.bayesian.posterior import NOISE_FREE, Posterior
from tensorsweep.solvers.supervised.covariates import learn_covariates
from tensorsweep.solvers.supervised.estimator import Fit, generator
from tensorsweep.solvers.supervised.folds import first_twins
from tensorsweep.solvers.supervised.intervals import IntervalRegressor
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.validation import finds_signal

RANK_CAPS = (3, 5, 8, 12, 18)
"""The posterior leaves spare components empty, so the cap can rise by half at a time."""
SAMPLING_TOL = 0.1
"""Two short chains' estimates of the same error can differ by this share."""


@dataclass(repr=False, eq=False)
class SparseTucker(IntervalRegressor):
    """Estimate B = G ×₁ U₁ … ×_K U_K in y = ⟨X, B⟩ + noise, learning the sparsity and the noise.

    X is (samples, *shape) and B is `shape`. Each row of each U_k is a priori zero, non-zero in one
    column, or non-zero in all, with probabilities that are learned.

    1. Find the posterior: by message passing if the design's entries are independent, and
       otherwise by Gibbs sampling of the true likelihood. Exact repeats count as one sample.
    2. Select each mode's probable rows.
    3. Return the tensor of the given rank, on those rows, that predicts most like the posterior
       mean.

    `converged_` is false if more rounds could change the answer: the error was still falling, or
    message passing had not found B. A settled posterior that is wide has `determined_` false.

    Parameters
    ----------
    rank : int, list of int or "auto"
        The Tucker rank: one number, or one for each mode. "auto" keeps the components that stand
        out from the posterior's uncertainty, and none if the fit does not beat predicting the mean.
    max_iter : int
        The most rounds of message passing, each of which reads the design twice. More rounds
        recover B from slightly fewer samples.
    sweeps : int
        The Gibbs sweeps in one round, and in the sampling of the true likelihood.
    random_state : int or None
        The seed of the sampler.

    Attributes
    ----------
    support_ : list of arrays
        The selected rows of each mode. `coef_` is zero outside them.
    row_probabilities_ : list of arrays
        For each mode, the posterior probability that each row is non-zero.
    rank_ : tuple of int
        The Tucker rank of `coef_`, at most.
    determined_ : bool
        Whether the predictions vary at least twice as much as they are uncertain.
    noise_ : float
        The estimated standard deviation of the noise.
    """

    rank: Any = "auto"
    max_iter: int = 50
    sweeps: int = 100
    random_state: Any = 0

    _equalises = True

    def check_shape(self, shape: tuple[int, ...]) -> None:
        count("max_iter", self.max_iter)
        count("sweeps", self.sweeps, minimum=10)
        if not is_auto(self.rank):
            per_mode("rank", self.rank, shape)

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> LeastSquares:
        self._repeat_variance = 0.0
        if (twins := first_twins(X, basis)) is not None:
            # A repeat says no more about B's other directions than one sample does.
            kept, kind = np.unique(twins, return_inverse=True)
            means = np.bincount(kind, y) / np.bincount(kind)
            self._repeat_variance = float(np.mean((y - means[kind]) ** 2))
            X, y = X[kept], means
            basis = learn_covariates(basis[kept] if basis.size else None, len(kept))[1]
        return super()._design(X, y, None, basis)

    def _noise(self, design: LeastSquares, share: float) -> float:
        """The noise in one sample, given its share of the variance of the merged responses."""
        return float(np.sqrt(design.y_scale**2 * share + self._repeat_variance))

    def _no_signal(self, design: LeastSquares) -> Fit:
        self.row_probabilities_ = [np.zeros(size) for size in design.shape]
        self.support_ = [np.zeros(0, int) for _ in design.shape]
        self.rank_, self.noise_ = (0,) * len(design.shape), self._noise(design, 1.0)
        self.determined_ = False
        chosen = {"rank": self.rank_} if is_auto(self.rank) else {}
        return replace(super()._no_signal(design), chosen=chosen)

    def _solve(self, design: LeastSquares) -> Fit:
        inference = Inference(design, generator(self.random_state), self.max_iter, self.sweeps)
        if auto := is_auto(self.rank):
            ranks, _, posterior = choose_rank(inference)
        else:
            ranks = attainable(per_mode("rank", self.rank, design.shape))
            posterior = inference.posterior(ranks)
        trouble, self.determined_ = None, posterior.determined
        if inference.white and not posterior.determined:
            trouble = "the samples do not determine the coefficients, which are shrunk toward zero"
        elif not posterior.converged:
            trouble = "its error was still falling; raise max_iter and sweeps"
        # A white design offers the most directions in which a chain can lock onto noise.
        if auto and not finds_signal(inference.errors(posterior), design.y**2, not inference.white):
            return replace(self._no_signal(design), trouble=trouble, variance=posterior.square)

        self.row_probabilities_, self.support_ = posterior.probabilities, posterior.selected()
        self.rank_ = attainable(list(map(min, ranks, map(len, self.support_))))
        self.noise_ = self._noise(design, posterior.noise)
        coef = inference.summarise(posterior, self.support_, self.rank_)
        if posterior.explained < posterior.uncertainty:
            # The posterior variance exceeds the explained variance, so shrink by their ratio.
            coef *= posterior.explained / posterior.uncertainty
        fit = Fit(coef, posterior.trace, trouble, {"rank": self.rank_} if auto else {})
        fit.held_out = posterior.held_out + design.forward(posterior.mean - coef)
        fit.variance, fit.leverage = posterior.squared_error(coef), posterior.leverage
        return fit


def choose_rank(inference: Inference) -> tuple[Ranks, Ranks, Posterior]:
    """Raise a cap on the ranks for as long as the posterior fills it and its error falls.

    Returns the ranks that are needed, the cap, and the posterior under that cap.
    """

    def fit(cap: tuple[int, ...], best: Posterior | None) -> Candidate[Any, Posterior]:
        posterior = inference.posterior(cap, best.mean if best else None)
        return Candidate(cap, posterior, inference.errors(posterior))

    search = Search(fit, floor=NOISE_FREE, tol=SAMPLING_TOL)
    for cap in growing_ranks(inference.design.shape, RANK_CAPS):
        if not search.grow([cap]):
            break
        ranks = inference.needed_ranks(search.best.model, cap)
        if max(ranks) < max(cap) or not search.best.model.determined:
            break
    return ranks, search.best.size, search.best.model
