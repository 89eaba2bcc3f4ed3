"""Estimators of B in y_i = ⟨X_i, B⟩ + intercept + noise, for tensors X_i of any order."""

from tensorsweep.solvers.supervised.auto.regressor import AutoRegressor
from tensorsweep.solvers.supervised.bayesian.sparse_tucker import SparseTucker
from tensorsweep.solvers.supervised.flat.lasso import Lasso
from tensorsweep.solvers.supervised.flat.pls import NPLS, PLS
from tensorsweep.solvers.supervised.flat.ridge import Ridge
from tensorsweep.solvers.supervised.flat.svr import SVR
from tensorsweep.solvers.supervised.glm.tensor_glm import TensorGLM
from tensorsweep.solvers.supervised.kronecker.ridge import KroneckerRidge
from tensorsweep.solvers.supervised.projected.pgd_cp import PGDCP
from tensorsweep.solvers.supervised.projected.pgd_tucker import PGDTucker
from tensorsweep.solvers.supervised.projected.tpgd import TPGD

__all__ = [
    "NPLS",
    "PGDCP",
    "PLS",
    "SVR",
    "TPGD",
    "AutoRegressor",
    "KroneckerRidge",
    "Lasso",
    "PGDTucker",
    "Ridge",
    "SparseTucker",
    "TensorGLM",
]
