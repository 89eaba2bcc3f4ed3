"""Tensor regression: y_i = ⟨X_i, B⟩ + noise, with B of low rank and perhaps sparse."""

from tensorsweep.problems.spec import Problem
from tensorsweep.problems.supervised.sources import REGRESSION_SOURCES
from tensorsweep.results.meta import Metric

_HERE = "tensorsweep.problems.regression"
_PUBLISHED = "tensorsweep.solvers.published.regression"
_SOLVERS = "tensorsweep.solvers.supervised"
SUPPORT_METRICS = {
    "support_auc": Metric(label="AUC for the true support", better="higher", bounds=(0, 1)),
    "support_precision": Metric(label="Precision of the support", better=None, bounds=(0, 1)),
    "support_recall": Metric(label="Recall of the support", better=None, bounds=(0, 1)),
}

PROBLEM = Problem(
    protocol="tensorsweep.problems.supervised.protocol:Supervised",
    scorer=f"{_HERE}.scoring:score",
    sources={
        "synthetic": f"{_HERE}.synthetic:Synthetic",
        "binary_factors": f"{_HERE}.synthetic:BinaryFactors",
        **REGRESSION_SOURCES,
    },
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
        "auto": f"{_SOLVERS}.auto.regressor:AutoRegressor",
        "kronecker_ridge": f"{_SOLVERS}.kronecker.ridge:KroneckerRidge",
        "tensor_glm": f"{_SOLVERS}.glm.tensor_glm:TensorGLM",
        "pls": f"{_SOLVERS}.flat.pls:PLS",
        "npls": f"{_SOLVERS}.flat.pls:NPLS",
        "covariates_only": f"{_SOLVERS}.flat.covariates_only:CovariatesRegressor",
    },
    baselines={"covariates": "covariates_only"},
    metrics={
        "rel_error": Metric(label=r"Relative error $\|\hat B - B\| / \|B\|$", log=True),
        "test_r2": Metric(label="Test $R^2$", better="higher", bounds=(None, 1)),
        "test_rmse": Metric(label="Test RMSE", log=True),
        **SUPPORT_METRICS,
        "test_coverage": Metric(label="Responses inside 95% intervals", better=None, bounds=(0, 1)),
        "coef_coverage": Metric(label="Non-zeros inside 95% intervals", better=None, bounds=(0, 1)),
    },
    labels={
        "n_samples": "Samples $n$",
        "noise": r"Noise deviation $\sigma$",
        "true_rank": "True rank",
        "true_sparsity": "Non-zeros per factor column",
        "true_density": "Share of non-zeros",
        "rank": "Fitted rank",
        "sparsity": "Non-zeros per component",
        "correlation": "Correlation of neighbours",
    },
    pictures="tensorsweep.problems.supervised.pictures:pictures",
    complexity=f"{_HERE}.complexity:complexity",
)
