"""Tensor regression: y_i = ⟨X_i, B⟩ + noise, with B of low rank and perhaps sparse."""

from tensorsweep.problems.spec import Problem
from tensorsweep.problems.supervised.sources import REGRESSION_SOURCES
from tensorsweep.results.meta import Metric

_HERE = "tensorsweep.problems.regression"
_PUBLISHED = "tensorsweep.solvers.published.regression"
_SOLVERS = "tensorsweep.solvers.supervised"

PROBLEM = Problem(
    protocol="tensorsweep.problems.supervised.protocol:Supervised",
    scorer=f"{_HERE}.scoring:score",
    sources={"synthetic": f"{_HERE}.synthetic:Synthetic", **REGRESSION_SOURCES},
    solvers={
        "sparse_tucker": f"{_SOLVERS}.bayesian.sparse_tucker:SparseTucker",
        "tpgd": f"{_SOLVERS}.projected.tpgd:TPGD",
        "pgd_tucker": f"{_SOLVERS}.projected.pgd_tucker:PGDTucker",
        "pgd_cp": f"{_SOLVERS}.projected.pgd_cp:PGDCP",
        "tpgd_published": f"{_PUBLISHED}.tpgd:TPGDPublished",
        "pgd_tucker_published": f"{_PUBLISHED}.pgd_tucker:PGDTuckerPublished",
        "pgd_cp_published": f"{_PUBLISHED}.pgd_cp:PGDCPPublished",
        "lasso": f"{_SOLVERS}.flat.lasso:Lasso",
        "ridge": f"{_SOLVERS}.flat.ridge:Ridge",
        "svr": f"{_SOLVERS}.flat.svr:SVR",
    },
    metrics={
        "rel_error": Metric(label=r"Relative error $\|\hat B - B\| / \|B\|$", log=True),
        "test_r2": Metric(label="Test $R^2$", better="higher", bounds=(None, 1)),
        "test_rmse": Metric(label="Test RMSE", log=True),
    },
    labels={
        "n_samples": "Samples $n$",
        "noise": r"Noise deviation $\sigma$",
        "true_rank": "True rank",
        "true_sparsity": "Non-zeros per factor column",
        "rank": "Fitted rank",
        "sparsity": "Non-zeros per component",
        "correlation": "Correlation of neighbours",
    },
    pictures="tensorsweep.problems.supervised.pictures:pictures",
    complexity=f"{_HERE}.complexity:complexity",
)
