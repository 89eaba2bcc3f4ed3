"""Classifiers of tensor samples, as scikit-learn estimators."""

from tensorsweep.solvers.supervised.flat.classifiers import FlatLogistic, FlatSVM
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier
from tensorsweep.solvers.supervised.glm.cp_logistic import CPLogistic
from tensorsweep.solvers.supervised.glm.cp_svm import CPSVM
from tensorsweep.solvers.supervised.glm.tucker_logistic import TuckerLogistic
from tensorsweep.solvers.supervised.glm.tucker_svm import TuckerSVM

__all__ = [
    "CPSVM",
    "CPLogistic",
    "FlatLogistic",
    "FlatSVM",
    "RegressionClassifier",
    "TuckerLogistic",
    "TuckerSVM",
]
