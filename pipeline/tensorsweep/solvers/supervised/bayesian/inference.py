"""The route from a design to a sparse Tucker posterior, and from that to one tensor."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tensorsweep.algebra.decompositions import truncate
from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.supervised.bayesian.alternating import refit, sample_exactly
from tensorsweep.solvers.supervised.bayesian.averaging import Rival, averaged, ridge_rival
from tensorsweep.solvers.supervised.bayesian.message_passing import NOISE_FREE, pass_messages
from tensorsweep.solvers.supervised.bayesian.posterior import Chain, Posterior
from tensorsweep.solvers.supervised.bayesian.views import View, orthogonal_samples
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.evidence import flat_ridge
from tensorsweep.solvers.supervised.whitening import Basis, Covariance, looks_independent

_LARGEST_KERNEL = 3000
_MOST_RIVAL_ENTRIES = 1 << 22
_NEGLIGIBLE_DOUBT = 0.01
"""Below this share of the explained variance, averaging with another model has little to gain."""


class Inference:
    """Message passing where the design allows it, and the exact sampler where it does not."""

    def __init__(
        self, design: Design, rng: np.random.Generator, max_iter: int, sweeps: int
    ) -> None:
        self.design, self.rng, self.max_iter, self.sweeps = design, rng, max_iter, sweeps
        self.covariance = Covariance(design)
        self.white = not self.covariance.modes and looks_independent(design.sample)

    @cached_property
    def _alpha(self) -> float:
        return flat_ridge(self.design)[0]

    @cached_property
    def _rival(self) -> Rival:
        return ridge_rival(self.design, self._alpha)

    def posterior(self, ranks: Sequence[int], start: np.ndarray | None = None) -> Posterior:
        """The posterior at these ranks, from a random tensor or from `start`."""
        design = self.design
        if self.white:
            if (posterior := self._pass_messages(View(design, Basis()), ranks, start)) is not None:
                return posterior
            self.white = False
        if start is None:
            start = self._search(ranks)
        if start is None or not start.any():
            # What a flat ridge model expects of ‖B‖², if half of y is noise.
            energy = max(0.5 * np.prod(design.shape) / self._alpha, 0.1 * design.n)
            chain = Chain.random(self.rng, design.shape, ranks, energy)
        else:
            chain, energy = Chain.near(start, ranks), np.vdot(start, start)
        posterior = sample_exactly(design, chain, energy, self.rng, self.sweeps)
        in_doubt = posterior.doubt > _NEGLIGIBLE_DOUBT * posterior.explained
        affordable = design.n * min(design.flat.shape) <= _MOST_RIVAL_ENTRIES
        if self.covariance.modes and in_doubt and affordable:
            return averaged(design, posterior, self._rival)
        return posterior

    def _search(self, ranks: Sequence[int]) -> np.ndarray | None:
        """A start for the exact sampler, from message passing, which is less easily trapped."""
        design, basis = self.design, self.covariance.basis()
        if self.covariance.modes and looks_independent(basis.filter(design.sample)):
            view = View(design, basis)
        elif design.n <= min(design.flat.shape[1] / 2, _LARGEST_KERNEL):
            view = orthogonal_samples(design)
        else:
            return None
        found = self._pass_messages(view, ranks, None)
        return view.coef(found.mean) if found and found.determined else None

    def _pass_messages(
        self, view: View, ranks: Sequence[int], start: np.ndarray | None
    ) -> Posterior | None:
        design = self.design
        if start is None:
            start = np.zeros(design.shape)
            chain = Chain.random(self.rng, design.shape, ranks, len(view.y))
        else:
            chain = Chain.near(start, ranks)
        return pass_messages(view, chain, start, self.rng, self.max_iter, self.sweeps)

    def needed_ranks(self, posterior: Posterior, ranks: Sequence[int]) -> tuple[int, ...]:
        """The least ranks that change the predictions by much less than they are in doubt."""
        basis = Basis() if self.white else self.covariance.basis(self._alpha)
        mean, ranks = basis.unfilter(posterior.mean), tuple(ranks)
        for mode in range(len(ranks)):
            while ranks[mode] > 1:
                lower = attainable([*ranks[:mode], ranks[mode] - 1, *ranks[mode + 1 :]])
                dropped = basis.filter(mean - truncate(mean, lower))
                if self.design.forward(dropped).var() > max(posterior.doubt / 3, NOISE_FREE):
                    break
                ranks = lower
        return ranks

    def needed_rows(self, posterior: Posterior) -> list[np.ndarray]:
        """The selected rows, or all if the others add more than a tenth of the doubt.

        Correlated rows can stand in for one another, so each may be improbable while together
        they carry much of the prediction.
        """
        rows = posterior.selected()
        if self.covariance.modes:
            others = posterior.mean.copy()
            others[np.ix_(*rows)] = 0
            if self.design.forward(others).var() > max(posterior.doubt / 10, NOISE_FREE):
                return [np.arange(size) for size in self.design.shape]
        return rows

    def summarise(
        self, posterior: Posterior, rows: Sequence[np.ndarray], ranks: Sequence[int]
    ) -> np.ndarray:
        """The tensor of these ranks, on these rows, that predicts most like the posterior mean."""
        design = self.design
        chain = Chain.near(posterior.mean, ranks, rows)
        if posterior.error < 10 * NOISE_FREE:
            return refit(design, chain, rows, design.y, design.eps)
        if self.white or not posterior.mean.any():
            return multi_mode_dot(chain.core, chain.factors)
        # Half of the posterior's own shrinkage, since the target is shrunk already.
        penalty = 0.5 * posterior.doubt * design.n / np.vdot(posterior.mean, posterior.mean)
        return refit(design, chain, rows, design.forward(posterior.mean), penalty)
