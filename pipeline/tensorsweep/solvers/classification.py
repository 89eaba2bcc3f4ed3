"""Classifiers of tensor samples, as scikit-learn estimators."""

from tensorsweep.solvers.supervised.flat.classifiers import FlatLogistic, FlatSVM
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier
from tensorsweep.solvers.supervised.glm.classifiers import (
    CPSVM,
    CPLogistic,
    TuckerLogistic,
    TuckerSVM,
)

__all__ = [
    "CPSVM",
    "CPLogistic",
    "FlatLogistic",
    "FlatSVM",
    "RegressionClassifier",
    "TuckerLogistic",
    "TuckerSVM",
]
