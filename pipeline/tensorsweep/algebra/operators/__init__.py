"""Linear maps that measure a stack of frames."""

from tensorsweep.algebra.operators.base import Operator, Subset
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction, OversampledFourier
from tensorsweep.algebra.operators.dense import Dense
from tensorsweep.algebra.operators.ptychography import FourierPtychography
from tensorsweep.algebra.operators.shared import Shared

__all__ = [
    "CodedDiffraction",
    "Dense",
    "FourierPtychography",
    "Operator",
    "OversampledFourier",
    "Shared",
    "Subset",
]
