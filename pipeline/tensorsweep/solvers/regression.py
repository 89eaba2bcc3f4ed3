"""Estimators of B in y_i = ⟨X_i, B⟩ + intercept + noise, for tensors X_i of any order."""

from tensorsweep.solvers.supervised.bayesian.sparse_tucker import SparseTucker
from tensorsweep.solvers.supervised.flat.lasso import Lasso
from tensorsweep.solvers.supervised.flat.ridge import Ridge
from tensorsweep.solvers.supervised.flat.svr import SVR
from tensorsweep.solvers.supervised.projected.pgd_cp import PGDCP
from tensorsweep.solvers.supervised.projected.pgd_tucker import PGDTucker
from tensorsweep.solvers.supervised.projected.tpgd import TPGD

__all__ = ["PGDCP", "SVR", "TPGD", "Lasso", "PGDTucker", "Ridge", "SparseTucker"]
