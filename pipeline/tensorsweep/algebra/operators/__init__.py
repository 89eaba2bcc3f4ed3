"""Linear maps that measure a stack of frames."""

from tensorsweep.algebra.operators.base import Operator, Subset
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction
from tensorsweep.algebra.operators.dense import Dense

__all__ = ["CodedDiffraction", "Dense", "Operator", "Subset"]
