"""TPGD and its two baselines, as Ahmed, Raja and Bajwa ran them."""

from tensorsweep.solvers.published.regression.pgd_cp import PGDCPPublished
from tensorsweep.solvers.published.regression.pgd_tucker import PGDTuckerPublished
from tensorsweep.solvers.published.regression.tpgd import TPGDPublished

__all__ = ["PGDCPPublished", "PGDTuckerPublished", "TPGDPublished"]
