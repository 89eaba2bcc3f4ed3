"""What regressors and classifiers of tensors share: checks of their input.

A C-ordered float32 or float64 design is never copied. Any other is converted once.
"""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from tensorsweep.errors import InputError

_DESIGN: dict[str, Any] = {
    "allow_nd": True,
    "order": "C",
    "dtype": (np.float64, np.float32),
    "ensure_all_finite": False,
}


class TensorEstimator(BaseEstimator):
    """An estimator of a design of shape (samples, *shape). A table is a design of order one."""

    shape_: tuple[int, ...]

    def check_shape(self, shape: tuple[int, ...]) -> None:
        """Check every parameter against one sample's shape, without data."""

    def _training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Checked (X, y), with y one-dimensional. Sets `shape_` and calls `check_shape`."""
        classifier = is_classifier(self)
        X, y = validate_data(self, X, y, y_numeric=not classifier, **_DESIGN)
        if classifier:
            check_classification_targets(y)
        else:
            y = y.astype(np.float64, copy=False)
        if X.size == 0:
            raise InputError(f"X has shape {X.shape}; every mode needs at least one entry")
        _check_finite(X)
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
        _check_finite(X)
        return X.reshape(len(X), -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def fit_with_groups(estimator: Any, X: np.ndarray, y: np.ndarray, groups: Any) -> None:
    """Fit, and pass `groups` on if the estimator can use them in its own validation."""
    if groups is not None and has_fit_parameter(estimator, "groups"):
        estimator.fit(X, y, groups=groups)
    else:
        estimator.fit(X, y)


def _check_finite(X: np.ndarray) -> None:
    """Any NaN or infinity shows in a row's sum, which BLAS finds at the speed of memory."""
    flat = X.reshape(len(X), -1)
    with np.errstate(all="ignore"):
        sums = flat @ np.ones(flat.shape[1], flat.dtype)
    if not np.isfinite(sums).all():
        assert_all_finite(flat, input_name="X")
