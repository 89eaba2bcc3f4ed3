"""Classifiers with weights of low rank: each pairs a structure with a loss."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.search import clearly_better
from tensorsweep.solvers.supervised.classifier import LinearClassifier, LogisticClassifier
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit, generator
from tensorsweep.solvers.supervised.glm.alternating import Solution, alternate, spectral_start
from tensorsweep.solvers.supervised.glm.cp import CPStructure
from tensorsweep.solvers.supervised.glm.linear import linear_fit, null_scores
from tensorsweep.solvers.supervised.glm.structure import Shape, Structure
from tensorsweep.solvers.supervised.glm.tucker import TuckerStructure
from tensorsweep.solvers.supervised.losses import Loss, Outcome, hinge
from tensorsweep.solvers.supervised.validation import CrossValidation, finds_signal

VALIDATION_TOL = 1e-3
"""Fits on folds stop here, since held-out losses differ by more than this through chance alone."""
VANISHED = 1e-4
"""Scores that vary by less than this change no probability in its first four digits."""


@dataclass(repr=False, eq=False)
class LowRankClassifier(LinearClassifier):
    """A linear classifier with low-rank weights. A subclass names the structure and the loss.

    X is (samples, *shape) and `coef_` is W. The penalties apply to the mean loss of X centred and
    scaled to unit mean square, so they do not depend on the units of X.

    Parameters
    ----------
    rank : the number of CP terms; for Tucker, one number or one for each mode. "auto" chooses it
        by cross-validation, and gives rank 0 if the held-out scores do not follow the labels. The
        weights are then shrunk until they only break ties.
    penalty : λ in λ/2 Σ ‖factor‖², or "auto" to estimate it during the fit.
    l1 : μ in μ Σ ‖factor‖₁, which makes the factors sparse. Try 0.01 to 0.1.
    class_weight : None, "balanced", or {label: weight}.
    n_init : starts. The first is spectral, and the others perturb it at random.
    cv : folds for `rank="auto"`.
    max_iter : the most sweeps over the factors.
    tol : the relative fall of the objective in one sweep at which to stop.
    random_state : seeds the folds and the further starts.
    """

    _structure: ClassVar[type[Structure]]

    rank: Any = "auto"
    _: KW_ONLY
    penalty: float | str = "auto"
    l1: float = 0.0
    class_weight: Any = None
    n_init: int = 1
    cv: int = 5
    max_iter: int = 200
    tol: float = 1e-4
    random_state: Any = 0

    def check_shape(self, shape: Shape) -> None:
        super().check_shape(shape)
        positive("l1", self.l1, zero=True)
        positive("tol", self.tol, zero=True)
        count("n_init", self.n_init)
        if not is_auto(self.rank):
            self._given_rank(shape)

    def _given_rank(self, shape: Shape) -> Any:
        if len(shape) > 1:
            return self._structure.checked_rank(self.rank, tuple(shape))
        for entry in np.array(self.rank, dtype=object).flat:
            count("rank", entry)
        return self._structure.checked_rank(1, (*shape, 1))

    def _design(self, X: np.ndarray, y: np.ndarray, groups: Any, basis: np.ndarray) -> Design:
        """A vector is fitted as a matrix of one column, whose rank is one whatever was asked."""
        return super()._design(X if X.ndim > 2 else X[:, :, None], y, groups, basis)

    def _no_signal(self, design: Design) -> Fit:
        fit = super()._no_signal(design)
        lowest = self._structure.checked_rank(1, design.shape)
        self.rank_: Any = (0,) * len(lowest) if isinstance(lowest, tuple) else 0
        fit.chosen = {"rank": self.rank_} if is_auto(self.rank) else {}
        return fit

    def _solve(self, design: Design) -> Fit:
        outcome, auto = self._outcome(design), is_auto(self.rank)
        if auto:
            self.rank_, is_signal = self._choose_rank(design, outcome, self._folds(design))[:2]
        else:
            self.rank_, is_signal = self._given_rank(self.shape_), True
        found = self._best_start(design, outcome)
        fit = linear_fit(design, found.tensors(), found.scores, found.trace)
        if not is_signal:
            # Constant scores would tie, and a faint signal can still order the samples.
            return replace(self._no_signal(design), coef=VANISHED * fit.coef)

        self.penalty_ = found.penalty
        fit.chosen = {"rank": self.rank_} if auto else {}
        if is_auto(self.penalty):
            fit.chosen["penalty"] = self.penalty_
        if not found.converged:
            fit.trouble = (
                f"it still moved after {self.max_iter} sweeps; raise max_iter or the penalty"
            )
        penalised = self.l1 or not is_auto(self.penalty)
        if penalised and all(np.ptp(design.forward(coef)) < VANISHED for coef in found.tensors()):
            warnings.warn("the weights have shrunk to zero; lower l1 or penalty", stacklevel=3)
        return fit

    def validated(
        self, design: Design, outcome: Outcome, folds: list[Design]
    ) -> tuple[Fit, list[np.ndarray]]:
        """The fit at the best rank, however faint its signal, and each fold's W at that rank."""
        self.rank_, _, on_folds = self._choose_rank(design, outcome, folds)
        found = self._best_start(design, outcome)
        fit = Fit(found.tensors(), found.trace, chosen={"rank": self.rank_})
        return fit, [solution.tensors() for solution in on_folds]

    def _alternate(
        self, design: Design, outcome: Outcome, start: Outcome, rank: Any, penalty: Any, tol: float
    ) -> Solution:
        """The fit to `outcome`, from the spectral start of `start`."""
        structures = [spectral_start(design, risk, self._structure, rank) for risk in start.risks]
        l2 = None if is_auto(penalty) else float(penalty)
        return alternate(design, outcome, structures, l2, float(self.l1), self.max_iter, tol)

    def _choose_rank(
        self, design: Design, outcome: Outcome, folds: list[Design]
    ) -> tuple[Any, bool, list[Solution]]:
        """The rank of least held-out loss, whether its fits have found any signal, and those."""
        tol = max(self.tol, VALIDATION_TOL)

        def fit(fold: Design, rank: Any, _: Any) -> tuple[Solution, np.ndarray]:
            training = outcome.reweighted(fold.train)
            found = self._alternate(design, training, training, rank, self.penalty, tol)
            return found, outcome.losses(found.scores)

        def slopes(fold: Design, found: Solution) -> np.ndarray:
            """Each sample's slope of the loss, from a model that ignores X toward the fit."""
            null = null_scores(design, outcome.reweighted(fold.train))
            pulls = [outcome.given(k, null).derivatives(row)[0] for k, row in enumerate(null)]
            return np.sum(
                np.multiply(pulls, [fold.forward(coef) for coef in found.tensors()]), axis=0
            )

        search = CrossValidation(folds, fit, floor=outcome.risks[0].exact(design.n), tol=tol)
        self._structure.choose_rank(search, design.shape)
        if design.y.dtype.kind == "f" and folds:
            nulls = (null_scores(design, outcome.reweighted(fold.train)) for fold in folds)
            no_signal = search.held_out(map(outcome.losses, nulls))
            is_signal = finds_signal(search.best.losses, no_signal, penalised=True)
            return search.best.size, is_signal, search.best.model
        # An overconfident fit can rank samples well at a higher loss than a constant has. So it
        # counts as signal if a step toward it lowers the held-out loss.
        found = search.held_out(map(slopes, folds, search.best.model))
        is_signal = not folds or clearly_better(found, np.zeros_like(found))
        return search.best.size, is_signal, search.best.model

    def _best_start(self, design: Design, outcome: Outcome) -> Solution:
        """Further starts keep the first one's penalty, so that their objectives compare."""
        fits = [self._alternate(design, outcome, outcome, self.rank_, self.penalty, self.tol)]
        rng = generator(self.random_state) if self.n_init > 1 else None
        while rng and len(fits) < self.n_init:
            start = outcome.reweighted(rng.exponential(size=design.n)[np.argsort(design.order)])
            penalty = fits[0].penalty
            fits.append(self._alternate(design, outcome, start, self.rank_, penalty, self.tol))
        return min(fits, key=lambda fit: fit.trace[-1])


@dataclass(repr=False, eq=False, kw_only=True)
class LowRankSVM(LowRankClassifier):
    """The hinge loss, with its corner rounded over a width of `smoothing`."""

    smoothing: float = 0.25

    @property
    def _loss(self) -> Loss:
        return hinge(self.smoothing)

    def check_shape(self, shape: Shape) -> None:
        super().check_shape(shape)
        positive("smoothing", self.smoothing)


class CPLogistic(LogisticClassifier, LowRankClassifier):
    """Logistic regression with weights of low CP rank.

    Minimises mean log(1 + exp(−y_i (⟨W, X_i⟩ + b))) plus a penalty on the factors of
    W = Σ_r a_r ∘ b_r ∘ … (Kwon's thesis, section 3.4.1). Parameters: see `LowRankClassifier`.
    """

    _structure = CPStructure


class CPSVM(LowRankSVM):
    """A support vector machine with weights of low CP rank.

    Minimises mean max(0, 1 − y_i (⟨W, X_i⟩ + b)) plus a penalty on the factors of
    W = Σ_r a_r ∘ b_r ∘ … (Kwon's thesis, section 3.4.2). `smoothing` is the width over which the
    corner of the hinge is rounded. Other parameters: see `LowRankClassifier`.
    """

    _structure = CPStructure


class TuckerLogistic(LogisticClassifier, LowRankClassifier):
    """Logistic regression with weights of low Tucker rank.

    As `CPLogistic`, with W = G ×₁ U₁ … ×_K U_K, whose core G is penalised like a factor. Proposed
    in Kwon's thesis, section 3.6.
    """

    _structure = TuckerStructure


class TuckerSVM(LowRankSVM):
    """A support vector machine with weights of low Tucker rank.

    As `CPSVM`, with W = G ×₁ U₁ … ×_K U_K, whose core G is penalised like a factor. Proposed in
    Kwon's thesis, section 3.6.
    """

    _structure = TuckerStructure
