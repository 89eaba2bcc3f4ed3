"""Classifiers of tensor samples, as scikit-learn estimators."""

from tensorsweep.solvers.supervised.auto.classifier import AutoClassifier
from tensorsweep.solvers.supervised.flat.classifiers import FlatLogistic, FlatSVM
from tensorsweep.solvers.supervised.from_regressor import RegressionClassifier
from tensorsweep.solvers.supervised.glm.classifiers import (
    CPSVM,
    CPLogistic,
    TuckerLogistic,
    TuckerSVM,
)
from tensorsweep.solvers.supervised.glm.tensor_glm import TensorGLMClassifier

__all__ = [
    "CPSVM",
    "AutoClassifier",
    "CPLogistic",
    "FlatLogistic",
    "FlatSVM",
    "RegressionClassifier",
    "TensorGLMClassifier",
    "TuckerLogistic",
    "TuckerSVM",
]
