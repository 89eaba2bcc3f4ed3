"""The CP classifiers of Kwon's thesis, as published."""

from tensorsweep.solvers.published.classification.cp_logistic import CPLogisticPublished
from tensorsweep.solvers.published.classification.cp_svm import CPSVMPublished

__all__ = ["CPLogisticPublished", "CPSVMPublished"]
