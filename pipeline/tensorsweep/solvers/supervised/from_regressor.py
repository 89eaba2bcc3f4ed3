"""Any regressor as a classifier, as in the ADHD study of Bajwa's talk."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from tensorsweep.errors import InputError
from tensorsweep.solvers.supervised.adjusted import taking_covariates
from tensorsweep.solvers.supervised.classifier import OneAgainstRest
from tensorsweep.solvers.supervised.estimator import check_finite, fit_with_groups, with_covariates


class RegressionClassifier(OneAgainstRest):
    """Regress on labels of ±1 and predict by the sign, or by the largest of one model a class.

    Parameters
    ----------
    regressor : any object with `fit(X, y)` and `predict(X)`. Copies of it are fitted.
    balanced : if true, scores are measured from the mean training label instead of from zero.
        A rare class is then predicted as readily as a common one.
    """

    def __init__(self, regressor: Any = None, *, balanced: bool = False) -> None:
        self.regressor, self.balanced = regressor, balanced

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if not (hasattr(self.regressor, "fit") and hasattr(self.regressor, "predict")):
            raise InputError(f"regressor must have fit and predict, which {self.regressor!r} lacks")
        if hasattr(self.regressor, "check_shape"):
            self.regressor.check_shape(shape)

    def fit(self, X: Any, y: Any, groups: Any = None, covariates: Any = None) -> Self:
        """Fit to X of shape (samples, *shape) and labels y of any type."""
        X, y = self._training_data(X, y)
        check_finite(X)
        signs = self._signs(self._encode(y))
        self.thresholds_ = signs.mean(axis=1) * bool(self.balanced)
        copies = (clone(self.regressor, safe=False) for _ in signs)
        self.regressors_ = [taking_covariates(copy, covariates) for copy in copies]
        for regressor, targets in zip(self.regressors_, signs, strict=True):
            fit_with_groups(regressor, X, targets, groups, covariates)
        self._adopt_results()
        return self

    def _scores(self, flat: np.ndarray, covariates: Any) -> np.ndarray:
        X = flat.reshape(len(flat), *self.shape_)
        predictions = [
            np.ravel(with_covariates(r.predict, X, covariates)) for r in self.regressors_
        ]
        if len(predictions[0]) != len(X):
            name = type(self.regressor).__name__
            raise InputError(
                f"{name}.predict gave {len(predictions[0])} values for {len(X)} samples"
            )
        return np.column_stack(predictions) - self.thresholds_

    def _adopt_results(self) -> None:
        """Show as our own whatever the regressors report of their fits."""
        combine: dict[str, Any] = {"coef_": np.array, "n_iter_": max, "converged_": all}
        for name in ("coef_", "n_iter_", "converged_", "trace_", "chosen_"):
            self.__dict__.pop(name, None)
            values = [getattr(regressor, name, None) for regressor in self.regressors_]
            if any(value is None for value in values):
                continue
            if len(values) == 1:
                setattr(self, name, values[0])
            elif name in combine:
                setattr(self, name, combine[name](values))
