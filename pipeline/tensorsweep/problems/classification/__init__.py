"""Predict a label from a tensor: chapter 3 of Kwon's thesis, and the ADHD study of Bajwa's talk."""

from tensorsweep.problems.regression import PROBLEM as REGRESSION
from tensorsweep.problems.regression import SUPPORT_METRICS
from tensorsweep.problems.spec import Problem
from tensorsweep.problems.supervised.sources import CLASSIFICATION_SOURCES
from tensorsweep.results.meta import Metric

_HERE = "tensorsweep.problems.classification"
_PUBLISHED = "tensorsweep.solvers.published.classification"
_SOLVERS = "tensorsweep.solvers.supervised"
_RATES = {
    "accuracy": ("Accuracy", "n_test"),
    "auc": ("Area under the ROC curve", None),
    "sensitivity": ("Sensitivity", "n_positive"),
    "specificity": ("Specificity", "n_negative"),
    "harmonic_mean": ("Harmonic mean (sens., spec.)", None),
}

PROBLEM = Problem(
    protocol="tensorsweep.problems.supervised.protocol:Classification",
    scorer=f"{_HERE}.scoring:score",
    sources={"synthetic": f"{_HERE}.synthetic:Synthetic", **CLASSIFICATION_SOURCES},
    solvers={
        "cp_logistic": f"{_SOLVERS}.glm.classifiers:CPLogistic",
        "cp_svm": f"{_SOLVERS}.glm.classifiers:CPSVM",
        "tucker_logistic": f"{_SOLVERS}.glm.classifiers:TuckerLogistic",
        "tucker_svm": f"{_SOLVERS}.glm.classifiers:TuckerSVM",
        "logistic": f"{_SOLVERS}.flat.classifiers:FlatLogistic",
        "svm": f"{_SOLVERS}.flat.classifiers:FlatSVM",
        "cp_logistic_published": f"{_PUBLISHED}.cp_logistic:CPLogisticPublished",
        "cp_svm_published": f"{_PUBLISHED}.cp_svm:CPSVMPublished",
        **REGRESSION.solvers,
        "auto": f"{_SOLVERS}.auto.classifier:AutoClassifier",
        "tensor_glm": f"{_SOLVERS}.glm.tensor_glm:TensorGLMClassifier",
        "covariates_only": f"{_SOLVERS}.flat.covariates_only:CovariatesClassifier",
    },
    baselines=REGRESSION.baselines,
    metrics={
        "cosine": Metric(label="Cosine with the true weights", better="higher"),
        "mse": Metric(label="2(1 − cosine)/$n$, which falls with $n$ even for a guess", log=True),
        **{
            name: Metric(
                label=label,
                better="higher",
                baseline=f"chance_{name}",
                trials=trials,
                bounds=(0, 1),
            )
            for name, (label, trials) in _RATES.items()
        },
        **SUPPORT_METRICS,
        **{f"chance_{name}": Metric(label="Chance", better=None) for name in _RATES},
        "n_test": Metric(label="Test samples", better=None),
        "n_positive": Metric(label="Positive test samples", better=None),
        "n_negative": Metric(label="Negative test samples", better=None),
    },
    labels={"n_samples": "Samples $n$", "noise": r"Noise $\sigma$", "rank": "Rank"},
    pictures=f"{_HERE}.pictures:pictures",
)
