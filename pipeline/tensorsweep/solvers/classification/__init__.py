"""Classifiers of tensor samples, as scikit-learn estimators."""

from tensorsweep.solvers.classification.cp_logistic import CPLogistic
from tensorsweep.solvers.classification.cp_svm import CPSVM
from tensorsweep.solvers.classification.flat import FlatLogistic, FlatSVM
from tensorsweep.solvers.classification.from_regressor import RegressionClassifier
from tensorsweep.solvers.classification.tucker_logistic import TuckerLogistic
from tensorsweep.solvers.classification.tucker_svm import TuckerSVM

__all__ = [
    "CPSVM",
    "CPLogistic",
    "FlatLogistic",
    "FlatSVM",
    "RegressionClassifier",
    "TuckerLogistic",
    "TuckerSVM",
]
