"""What regressors and classifiers of tensors share: checks of their input, and the steps of `fit`.

A C-ordered float32 or float64 design is never copied. Any other is converted once.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from tensorsweep.errors import DivergedError, InputError
from tensorsweep.solvers.supervised.covariates import coded, learn_covariates
from tensorsweep.solvers.supervised.units import equalising_gains

_DESIGN: dict[str, Any] = {
    "allow_nd": True,
    "order": "C",
    "dtype": (np.float64, np.float32),
    "ensure_all_finite": False,
}


@dataclass
class Fit:
    """A linear model in a `Design`'s units. With several outputs, those are the leading axis."""

    coef: np.ndarray
    trace: list[float]
    """The training objective after each iteration, as a mean over the samples."""
    trouble: str | None = None
    """Why the fit did not converge, and what to do about it."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """The parameters that the estimator chose for itself."""
    intercept: Any = 0.0
    """The prediction at the mean sample."""
    n_iter: int | None = None
    """The number of iterations, where `trace` does not have them all."""
    covariate_coef: Any = 0.0
    """The weights of the design's covariates, beside scores from which they have been removed."""
    variance: Any = None
    """The expected square of each entry's error, where the estimator can tell."""
    held_out: np.ndarray | None = None
    """Each sample's residual, had it been left out of the fit; NaN where that is not known."""
    leverage: float = 0.0
    """The share of those residuals' variance that is uncertainty about the coefficients."""


class TensorEstimator(BaseEstimator):
    """An estimator of a design of shape (samples, *shape). A table is a design of order one."""

    shape_: tuple[int, ...]

    def check_shape(self, shape: tuple[int, ...]) -> None:
        """Check every parameter against one sample's shape, without data."""

    def _training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Checked (X, y), with y one-dimensional. Sets `shape_` and calls `check_shape`."""
        X, y = validate_data(self, X, y, y_numeric=not is_classifier(self), **_DESIGN)
        if X.size == 0:
            raise InputError(f"X has shape {X.shape}; every mode needs at least one entry")
        self.shape_ = X.shape[1:]
        self.check_shape(self.shape_)
        return X, y

    def _new_data(self, X: Any) -> np.ndarray:
        """Checked samples of the fitted shape, flattened to (samples, entries)."""
        check_is_fitted(self, "shape_")
        X = validate_data(self, X, reset=False, **_DESIGN)
        if X.shape[1:] != self.shape_:
            raise InputError(
                f"X has samples of shape {X.shape[1:]}, but the fit was to {self.shape_}; "
                "samples come first"
            )
        check_finite(X)
        return X.reshape(len(X), -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class LinearModel(TensorEstimator):
    """An estimator of the scores ⟨X_i, coef_⟩ + intercept_.

    With covariates, the scores gain ⟨z_i, covariate_coef_⟩, where z_i holds the coded columns
    `covariate_names_`. After `fit` it also has `n_iter_`, `converged_`, `trace_` (the training
    objective after each iteration) and `chosen_` (the parameters that it chose for itself).
    """

    @property
    def _equalises(self) -> bool:
        """Whether rows in different units may be rescaled, which a given penalty rules out."""
        return False

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> Any:
        """The `Design` that `_solve` works on, given a basis of the covariates."""
        raise NotImplementedError

    def _solve(self, design: Any) -> Fit:
        raise NotImplementedError

    def _no_signal(self, design: Any) -> Fit:
        """The best fit that ignores X. It sets any attributes that `_solve` would."""
        raise NotImplementedError

    def _covariate_weights(self, design: Any, fit: Fit, y: np.ndarray, basis: np.ndarray) -> Any:
        """The weights of the covariates' basis, beside scores from which it has been removed."""
        return design.y_scale * fit.covariate_coef

    def _keep_uncertainty(self, design: Any, fit: Fit, X: np.ndarray, basis: np.ndarray) -> None:
        """Set whatever intervals need."""

    def fit(self, X: Any, y: Any, groups: Any = None, covariates: Any = None) -> Self:
        """Fit to X of shape (samples, *shape) and y of shape (samples,).

        Samples with the same entry in `groups` stay together in any inner validation. `covariates`
        is an array, a data frame or a mapping of columns, in which text is categorical.
        """
        X, y = self._training_data(X, y)
        if groups is not None and np.shape(groups) != y.shape:
            raise InputError(f"groups has shape {np.shape(groups)}, but there are {len(y)} samples")
        self.covariates_, basis = learn_covariates(covariates, len(y))
        design = self._design(X, y, None if groups is None else np.asarray(groups), basis)
        design.is_copy = not np.may_share_memory(design.X, X)
        varies = design.scale and design.y_scale
        if varies and self._equalises and (gains := equalising_gains(design)) is not None:
            design = design.rescaled(gains)
        fit = self._solve(design) if varies else self._no_signal(design)

        outputs = np.shape(fit.intercept)
        coef = fit.coef.reshape(*outputs, -1) * (design.y_scale / (design.scale or 1.0))
        self.intercept_ = design.y_mean + design.y_scale * fit.intercept - coef @ design.mean
        coef *= np.ravel(design.gains)
        self.coef_ = coef.reshape(*outputs, *self.shape_)
        self.covariate_coef_, self.covariate_names_ = np.zeros((*outputs, 0)), []
        if self.covariates_ is not None:
            shared = np.einsum("ij,...j->...i", X.reshape(len(X), -1), coef) @ basis
            weights = self._covariate_weights(design, fit, y, basis) - shared
            self.covariate_coef_ = weights @ self.covariates_.whitener.T
            self.covariate_names_ = self.covariates_.names
            self.intercept_ = self.intercept_ - self.covariate_coef_ @ self.covariates_.mean
        if not np.isfinite(self.intercept_).all():
            raise DivergedError(f"{type(self).__name__} left the finite numbers")
        self._keep_uncertainty(design, fit, X, basis)
        self.trace_, self.chosen_ = np.array(fit.trace) * design.y_scale**2, fit.chosen
        if np.ndim(design.gains):
            self.chosen_["units"] = "equalised"
        self.n_iter_, self.converged_ = fit.n_iter or len(fit.trace), fit.trouble is None
        if fit.trouble:
            message = f"{type(self).__name__} did not converge: {fit.trouble}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _offsets(self, covariates: Any, n: int) -> Any:
        """The part of n samples' scores that does not come from X."""
        return self.intercept_ + coded(self.covariates_, covariates, n) @ self.covariate_coef_.T


def fit_with_groups(
    estimator: Any, X: np.ndarray, y: np.ndarray, groups: Any, covariates: Any = None
) -> None:
    """Fit, and pass `groups` on if the estimator can use them in its own validation."""
    options = {} if covariates is None else {"covariates": covariates}
    if groups is not None and has_fit_parameter(estimator, "groups"):
        options["groups"] = groups
    estimator.fit(X, y, **options)


def with_covariates(method: Callable[..., Any], X: np.ndarray, covariates: Any) -> Any:
    """`method(X)`, with the covariates if there are any and it can take them."""
    if covariates is not None:
        parameters = signature(method).parameters.values()
        if any(p.name == "covariates" or p.kind is p.VAR_KEYWORD for p in parameters):
            return method(X, covariates=covariates)
    return method(X)


def generator(random_state: Any) -> np.random.Generator:
    """The random stream of a `random_state` parameter, in any form that scikit-learn allows."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def check_finite(X: np.ndarray) -> None:
    """Any NaN or infinity shows in a row's sum, which BLAS finds at the speed of memory."""
    flat = X.reshape(len(X), -1)
    with np.errstate(all="ignore"):
        sums = flat @ np.ones(flat.shape[1], flat.dtype)
    if not np.isfinite(sums).all():
        assert_all_finite(flat, input_name="X")
