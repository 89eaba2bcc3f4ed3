"""Estimators of B in y_i = ⟨X_i, B⟩ + intercept + noise, for tensors X_i of any order."""

from tensorsweep.solvers.regression.lasso import Lasso
from tensorsweep.solvers.regression.pgd_cp import PGDCP
from tensorsweep.solvers.regression.pgd_tucker import PGDTucker
from tensorsweep.solvers.regression.ridge import Ridge
from tensorsweep.solvers.regression.sparse_tucker import SparseTucker
from tensorsweep.solvers.regression.svr import SVR
from tensorsweep.solvers.regression.tpgd import TPGD

__all__ = ["PGDCP", "SVR", "TPGD", "Lasso", "PGDTucker", "Ridge", "SparseTucker"]
