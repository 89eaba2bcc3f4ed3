"""The scikit-learn face of the alternating loop: parameters, restarts and the choice of rank."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from tensorsweep.solvers.parameters import count, is_auto, positive
from tensorsweep.solvers.supervised.class_weights import check_class_weight, sample_weights
from tensorsweep.solvers.supervised.classifier import LinearClassifier, LogisticClassifier
from tensorsweep.solvers.supervised.glm.alternating import Fit, Settings, alternate
from tensorsweep.solvers.supervised.glm.losses import LOGISTIC, Loss, Risk, hinge
from tensorsweep.solvers.supervised.glm.start import spectral_start
from tensorsweep.solvers.supervised.glm.structure import Shape, Structure
from tensorsweep.solvers.supervised.selection import best_rank, held_out_masks
from tensorsweep.solvers.supervised.standardised import Standardised

VALIDATION_TOL = 1e-3


class LowRankClassifier(LinearClassifier):
    """A linear classifier with low-rank weights. A subclass names the structure and the loss.

    The penalties apply to the mean loss of X centred and scaled to unit mean square, so they do
    not depend on the units of X.

    Parameters
    ----------
    rank : the rank of the weights, or "auto" to choose it by cross-validation.
    penalty : λ in λ/2 Σ ‖factor‖², or "auto" to estimate it during the fit.
    l1 : μ in μ Σ ‖factor‖₁, which makes the factors sparse. Try 0.01 to 0.1.
    class_weight : None, "balanced", or {label: weight}.
    n_init : starts. The first is spectral, and the others perturb it at random.
    cv : folds for `rank="auto"`.
    max_iter : the most sweeps over the factors.
    tol : the relative fall of the objective in one sweep at which to stop.
    random_state : seeds the folds and the further starts.
    """

    _structure: type[Structure]

    def __init__(
        self,
        rank: Any = "auto",
        *,
        penalty: float | str = "auto",
        l1: float = 0.0,
        class_weight: Any = None,
        n_init: int = 1,
        cv: int = 5,
        max_iter: int = 200,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self.rank, self.penalty, self.l1, self.class_weight = rank, penalty, l1, class_weight
        self.n_init, self.cv, self.max_iter, self.tol = n_init, cv, max_iter, tol
        self.random_state = random_state

    def check_shape(self, shape: Shape) -> None:
        positive("penalty", self.penalty, auto=True)
        positive("l1", self.l1, zero=True)
        positive("tol", self.tol, zero=True)
        check_class_weight(self.class_weight)
        count("n_init", self.n_init)
        count("cv", self.cv, minimum=2)
        count("max_iter", self.max_iter)
        self._loss()
        if not is_auto(self.rank):
            self._given_rank(shape)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to X of shape (samples, *shape) and labels y of any type.

        Samples with the same entry in `groups` stay together when the rank is cross-validated.
        """
        X, y = self._training_data(X, y)
        weights = sample_weights(self.class_weight, y)
        risks = [Risk(self._loss(), signs, weights) for signs in self._signs(y)]
        samples = Standardised(X if X.ndim > 2 else X[:, :, None])
        random = check_random_state(self.random_state)
        l2 = None if is_auto(self.penalty) else float(self.penalty)
        settings = Settings(l2, float(self.l1), self.max_iter, self.tol)

        self.chosen_: dict[str, Any] = {}
        if is_auto(self.rank):
            folds = held_out_masks(y, groups, self.cv, random)
            self.rank_ = self.chosen_["rank"] = self._choose_rank(samples, risks, folds, settings)
        else:
            self.rank_ = self._given_rank(self.shape_)
        fits = [self._best_start(samples, risk, settings, random) for risk in risks]

        self._set_models(
            [samples.in_own_units(fit.structure.tensor(), fit.scores.mean()) for fit in fits]
        )
        self.penalty_ = fits[0].l2 if len(fits) == 1 else np.array([fit.l2 for fit in fits])
        if l2 is None and len(fits) == 1:
            self.chosen_["penalty"] = self.penalty_
        self._record_convergence(fits)
        if (l2 or self.l1) and max(np.ptp(fit.scores) for fit in fits) < 1e-4:
            warnings.warn("the weights have shrunk to zero; lower l1 or penalty", stacklevel=2)
        return self

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _given_rank(self, shape: Shape) -> Any:
        if len(shape) > 1:
            return self._structure.checked_rank(self.rank, tuple(shape))
        # A vector is fitted as a matrix of one column, whose rank is one whatever was asked.
        for entry in np.array(self.rank, dtype=object).flat:
            count("rank", entry)
        return self._structure.uniform_rank(1, (*shape, 1))

    def _choose_rank(
        self, samples: Standardised, risks: list[Risk], folds: list[np.ndarray], settings: Settings
    ) -> Any:
        """A fold is held out by giving it no weight, so that X is never copied."""
        rough = replace(settings, tol=max(settings.tol, VALIDATION_TOL))

        def held_out_loss(rank: Any, risk: Risk, held_out: np.ndarray) -> float:
            training = replace(risk, weights=risk.weights * ~held_out)
            start = spectral_start(samples, training, self._structure, rank)
            scores = alternate(samples, training, start, rough).scores
            return replace(risk, weights=risk.weights * held_out).value(scores)

        return best_rank(
            self._structure,
            samples.X.shape[1:],
            lambda rank: sum(held_out_loss(rank, risk, fold) for risk in risks for fold in folds),
        )

    def _best_start(
        self, samples: Standardised, risk: Risk, settings: Settings, random: np.random.RandomState
    ) -> Fit:
        """Further starts keep the first one's penalty, so that their objectives compare."""
        start = spectral_start(samples, risk, self._structure, self.rank_)
        fits = [alternate(samples, risk, start, settings)]
        for _ in range(self.n_init - 1):
            resampled = replace(
                risk, weights=risk.weights * random.exponential(size=len(samples.X))
            )
            start = spectral_start(samples, resampled, self._structure, self.rank_)
            fits.append(alternate(samples, risk, start, replace(settings, l2=fits[0].l2)))
        return min(fits, key=lambda fit: fit.trace[-1])

    def _record_convergence(self, fits: list[Fit]) -> None:
        self.n_iter_ = max(len(fit.trace) for fit in fits)
        padded = [np.pad(fit.trace, (0, self.n_iter_ - len(fit.trace)), "edge") for fit in fits]
        self.trace_ = np.mean(padded, axis=0)
        self.converged_ = all(fit.converged for fit in fits)
        if not self.converged_:
            advice = "raise max_iter or the penalty, or lower the rank"
            message = f"{type(self).__name__} did not converge in {self.max_iter} sweeps; {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


class LowRankLogistic(LogisticClassifier, LowRankClassifier):
    """The logistic loss, which gives probabilities."""

    def _loss(self) -> Loss:
        return LOGISTIC


class LowRankSVM(LowRankClassifier):
    """The hinge loss, with its corner rounded over a width of `smoothing`."""

    def __init__(
        self,
        rank: Any = "auto",
        *,
        penalty: float | str = "auto",
        l1: float = 0.0,
        smoothing: float = 0.25,
        class_weight: Any = None,
        n_init: int = 1,
        cv: int = 5,
        max_iter: int = 200,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        super().__init__(rank, penalty=penalty, l1=l1, class_weight=class_weight, n_init=n_init)
        self.smoothing, self.cv, self.max_iter, self.tol = smoothing, cv, max_iter, tol
        self.random_state = random_state

    def _loss(self) -> Loss:
        positive("smoothing", self.smoothing)
        return hinge(self.smoothing)
