"""TSPR and the matrix solvers of low-rank phase retrieval, as published."""

from tensorsweep.solvers.published.phase_retrieval.altgdmin import AltGDMinPublished
from tensorsweep.solvers.published.phase_retrieval.altmin_lowrap import AltMinLowRaPPublished
from tensorsweep.solvers.published.phase_retrieval.altmin_trunc import AltMinTruncPublished
from tensorsweep.solvers.published.phase_retrieval.tspr import TSPRPublished

__all__ = ["AltGDMinPublished", "AltMinLowRaPPublished", "AltMinTruncPublished", "TSPRPublished"]
