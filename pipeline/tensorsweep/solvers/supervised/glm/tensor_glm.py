"""Generalised linear models with coefficients of low CP or Tucker rank."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from tensorsweep.errors import InputError
from tensorsweep.solvers.parameters import one_of
from tensorsweep.solvers.supervised.classifier import LogisticClassifier
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import generator
from tensorsweep.solvers.supervised.glm.classifiers import LowRankClassifier
from tensorsweep.solvers.supervised.glm.cp import CPStructure
from tensorsweep.solvers.supervised.glm.structure import Shape, Structure
from tensorsweep.solvers.supervised.glm.tucker import TuckerStructure
from tensorsweep.solvers.supervised.losses import Gaussian, Outcome, Poisson
from tensorsweep.solvers.supervised.validation import make_folds

STRUCTURES: dict[str, type[Structure]] = {"cp": CPStructure, "tucker": TuckerStructure}
NUMERIC = {"gaussian": Gaussian, "poisson": Poisson}


def _classifies(model: "TensorGLM") -> bool:
    return model.family in ("binomial", "multinomial")


@dataclass(repr=False, eq=False)
class TensorGLM(LogisticClassifier, LowRankClassifier):
    """g(E y) = ⟨X, B⟩ + ⟨z, γ⟩ + b, with B of low rank (Zhou, Li and Zhu, JASA, 2013).

    Parameters
    ----------
    family : "gaussian" or "poisson" make a regressor, which predicts the mean. Poisson's link is
        the logarithm. "binomial" and "multinomial" make a classifier, with one B for two classes
        and otherwise one for each.
    structure : "cp" or "tucker".
    rank, penalty, l1, class_weight, n_init, cv, max_iter, tol, random_state :
        see `LowRankClassifier`. A Gaussian y is scaled to unit variance first.
    """

    _: KW_ONLY
    family: str = "gaussian"
    structure: str = "cp"

    _softmax = True

    @property
    def _structure(self) -> type[Structure]:  # type: ignore[override]
        return STRUCTURES[self.structure]

    def check_shape(self, shape: Shape) -> None:
        one_of("family", self.family, [*NUMERIC, "binomial", "multinomial"])
        one_of("structure", self.structure, list(STRUCTURES))
        if self.class_weight is not None and not _classifies(self):
            raise InputError(f"class_weight does not apply to the {self.family} family")
        super().check_shape(shape)

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The likeliest class, or the mean of y."""
        if _classifies(self):
            return super().predict(X, covariates)
        flat = self._new_data(X)
        scores = np.einsum("ij,j->i", flat, self.coef_.ravel()) + self._offsets(
            covariates, len(flat)
        )
        return np.exp(scores) if self.family == "poisson" else scores

    @available_if(_classifies)
    def decision_function(self, X: Any, covariates: Any = None) -> np.ndarray:
        return super().decision_function(X, covariates)

    @available_if(_classifies)
    def predict_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        return super().predict_proba(X, covariates)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R²."""
        kind = LogisticClassifier if _classifies(self) else RegressorMixin
        return kind.score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if _classifies(self):
            tags.classifier_tags.multi_class = self.family == "multinomial"
        else:
            tags.estimator_type, tags.classifier_tags = "regressor", None
            tags.regressor_tags = RegressorTags()
            tags.target_tags.positive_only = self.family == "poisson"
        return tags

    def _encode(self, y: np.ndarray) -> np.ndarray:
        if _classifies(self):
            codes = super()._encode(y)
            if self.family == "binomial" and codes.max() > 1:
                raise InputError(
                    "Only binary classification is supported. "
                    f"y has {codes.max() + 1} classes, so use family: multinomial"
                )
            return codes
        if self.family == "poisson" and (y.min() < 0 or not y.any()):
            raise InputError("the poisson family needs counts: none negative, and not all zero")
        return y.astype(np.float64)

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> Design:
        design = super()._design(X, y, groups, basis)
        if self.family == "gaussian":
            design.y_mean, design.y_scale = design.y.mean(), design.y.std() * bool(np.ptp(design.y))
            design.y = (design.y - design.y_mean) / (design.y_scale or 1.0)
        return design

    def _outcome(self, design: Design) -> Outcome:
        if _classifies(self):
            return super()._outcome(design)
        return Outcome([NUMERIC[self.family](self._loss, design.y, np.ones(design.n))])

    def _folds(self, design: Design) -> list[Design]:
        if _classifies(self):
            return super()._folds(design)
        return list(
            make_folds(design, np.zeros(design.n, int), self.cv, generator(self.random_state))
        )


@dataclass(repr=False, eq=False, kw_only=True)
class TensorGLMClassifier(TensorGLM):
    """`TensorGLM` for classes, which is what `tensor_glm` means in a classification problem."""

    family: str = "multinomial"
