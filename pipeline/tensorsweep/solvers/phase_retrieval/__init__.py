"""Recover a stack of frames from the amplitudes of linear measurements."""

from tensorsweep.solvers.phase_retrieval.altgdmin import AltGDMin
from tensorsweep.solvers.phase_retrieval.altmin_lowrap import AltMinLowRaP
from tensorsweep.solvers.phase_retrieval.altmin_trunc import AltMinTrunc
from tensorsweep.solvers.phase_retrieval.rwf import RWF
from tensorsweep.solvers.phase_retrieval.tspr import TSPR
from tensorsweep.solvers.phase_retrieval.twf import TWF

__all__ = ["RWF", "TSPR", "TWF", "AltGDMin", "AltMinLowRaP", "AltMinTrunc"]
