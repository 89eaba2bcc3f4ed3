"""The operator of coded diffraction patterns."""

from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction

__all__ = ["CodedDiffraction"]
