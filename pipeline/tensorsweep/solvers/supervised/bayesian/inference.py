"""The route from a design to a sparse Tucker posterior, and from that to one tensor."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from tensorsweep.algebra.decompositions import truncate
from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.supervised.bayesian.alternating import refit, sample_exactly
from tensorsweep.solvers.supervised.bayesian.message_passing import (
    Whitened,
    orthogonal_samples,
    pass_messages,
)
from tensorsweep.solvers.supervised.bayesian.posterior import NOISE_FREE, Chain, Posterior
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.whitening import Basis, Covariance

LARGEST_GRAM, MOST_RIDGE_ENTRIES = 3000, 1 << 22
"""Beyond these sizes, decomposing the samples' Gram matrix would cost more than the sampling."""
NEGLIGIBLE_UNCERTAINTY = 0.01
"""Below this share of the explained variance, averaging with another model has little to gain."""
RANK_SHARE, ROW_SHARE = 1 / 3, 1 / 10
"""Components and rows are dropped if that changes the predictions by less than these shares of
their posterior variance. Rows are held to less, since all the unselected ones go at once."""


class Inference:
    """Message passing where the design allows it, and the exact sampler where it does not."""

    def __init__(
        self, design: LeastSquares, rng: np.random.Generator, max_iter: int, sweeps: int
    ) -> None:
        self.design, self.rng, self.max_iter, self.sweeps = design, rng, max_iter, sweeps
        self.covariance = Covariance(design)
        self.white = not self.covariance.modes and self.covariance.whitens()

    def posterior(self, ranks: Sequence[int], start: np.ndarray | None = None) -> Posterior:
        """The posterior at these ranks, from a random tensor or from `start`."""
        design = self.design
        if self.white:
            if posterior := self._pass_messages(Whitened(design, Basis()), ranks, start):
                return posterior
            self.white = False
        if start is None:
            start = self._find_start(ranks)
        if start is None or not start.any():
            # What a flat ridge model expects of ‖B‖², if half of y is noise.
            energy = max(0.5 * np.prod(design.shape) / design.likeliest_ridge[0], 0.1 * design.n)
            chain = Chain.random(self.rng, design.shape, ranks, energy)
        else:
            chain, energy = Chain.near(start, ranks), np.vdot(start, start)
        posterior = sample_exactly(design, chain, energy, self.rng, self.sweeps)
        uncertain = posterior.uncertainty > NEGLIGIBLE_UNCERTAINTY * posterior.explained
        affordable = design.n * min(design.flat.shape) <= MOST_RIDGE_ENTRIES
        if self.covariance.modes and uncertain and affordable:
            return self.averaged_with_ridge(posterior)
        return posterior

    def errors(self, posterior: Posterior) -> np.ndarray:
        """Each sample's squared residual, scaled to stand for its error had it been left out."""
        errors = self.design.squared_errors(posterior.mean)
        return errors * (posterior.error / (errors.mean() or 1.0))

    @cached_property
    def ridge(self) -> tuple[np.ndarray, np.ndarray]:
        """A flat ridge fit, and each sample's squared error when it is left out."""
        from sklearn.linear_model import RidgeCV

        matrix, to_coef = self.design.compact()
        model = RidgeCV([self.design.likeliest_ridge[0]], store_cv_results=True)
        return to_coef(model.fit(matrix, self.design.y).coef_), model.cv_results_.ravel()

    def averaged_with_ridge(self, posterior: Posterior) -> Posterior:
        """`posterior`, with the ridge fit weighted by the probability that it predicts better.

        Real coefficients are only roughly sparse and of low rank. Where the samples cannot tell
        that model from one without structure, an average of the two is safer than either.
        """
        coef, ridge_errors = self.ridge
        gains = self.errors(posterior) - ridge_errors
        weight = ndtr(gains.mean() * np.sqrt(len(gains)) / (gains.std() or np.inf))
        return replace(posterior, mean=(1 - weight) * posterior.mean + weight * coef)

    def _find_start(self, ranks: Sequence[int]) -> np.ndarray | None:
        """A start for the exact sampler, from message passing, which is less easily trapped."""
        design = self.design
        if self.covariance.modes and self.covariance.whitens():
            view = Whitened(design, self.covariance.basis())
        elif design.n <= min(design.flat.shape[1] / 2, LARGEST_GRAM):
            view = orthogonal_samples(design)
        else:
            return None
        found = self._pass_messages(view, ranks, None)
        return view.coef(found.mean) if found and found.determined else None

    def _pass_messages(
        self, view: Whitened, ranks: Sequence[int], start: np.ndarray | None
    ) -> Posterior | None:
        design = self.design
        if start is None:
            start = np.zeros(design.shape)
            chain = Chain.random(self.rng, design.shape, ranks, len(view.y))
        else:
            chain = Chain.near(start, ranks)
        return pass_messages(view, chain, start, self.rng, self.max_iter, self.sweeps)

    def needed_ranks(self, posterior: Posterior, ranks: Sequence[int]) -> tuple[int, ...]:
        """The least ranks that change the predictions by much less than they are uncertain."""
        basis = Basis() if self.white else self.covariance.basis(self.design.likeliest_ridge[0])
        mean, ranks = basis.unfilter(posterior.mean), tuple(ranks)
        for mode in range(len(ranks)):
            while ranks[mode] > 1:
                lower = attainable([*ranks[:mode], ranks[mode] - 1, *ranks[mode + 1 :]])
                dropped = basis.filter(mean - truncate(mean, lower))
                if self._matters(dropped, RANK_SHARE * posterior.uncertainty):
                    break
                ranks = lower
        return ranks

    def needed_rows(self, posterior: Posterior) -> list[np.ndarray]:
        """The selected rows, or all if the others matter to the predictions.

        Correlated rows can stand in for one another, so each may be improbable while together
        they carry much of the prediction.
        """
        rows = posterior.selected()
        if self.covariance.modes:
            others = posterior.mean.copy()
            others[np.ix_(*rows)] = 0
            if self._matters(others, ROW_SHARE * posterior.uncertainty):
                return [np.arange(size) for size in self.design.shape]
        return rows

    def _matters(self, part: np.ndarray, variance: float) -> bool:
        return bool(self.design.forward(part).var() > max(variance, NOISE_FREE))

    def summarise(
        self, posterior: Posterior, rows: Sequence[np.ndarray], ranks: Sequence[int]
    ) -> np.ndarray:
        """The tensor of these ranks, on these rows, that predicts most like the posterior mean."""
        design = self.design
        chain = Chain.near(posterior.mean, ranks, rows)
        if posterior.error < 10 * NOISE_FREE:
            return refit(design, chain, rows, design.y, design.eps)
        if self.white or not posterior.mean.any():
            return chain.tensor()
        # Half of the posterior's own shrinkage, since the target is shrunk already.
        penalty = 0.5 * posterior.uncertainty * design.n / np.vdot(posterior.mean, posterior.mean)
        return refit(design, chain, rows, design.forward(posterior.mean), penalty)
