"""The route from a design to a sparse Tucker posterior, and from that to one tensor."""

from collections.abc import Sequence

import numpy as np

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

LARGEST_GRAM = 3000
"""Beyond this many samples, decomposing their Gram matrix would cost more than the sampling."""
RANK_SHARE = 1 / 3
"""A component is dropped if it adds less than this share of the predictions' posterior variance."""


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
        return sample_exactly(design, chain, energy, self.rng, self.sweeps)

    def errors(self, posterior: Posterior) -> np.ndarray:
        """Each sample's squared residual, scaled to stand for its error had it been left out."""
        errors = self.design.squared_errors(posterior.mean)
        return errors * (posterior.error / (errors.mean() or 1.0))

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
        negligible = max(RANK_SHARE * posterior.uncertainty, NOISE_FREE)
        for mode in range(len(ranks)):
            while ranks[mode] > 1:
                lower = attainable([*ranks[:mode], ranks[mode] - 1, *ranks[mode + 1 :]])
                dropped = basis.filter(mean - truncate(mean, lower))
                if self.design.forward(dropped).var() > negligible:
                    break
                ranks = lower
        return ranks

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
