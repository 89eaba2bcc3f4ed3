"""Recover a stack of frames from the amplitudes of linear measurements."""

from tensorsweep.solvers.phase_retrieval.framewise.altminphase import AltMinPhase
from tensorsweep.solvers.phase_retrieval.framewise.gs import GerchbergSaxton
from tensorsweep.solvers.phase_retrieval.framewise.hio import HIO
from tensorsweep.solvers.phase_retrieval.framewise.phaselift import PhaseLift
from tensorsweep.solvers.phase_retrieval.framewise.rwf import RWF
from tensorsweep.solvers.phase_retrieval.framewise.twf import TWF
from tensorsweep.solvers.phase_retrieval.framewise.wf import WF
from tensorsweep.solvers.phase_retrieval.matrix.altgdmin import AltGDMin
from tensorsweep.solvers.phase_retrieval.matrix.altmin_lowrap import AltMinLowRaP
from tensorsweep.solvers.phase_retrieval.matrix.altmin_trunc import AltMinTrunc
from tensorsweep.solvers.phase_retrieval.tucker.tspr import TSPR

__all__ = [
    "HIO",
    "RWF",
    "TSPR",
    "TWF",
    "WF",
    "AltGDMin",
    "AltMinLowRaP",
    "AltMinPhase",
    "AltMinTrunc",
    "GerchbergSaxton",
    "PhaseLift",
]
