"""The dictionary learners that Bajwa's talk runs or names, with no escapes from local minima."""

from tensorsweep.solvers.published.dictionary.bcd import BCDPublished
from tensorsweep.solvers.published.dictionary.gradtensor import GradTensor
from tensorsweep.solvers.published.dictionary.khosvd import KHOSVD
from tensorsweep.solvers.published.dictionary.kronecker_dl import KroneckerDL
from tensorsweep.solvers.published.dictionary.ksvd import KSVDPublished
from tensorsweep.solvers.published.dictionary.sedil import SeDiLPublished
from tensorsweep.solvers.published.dictionary.stark import STARKPublished
from tensorsweep.solvers.published.dictionary.sukro import SuKro
from tensorsweep.solvers.published.dictionary.tefdil import TeFDiLPublished

__all__ = [
    "KHOSVD",
    "BCDPublished",
    "GradTensor",
    "KSVDPublished",
    "KroneckerDL",
    "STARKPublished",
    "SeDiLPublished",
    "SuKro",
    "TeFDiLPublished",
]
