"""Partial least squares, on the flattened samples and in its multiway form."""

import warnings
from dataclasses import dataclass, replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.cross_decomposition import PLSRegression

from tensorsweep.algebra.decompositions import khatri_rao
from tensorsweep.errors import InfeasibleError
from tensorsweep.solvers.parameters import count, is_auto
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.regressor import LinearRegressor
from tensorsweep.solvers.supervised.validation import CrossValidation, finds_signal

PATIENCE = 4
"""Early components often describe large variations in X that do not help, so go on past them."""
FIRST_BATCH = 8
"""One fit gives every smaller model too, so the first has this many components."""


@dataclass(repr=False, eq=False)
class PLS(LinearRegressor):
    """scikit-learn's `PLSRegression` on the flattened samples, without scaling each entry.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" adds components until the held-out error stops falling, and gives 0 if none beats
        predicting the mean.
    """

    n_components: int | str = "auto"

    @property
    def _equalises(self) -> bool:
        return is_auto(self.n_components)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if not is_auto(self.n_components) and count("n_components", self.n_components) > prod(
            shape
        ):
            raise InfeasibleError(f"n_components {self.n_components} is above the size of a sample")

    def _features(self, design: LeastSquares) -> tuple[np.ndarray, Any]:
        """A row for each sample, and the map from its weights to the coefficients."""
        return design.compact()

    def _weights(self, rows: np.ndarray, y: np.ndarray, shape: Any, most: int) -> np.ndarray:
        """Column k has the weights of the model with k + 1 components."""
        model = PLSRegression(most, scale=False).fit(rows, y)
        return np.cumsum(model.x_rotations_ * model.y_loadings_[0], axis=1)

    def _solve(self, design: LeastSquares) -> Fit:
        features, to_coef = self._features(design)

        @cache
        def nested(fold: LeastSquares, most: int) -> np.ndarray:
            most = min(most, fold.n - 1, features.shape[1])
            # Once y is fitted exactly, further components are 0/0, and add nothing.
            with warnings.catch_warnings(action="ignore"):
                return self._weights(features[fold.train], fold.y[fold.train], design.shape, most)

        def fit(fold: LeastSquares, size: int, _: None) -> tuple[None, np.ndarray]:
            columns = nested(fold, max(FIRST_BATCH, 1 << (size - 1).bit_length()))
            weights = columns[:, :size][:, -1]
            return None, (fold.y - fold.centre(features @ weights)) ** 2

        size, chosen = 1 if is_auto(self.n_components) else int(self.n_components), {}
        if size >= design.n:
            raise InfeasibleError(f"{size} components need more than {design.n} samples")
        if is_auto(self.n_components):
            folds = self._folds(design)
            search = CrossValidation(folds, fit, floor=design.eps)
            search.grow(range(1, min(design.n - 1, features.shape[1]) + 1), PATIENCE)
            no_signal = search.held_out(fold.y**2 for fold in folds)
            if folds and not finds_signal(search.best.losses, no_signal, penalised=True):
                return replace(self._no_signal(design), chosen={"n_components": 0})
            size, chosen = search.best.size, {"n_components": search.best.size}
        coef = to_coef(nested(design, size)[:, -1])
        return Fit(coef, [float(design.squared_errors(coef).mean())], chosen=chosen)


class NPLS(PLS):
    """TensorLy's `CP_PLSR`: each component's weights have rank one (Bro, J. Chemometrics, 1996).

    It copies X in double precision. `n_components` is as in `PLS`.
    """

    def _features(self, design: LeastSquares) -> tuple[np.ndarray, Any]:
        return design.columns(slice(None)), lambda weights: weights.reshape(design.shape)

    def _weights(self, rows: np.ndarray, y: np.ndarray, shape: Any, most: int) -> np.ndarray:
        from tensorly.regression import CP_PLSR

        shape = [size for size in shape if size > 1]
        if len(shape) < 2:  # Any vector has rank one.
            return super()._weights(rows, y, shape, most)
        model = CP_PLSR(most).fit(rows.reshape(-1, *shape), y)
        weights = khatri_rao(model.X_factors[1:])
        # A component's scores come from X less the earlier components, which this undoes.
        overlaps = weights.T @ weights
        rotations = solve_triangular(overlaps, weights.T, lower=True, unit_diagonal=True).T
        return np.cumsum(rotations @ model.coef_ * model.Y_factors[1][0], axis=1)
