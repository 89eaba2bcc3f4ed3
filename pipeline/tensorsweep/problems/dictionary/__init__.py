"""Dictionary learning: find the atoms that samples are sparse combinations of."""

from tensorsweep.problems.spec import Problem
from tensorsweep.results.meta import Metric

_HERE = "tensorsweep.problems.dictionary"
_PUBLISHED = "tensorsweep.solvers.published.dictionary"
_SOLVERS = "tensorsweep.solvers.dictionary"

PROBLEM = Problem(
    protocol=f"{_HERE}.protocol:DictionaryLearning",
    scorer=f"{_HERE}.scoring:score",
    sources={"synthetic": f"{_HERE}.synthetic:Synthetic"},
    solvers={
        "ksvd": f"{_SOLVERS}.ksvd:KSVD",
        "sedil": f"{_SOLVERS}.sedil:SeDiL",
        "bcd": f"{_SOLVERS}.bcd:BCD",
        "stark": f"{_SOLVERS}.stark:STARK",
        "tefdil": f"{_SOLVERS}.tefdil:TeFDiL",
        "osubdil": f"{_SOLVERS}.osubdil:OSubDil",
        "ksvd_published": f"{_PUBLISHED}.ksvd:KSVDPublished",
        "sedil_published": f"{_PUBLISHED}.sedil:SeDiLPublished",
        "bcd_published": f"{_PUBLISHED}.bcd:BCDPublished",
        "stark_published": f"{_PUBLISHED}.stark:STARKPublished",
        "tefdil_published": f"{_PUBLISHED}.tefdil:TeFDiLPublished",
        "gradtensor": f"{_PUBLISHED}.gradtensor:GradTensor",
        "khosvd": f"{_PUBLISHED}.khosvd:KHOSVD",
        "sukro": f"{_PUBLISHED}.sukro:SuKro",
        "kronecker_dl": f"{_PUBLISHED}.kronecker_dl:KroneckerDL",
    },
    metrics={
        "rel_error": Metric(label=r"Relative error $\|\hat D - D\| / \|D\|$", log=True),
        "atoms_recovered": Metric(label="Share of atoms recovered", better="higher"),
        "test_rmse": Metric(label="Test RMSE", log=True, baseline="true_rmse"),
        "true_rmse": Metric(label="Test RMSE of the true atoms", better=None, log=True),
        "n_parameters": Metric(label="Learned parameters", better=None, log=True),
    },
    labels={
        "n_samples": "Samples $n$",
        "noise": r"Noise deviation $\sigma$",
        "true_rank": "True separation rank",
        "true_sparsity": "Atoms in a sample $s$",
        "rank": "Separation rank $R$",
        "sparsity": "Atoms in a code",
    },
    pictures=f"{_HERE}.pictures:pictures",
    complexity=f"{_HERE}.complexity:complexity",
)
