"""What the projected gradient solvers share: their parameters, penalty and search for sizes."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.search import Search, growing_ranks, lower_ranks
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.projected.descent import Objective
from tensorsweep.solvers.supervised.regressor import LinearRegressor
from tensorsweep.solvers.supervised.validation import CrossValidation, finds_signal
from tensorsweep.solvers.supervised.whitening import Covariance

FEW_SAMPLES = 4
"""With fewer samples for each parameter, the full model fits noise before its weak components."""
LEAST_SPARE = 0.25
"""Generalised cross-validation fails unless this share of the samples exceeds the parameters."""
EXACT = 100
"""A held-out residual within this many rounding errors counts as zero."""


class Size(NamedTuple):
    rank: Any
    sparsity: Any = None


class ProjectedGradient(LinearRegressor):
    """Least squares over a set of structured tensors, by B ← H(B + μ Aᵀ(y − AB)).

    Parameters
    ----------
    rank : int, list of int or "auto"
        The model's rank. "auto" chooses it by validation on the training data, and gives rank 0
        if no rank beats predicting the mean.
    alpha : "auto" or float
        A ridge penalty on B, for the design scaled to entries of variance 1/n. "auto" is zero with
        an uncorrelated design and more samples than parameters. Otherwise it is the likeliest
        penalty of a flat ridge model, or zero, whichever has the lower generalised
        cross-validation error.
    max_iter : int
        The most steps in one descent.
    tol : float
        Stop once the loss falls by less than this fraction a step.
    """

    rank: Any
    alpha: float | str
    max_iter: int
    tol: float

    def _size(self, shape: tuple[int, ...]) -> Size:
        """The checked size of the model, with a first guess for each part that is "auto"."""
        raise NotImplementedError

    def _n_parameters(self, size: Size, shape: tuple[int, ...]) -> int:
        raise NotImplementedError

    def _fit(self, objective: Objective, size: Size, start: np.ndarray | None) -> Fit:
        raise NotImplementedError

    def _choose_size(self, search: Search[Size, Any], shape: tuple[int, ...]) -> None:
        """Raise a Tucker rank in every mode, then give back what each mode does not need."""
        best = search.best.size
        search.grow(best._replace(rank=r) for r in growing_ranks(shape) if sum(r) > sum(best.rank))
        search.shrink(lambda size: [size._replace(rank=r) for r in lower_ranks(size.rank)])

    @property
    def _equalises(self) -> bool:
        return is_auto(self.alpha)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("alpha", self.alpha, zero=True, auto=True)
        positive("tol", self.tol, zero=True)
        count("max_iter", self.max_iter)
        self._size(shape)

    def _solve(self, design: LeastSquares) -> Fit:
        covariance = Covariance(design)
        basis, correlated = cache(covariance.basis), bool(covariance.modes)
        # A size's first fit settles its penalty, so that the model validated is the one refitted.
        settled: dict[Size, list[float]] = {}

        def fit(fold: LeastSquares, size: Size, start: np.ndarray | None) -> tuple[Fit, np.ndarray]:
            """The fit under the penalty of least estimated test error, and its squared errors."""
            fits = []
            for alpha in settled.get(size) or self._penalties(design, fold, size, correlated):
                found = self._fit(Objective(fold, alpha, basis(alpha)), size, start)
                found.chosen["alpha"], start = alpha, found.coef
                fits.append((found, fold.squared_errors(found.coef)))
            if len(fits) > 1:
                fits.sort(key=lambda pair: self._generalised_error(design, fold, size, *pair))
            settled[size] = [fits[0][0].chosen["alpha"]]
            return fits[0]

        size, start = self._size(design.shape), None
        free = [name for name in Size._fields if is_auto(getattr(self, name, None))]
        if free and (folds := self._folds(design)):
            search = CrossValidation(
                folds,
                lambda fold, size, best: fit(fold, size, best and best.coef),
                floor=(EXACT * design.eps) ** 2,
                tol=self.tol,
            )
            search.grow([size])
            self._choose_size(search, design.shape)
            size, first = search.best.size, search.best.model[0]
            no_signal = search.held_out(fold.y**2 for fold in folds)
            if not finds_signal(search.best.losses, no_signal, first.chosen["alpha"] > 0):
                zero = (0,) * len(design.shape) if isinstance(size.rank, tuple) else 0
                return replace(self._no_signal(design), chosen=dict.fromkeys(free, zero))
            start = first.coef
        final = fit(design, size, start)[0]
        if not (is_auto(self.alpha) and (correlated or final.chosen["alpha"])):
            del final.chosen["alpha"]
        final.chosen |= {name: getattr(size, name) for name in free}
        return final

    def _penalties(
        self, design: LeastSquares, fold: LeastSquares, size: Size, correlated: bool
    ) -> list[float]:
        """Each α worth trying. Without one, a model as large as the data would interpolate it."""
        if not is_auto(self.alpha):
            return [float(self.alpha)]
        spare = 1 - self._n_parameters(size, design.shape) / fold.n
        if spare > 0 and not correlated:
            return [0.0]
        ridge = design.likeliest_ridge[0]
        return [ridge, 0.0] if spare > LEAST_SPARE else [ridge]

    def _generalised_error(
        self, design: LeastSquares, fold: LeastSquares, size: Size, fit: Fit, errors: np.ndarray
    ) -> float:
        """Generalised cross-validation: the training error over (1 − degrees of freedom / n)².

        An unpenalised model also picks its subspace from the noise, which costs about as much
        again, so it pays that factor twice.
        """
        freedom, power = float(self._n_parameters(size, design.shape)), 4
        if fit.chosen["alpha"]:
            freedom, power = min(freedom, design.likeliest_ridge[1]), 2
        return errors[fold.train].mean() / max(1 - freedom / fold.n, LEAST_SPARE) ** power

    def _stages(self, objective: Objective, size: Size, start: np.ndarray | None) -> list[int]:
        """Caps on the rank to fit in turn: 1, 2, 4, … if samples are few, and last the rank."""
        design, top = objective.design, int(np.max(size.rank))
        few = 1 < design.n / self._n_parameters(size, design.shape) < FEW_SAMPLES
        count = (top - 1).bit_length() if few and start is None else 0
        return [*(1 << power for power in range(count)), top]
