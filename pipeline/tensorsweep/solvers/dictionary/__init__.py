"""Dictionary learners for samples of any order, sparse coding, and denoising."""

from tensorsweep.solvers.coding.pursuit import omp
from tensorsweep.solvers.denoising.denoise import denoise
from tensorsweep.solvers.denoising.denoiser import Denoiser
from tensorsweep.solvers.dictionary.bcd import BCD
from tensorsweep.solvers.dictionary.dct import DCT
from tensorsweep.solvers.dictionary.ksvd import KSVD
from tensorsweep.solvers.dictionary.osubdil import OSubDil
from tensorsweep.solvers.dictionary.sedil import SeDiL
from tensorsweep.solvers.dictionary.stark import STARK
from tensorsweep.solvers.dictionary.tefdil import TeFDiL

__all__ = [
    "BCD",
    "DCT",
    "KSVD",
    "STARK",
    "Denoiser",
    "OSubDil",
    "SeDiL",
    "TeFDiL",
    "denoise",
    "omp",
]
