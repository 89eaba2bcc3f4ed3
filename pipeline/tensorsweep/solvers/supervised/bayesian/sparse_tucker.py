"""Bayesian regression on a Tucker tensor with sparse factors."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.parameters import count, is_auto, per_mode
from tensorsweep.solvers.supervised.bayesian.inference import Inference
from tensorsweep.solvers.supervised.bayesian.message_passing import NOISE_FREE
from tensorsweep.solvers.supervised.bayesian.posterior import Posterior
from tensorsweep.solvers.supervised.bayesian.repeats import merge_repeats
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.regressor import Fit, LinearRegressor

_RANK_CAPS = (3, 5, 8, 12, 18)


class SparseTucker(LinearRegressor):
    """Estimate B = G ×₁ U₁ … ×_K U_K in y = ⟨X, B⟩ + noise, learning the sparsity and the noise.

    X is (samples, *shape) and B is `shape`. Each row of each U_k is a priori zero, non-zero in one
    column, or non-zero in all, with probabilities that are learned.

    1. Find the posterior: by message passing if the design's entries are independent, and
       otherwise by Gibbs sampling of the true likelihood. Exact repeats count as one sample.
    2. If the design is correlated and B is in doubt, average with a flat ridge fit.
    3. Select each mode's probable rows.
    4. Return the tensor of the given rank, on those rows, that predicts most like the posterior
       mean. On a correlated design, keep every row if the others matter to the predictions.

    Where the samples do not determine B, the posterior mean is near zero and `converged_` is false.

    Parameters
    ----------
    rank : int, list of int or "auto"
        The Tucker rank: one number, or one for each mode. "auto" keeps the components that stand
        out from the posterior's uncertainty.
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
        The selected rows of each mode. `coef_` is zero outside them, unless step 4 kept all rows.
    row_probabilities_ : list of arrays
        For each mode, the posterior probability that each row is non-zero.
    rank_ : tuple of int
        The Tucker rank of `coef_`, at most.
    noise_ : float
        The estimated standard deviation of the noise.
    """

    def __init__(
        self, rank: Any = "auto", max_iter: int = 50, sweeps: int = 100, random_state: Any = 0
    ) -> None:
        self.rank, self.max_iter, self.sweeps = rank, max_iter, sweeps
        self.random_state = random_state

    def check_shape(self, shape: tuple[int, ...]) -> None:
        count("max_iter", self.max_iter)
        count("sweeps", self.sweeps, minimum=10)
        if not is_auto(self.rank):
            per_mode("rank", self.rank, shape)

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any) -> Design:
        X, y, self._repeat_variance = merge_repeats(X, y)
        return Design(X, y)

    def _noise(self, design: Design, share: float) -> float:
        """The noise in one sample, given its share of the variance of the merged responses."""
        return float(np.hypot(design.y_scale * np.sqrt(share), np.sqrt(self._repeat_variance)))

    def _constant(self, design: Design) -> None:
        self.row_probabilities_ = [np.zeros(size) for size in design.shape]
        self.support_ = [np.zeros(0, int) for _ in design.shape]
        self.rank_, self.noise_ = (0,) * len(design.shape), self._noise(design, 1.0)

    def _solve(self, design: Design) -> Fit:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        inference = Inference(design, rng, self.max_iter, self.sweeps)
        if is_auto(self.rank):
            posterior, ranks = _choose_rank(inference)
        else:
            ranks = attainable(per_mode("rank", self.rank, design.shape))
            posterior = inference.posterior(ranks)
        self.row_probabilities_, self.support_ = posterior.probabilities, posterior.selected()
        rows = inference.needed_rows(posterior)
        self.rank_ = attainable(list(map(min, ranks, map(len, rows))))
        self.noise_ = self._noise(design, posterior.noise)

        trouble = None
        if not posterior.determined:
            trouble = "the samples do not determine the coefficients, which are shrunk toward zero"
        elif not posterior.settled:
            trouble = "its error was still falling; raise max_iter and sweeps"
        coef = inference.summarise(posterior, rows, self.rank_)
        if posterior.explained < posterior.doubt:
            # Such a mean is mostly the prior's hope that there is something to find.
            coef *= posterior.explained / posterior.doubt
        chosen = {"rank": self.rank_} if is_auto(self.rank) else {}
        return Fit(coef, posterior.losses, trouble, chosen)


def _choose_rank(inference: Inference) -> tuple[Posterior, tuple[int, ...]]:
    """Raise a cap on the ranks for as long as the posterior fills it and its error falls."""
    shape = inference.design.shape
    best = None
    for cap in dict.fromkeys(attainable([min(cap, size) for size in shape]) for cap in _RANK_CAPS):
        posterior = inference.posterior(cap, best and best[0].mean)
        ranks = inference.needed_ranks(posterior, cap)
        if best and posterior.error > 0.9 * best[0].error:
            break
        best = posterior, ranks
        if max(ranks) < max(cap) or posterior.error < NOISE_FREE or not posterior.determined:
            break
    assert best is not None
    return best
