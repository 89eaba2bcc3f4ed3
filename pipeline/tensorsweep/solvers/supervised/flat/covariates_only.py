"""The baselines that ignore X, beside which a model shows what its tensors add."""

from dataclasses import dataclass
from typing import Any

from tensorsweep.solvers.supervised.classifier import LogisticClassifier
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.regressor import LinearRegressor


class CovariatesRegressor(LinearRegressor):
    """Least squares on the covariates alone; without any, the mean."""

    def _solve(self, design: LeastSquares) -> Fit:
        return self._no_signal(design)


@dataclass(repr=False, eq=False)
class CovariatesClassifier(LogisticClassifier):
    """Logistic regression on the covariates alone; without any, the classes' shares."""

    class_weight: Any = None

    _softmax, _equalises = True, False

    def check_shape(self, shape: tuple[int, ...]) -> None:
        self._check_class_weight()

    def _solve(self, design: Design) -> Fit:
        return self._no_signal(design)
