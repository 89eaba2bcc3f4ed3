"""Generalised linear models of plain features, by repeated Newton steps."""

import numpy as np

from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.glm.newton import newton_step
from tensorsweep.solvers.supervised.glm.structure import Penalty
from tensorsweep.solvers.supervised.losses import Outcome

MOST_STEPS, TOL = 200, 1e-8
"""Newton's method needs about ten steps. More serve a narrowing corner, or classes in turn."""


def fit_linear(
    features: np.ndarray, outcome: Outcome, l2: float, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the risk + l2/2 ‖weights‖². Returns each output's weights, and its scores."""
    weights = np.zeros((len(outcome.risks), features.shape[1]))
    scores = np.outer([risk.first_score() for risk in outcome.risks], np.ones(len(features)))
    penalty, previous = Penalty(l2), np.inf
    for count in range(MOST_STEPS):
        smoothed = outcome.at_sweep(count)
        for k, block in enumerate(weights):
            risk = smoothed.given(k, scores)
            step = newton_step(features.copy(), block, scores[k], risk, penalty, covariates, 1.0)
            weights[k], scores[k] = step.block, step.scores
        value = smoothed.losses(scores).sum() + penalty.value(weights)
        if abs(previous - value) <= TOL * (value + 1) and outcome.is_sharp(count):
            break
        previous = value
    return weights, scores


def null_scores(design: Design, outcome: Outcome) -> np.ndarray:
    """The scores of least risk that ignore X: constants, plus the effect of any covariates."""
    return fit_linear(np.zeros((len(design.X), 0)), outcome, 0.0, design.covariates)[1]


def linear_fit(design: Design, coef: np.ndarray, scores: np.ndarray, trace: list[float]) -> Fit:
    """The `Fit` of weights (outputs, *shape) with these scores. One output has no leading axis."""
    fit = Fit(coef, trace, intercept=scores.mean(axis=1), covariate_coef=scores @ design.covariates)
    if len(coef) == 1:
        fit.coef, fit.intercept, fit.covariate_coef = (
            coef[0],
            fit.intercept[0],
            fit.covariate_coef[0],
        )
    return fit
