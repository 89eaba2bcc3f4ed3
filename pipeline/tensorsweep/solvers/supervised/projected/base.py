"""The estimators that iterate B ← H(B + μ Aᵀ(y − AB)). They differ only in the projection H."""

from dataclasses import replace
from typing import Any

import numpy as np

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.evidence import flat_ridge
from tensorsweep.solvers.supervised.projected.descent import (
    Objective,
    Projection,
    accelerated_descent,
    fixed_descent,
)
from tensorsweep.solvers.supervised.regressor import Fit, LinearRegressor
from tensorsweep.solvers.supervised.validation import Search, Sizes
from tensorsweep.solvers.supervised.whitening import Basis, Covariance

_ROUGH_TOL = 0.01


class ProjectedGradient(LinearRegressor):
    """Least squares over a set of structured tensors.

    Parameters
    ----------
    rank : int, list of int or "auto"
        The model's rank. "auto" chooses it by validation on the training data.
    step : "auto" or float
        "auto" derives the step from the design and accelerates it. A number selects the published
        iteration, with that fixed step on the design scaled to entries of variance 1/n.
    alpha : "auto" or float
        A ridge penalty on B, on that same scale. "auto" is zero with a fixed step, or with an
        uncorrelated design and more samples than parameters. Otherwise it is the likeliest penalty
        of a flat ridge model, or zero, whichever has the lower generalised cross-validation error.
    max_iter : int
        The most steps in one descent.
    tol : float
        Stop once the loss falls by less than this fraction a step.
    """

    def __init__(
        self,
        rank: Any = "auto",
        step: float | str = "auto",
        alpha: float | str = "auto",
        max_iter: int = 1000,
        tol: float = 2e-3,
    ) -> None:
        self.rank, self.step, self.alpha, self.max_iter, self.tol = rank, step, alpha, max_iter, tol

    def _sizes(self, shape: tuple[int, ...]) -> Sizes:
        """The checked sizes of the model, with a first guess for each that is "auto"."""
        raise NotImplementedError

    def _choose(self, search: Search, shape: tuple[int, ...]) -> None:
        """Lead the search for the sizes that are "auto"."""
        raise NotImplementedError

    def _projection(self, sizes: Sizes) -> Projection:
        """H, for one descent."""
        raise NotImplementedError

    def _n_parameters(self, sizes: Sizes, shape: tuple[int, ...]) -> int:
        raise NotImplementedError

    def _smaller(self, sizes: Sizes) -> list[Sizes]:
        """Models to fit in turn on the way to `sizes`."""
        return []

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("step", self.step, auto=True)
        positive("alpha", self.alpha, zero=True, auto=True)
        positive("tol", self.tol, zero=True)
        count("max_iter", self.max_iter)
        self._sizes(shape)

    def _solve(self, design: Design) -> Fit:
        penalties = self._penalties(design)
        sizes, start = self._sizes(design.shape), None
        free = [name for name in sizes if is_auto(getattr(self, name))]
        if free:
            search = Search(design, lambda *trial: self._fit(penalties, *trial).coef, sizes)
            self._choose(search, design.shape)
            sizes, start = search.best, search.start
        fit = self._fit(penalties, design, sizes, start)
        fit.chosen |= {name: sizes[name] for name in free}
        return fit

    def _penalties(self, design: Design) -> list[tuple[float, Basis, float]]:
        """Each penalty worth trying, with its basis and the most degrees of freedom it leaves."""
        alpha = 0.0 if is_auto(self.alpha) else float(self.alpha)
        if not is_auto(self.step):
            return [(alpha, Basis(), np.inf)]
        covariance = Covariance(design)
        plain = (alpha, covariance.basis(alpha), np.inf)
        if not (covariance.modes and is_auto(self.alpha)):
            return [plain]
        alpha, freedom = flat_ridge(design)
        return [(alpha, covariance.basis(alpha), freedom), plain]

    def _fit(
        self,
        penalties: list[tuple[float, Basis, float]],
        design: Design,
        sizes: Sizes,
        start: np.ndarray | None,
    ) -> Fit:
        """The fit at fixed sizes, under the penalty with the least estimated test error."""
        size = self._n_parameters(sizes, design.shape)
        if size >= design.n and len(penalties) == 1 and is_auto(self.alpha) and is_auto(self.step):
            # Unpenalised, the model would interpolate the samples in one of countless ways.
            penalties = [(flat_ridge(design)[0], Basis(), size)]
        elif len(penalties) == 1:
            return self._descend(Objective(design, *penalties[0][:2]), sizes, start)
        fits: list[tuple[float, Fit]] = []
        for alpha, basis, most in penalties:
            spare = 1 - min(size, most) / design.n
            if spare > 0.25 or not fits:
                fit = self._descend(Objective(design, alpha, basis), sizes, start)
                fit.chosen["alpha"], start = alpha, fit.coef
                residual = (design.y - design.forward(fit.coef))[design.train]
                # Unpenalised, a model that picks its own subspace spends about twice its size.
                inflation = max(spare, 0.25) ** (-2 if alpha else -4)
                fits.append((residual @ residual * inflation, fit))
        return min(fits, key=lambda scored: scored[0])[1]

    def _descend(self, objective: Objective, sizes: Sizes, start: np.ndarray | None) -> Fit:
        project, design = self._projection(sizes), objective.design
        if not is_auto(self.step):
            return fixed_descent(objective, project, float(self.step), self.max_iter, self.tol)
        losses: list[float] = []
        if start is None and 1 < design.n / self._n_parameters(sizes, design.shape) < 4:
            # With few samples, the full model would fit noise before it found the weak components.
            for smaller in self._smaller(sizes):
                rough = accelerated_descent(
                    objective, self._projection(smaller), start, self.max_iter, _ROUGH_TOL
                )
                start, losses = rough.coef, losses + rough.losses
        fit = accelerated_descent(objective, project, start, self.max_iter, self.tol)
        return replace(fit, losses=losses + fit.losses)
