"""What to cite for each built-in solver, and how our variants differ from their sources."""

from tensorsweep.problems.spec import Problem
from tensorsweep.results.meta import Meta, Origin

_AHMED = (
    "Ahmed, Raja and Bajwa, Tensor Regression Using Low-Rank and Sparse Tucker "
    "Decompositions (2020)"
)
_KWON = "Kwon, Optimization Problems with Low-Dimensional Tensor Structure (2022)"
_GHASSEMI = (
    "Ghassemi, Shakeri, Sarwate and Bajwa, Learning Mixtures of Separable Dictionaries for Tensor "
    "Data (2020)"
)
_OURS = "tensorsweep itself; the method is in no paper"
_SCIKIT_LEARN = "Pedregosa et al., Scikit-learn: Machine Learning in Python (2011)"
_CP_CLASSIFIER = (
    "It starts from the class means, takes one Newton step a factor, estimates its "
    "penalty and fits "
    "an intercept"
)
_MATRIX = "It grows its rank from a pooled start, whitens each frame's problem and restarts"
_ESCAPES = "It starts from well-spread atoms, escapes local minima, keeps its best dictionary"

_VARIANTS = {
    "tpgd": (
        _AHMED,
        "It starts from zero, accelerates an adaptive step, tapers the sparse components, and may "
        "whiten and penalise.",
    ),
    "pgd_tucker": (
        _AHMED,
        "It starts from zero, grows its rank, accelerates an adaptive step, and may "
        "whiten and penalise.",
    ),
    "pgd_cp": (
        _AHMED,
        "It starts from zero, grows its rank, continues each CP fit from the last, accelerates an "
        "adaptive step, and may whiten and penalise.",
    ),
    "cp_logistic": (_KWON, f"{_CP_CLASSIFIER}."),
    "cp_svm": (_KWON, f"{_CP_CLASSIFIER}, on a smoothed hinge."),
    "tspr": (
        _KWON,
        "It pools all frames for its start, and descends on the Tucker manifold while "
        "the ranks grow.",
    ),
    "altmin_lowrap": (
        "Nayer, Narayanamurthy and Vaswani, Provable Low Rank Phase Retrieval (2020)",
        f"{_MATRIX}.",
    ),
    "altmin_trunc": ("Vaswani, Nayer and Eldar, Low-Rank Phase Retrieval (2017)", f"{_MATRIX}."),
    "altgdmin": (
        "Nayer and Vaswani, Fast and Sample-Efficient Federated Low Rank Matrix Recovery from "
        "Column-wise Linear and Quadratic Projections (arXiv 2102.10217)",
        f"{_MATRIX}, with exact steps along a scaled gradient.",
    ),
    "ksvd": (
        "Aharon, Elad and Bruckstein, K-SVD: An Algorithm for Designing Overcomplete Dictionaries "
        "for Sparse Representation (2006)",
        "It takes one power step in place of each SVD, escapes local minima and keeps its "
        "best dictionary.",
    ),
    "sedil": (
        "Hawe, Seibert and Kleinsteuber, Separable Dictionary Learning (2013)",
        f"{_ESCAPES}, and works on batches of sparse codes with weights that follow the noise.",
    ),
    "bcd": (_GHASSEMI, f"{_ESCAPES}, and solves all terms of a mode together with damping."),
    "stark": (_GHASSEMI, f"{_ESCAPES}, and sets its penalty from the residual."),
    "tefdil": (_GHASSEMI, f"{_ESCAPES}, and damps towards the last atoms in place of a ridge."),
}
"""Name → (citation, departure) of each solver that has a NAME_published beside it."""

_CITATIONS = {
    **{f"{name}_published": citation for name, (citation, _) in _VARIANTS.items()},
    **dict.fromkeys(("sparse_tucker", "auto", "kronecker_ridge"), _OURS),
    **dict.fromkeys(("lasso", "ridge", "svr", "logistic", "svm"), _SCIKIT_LEARN),
    **dict.fromkeys(("tucker_logistic", "tucker_svm"), f"tensorsweep itself; proposed in {_KWON}"),
    "covariates_only": "A linear model of the covariates alone, which needs no citation",
    "rwf": "Zhang, Liang and Chi, A Nonconvex Approach for Phase Retrieval: Reshaped "
    "Wirtinger Flow "
    "and Incremental Algorithms (2017)",
    "twf": "Chen and Candès, Solving Random Quadratic Systems of Equations Is Nearly as Easy as "
    "Solving Linear Systems (2015)",
    "wf": "Candès, Li and Soltanolkotabi, Phase Retrieval via Wirtinger Flow: Theory and "
    "Algorithms (2015)",
    "gs": "Gerchberg and Saxton, A practical algorithm for the determination of phase "
    "from image and "
    "diffraction plane pictures (1972)",
    "hio": "Fienup, Phase retrieval algorithms: a comparison (1982)",
    "altminphase": "Netrapalli, Jain and Sanghavi, Phase Retrieval Using Alternating "
    "Minimization (2013)",
    "phaselift": "Candès, Eldar, Strohmer and Voroninski, Phase Retrieval via Matrix "
    "Completion (2015)",
    "dct": "Elad and Aharon, Image Denoising Via Sparse and Redundant Representations Over Learned "
    "Dictionaries (2006)",
    "gradtensor": "Zubair and Wang, Tensor dictionary learning with sparse Tucker "
    "decomposition (2013)",
    "khosvd": "Roemer, Del Galdo and Haardt, Tensor-based algorithms for learning multidimensional "
    "separable dictionaries (2014)",
    "sukro": "Dantas, da Costa and Lopes, Learning Dictionaries as a Sum of Kronecker "
    "Products (2017)",
    "kronecker_dl": "Caiafa and Cichocki, Multidimensional compressed sensing and their "
    "applications (2013)",
    "pls": "Wold, Sjöström and Eriksson, PLS-regression: a basic tool of chemometrics (2001)",
    "npls": "Bro, Multiway calibration. Multilinear PLS (1996)",
}
_UNCONFIRMED = "Our reading of it is not confirmed against the paper, and it codes by plain OMP."

ORIGINS = {
    **{name: Origin(citation=citation) for name, citation in _CITATIONS.items()},
    **{name: Origin(citation=c, departure=d) for name, (c, d) in _VARIANTS.items()},
    **{
        name: Origin(citation=_CITATIONS[name], departure=_UNCONFIRMED)
        for name in ("gradtensor", "kronecker_dl")
    },
    "osubdil": Origin(citation=_GHASSEMI, departure=f"{_ESCAPES}, and has rank 1 only."),
    "tensor_glm": Origin(
        citation="Zhou, Li and Zhu, Tensor Regression with Applications in Neuroimaging Data "
        "Analysis (2013)",
        departure="It has a spectral start, takes one Newton step a factor and "
        "estimates its penalty.",
    ),
}


def origins(meta: Meta, problem: Problem) -> dict[str, Origin]:
    """By label. A user's problem may give one of these names to a solver of its own."""
    by_use = {
        f"tensorsweep:{reference.rpartition(':')[2]}": ORIGINS[name]
        for name, reference in problem.solvers.items()
        if name in ORIGINS and isinstance(reference, str) and reference.startswith("tensorsweep.")
    }
    return {label: by_use[info.use] for label, info in meta.solvers.items() if info.use in by_use}
