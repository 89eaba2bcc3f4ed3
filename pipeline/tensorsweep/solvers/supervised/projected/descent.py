"""Projected gradient descent on ‖y − AB‖² + α‖B‖², with an accelerated step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.whitening import Basis

Projection = Callable[[np.ndarray], np.ndarray]

MEMORY = 4
"""The iterates that are combined. Older ones lie too far along the curved set to help."""
WINDOW = 3
"""The loss falls unevenly under acceleration, so its fall is judged over this many steps."""
MOST_REJECTIONS = 5
"""If a step 32 times shorter still raises the loss, the iterate is a fixed point."""
STEP_SHARE = 0.7
"""The first step falls short of the exact one, since later directions can be more curved."""
STAGE_TOL = 0.01
"""A smaller model on the way to the full one is only a start, so its fit stops early."""


@dataclass(frozen=True)
class Point:
    """An iterate, with the negative gradient there and the residual whose square is the loss."""

    coef: np.ndarray
    residual: np.ndarray
    descent: np.ndarray
    loss: float


@dataclass(frozen=True)
class Objective:
    """(‖y − AB‖² + alpha ‖B‖²) / n, as a function of B's coordinates in `basis`."""

    design: LeastSquares
    alpha: float = 0.0
    basis: Basis = field(default_factory=Basis)

    def at(self, coordinates: np.ndarray) -> Point:
        coef = self.basis.filter(coordinates)
        residual, descent = self.design.residual_and_descent(coef)
        residual *= self.design.train
        if self.alpha:
            residual = np.concatenate([residual, np.sqrt(self.alpha) * coef.ravel()])
            descent -= self.alpha * coef
        loss = float(residual @ residual) / self.design.n
        return Point(coordinates, residual, self.basis.filter(descent), loss)

    def exact_step(self, direction: np.ndarray) -> float:
        """The inverse of the curvature along `direction`."""
        coef = self.basis.filter(direction)
        change = self.design.forward(coef)[self.design.train]
        curvature = change @ change + self.alpha * np.vdot(coef, coef)
        return float(np.vdot(direction, direction) / curvature) if curvature else 1.0


def descend(
    objective: Objective,
    projections: Sequence[Projection],
    start: np.ndarray | None,
    max_iter: int,
    tol: float,
) -> Fit:
    """Descend under each projection in turn."""
    trace: list[float] = []
    for project in projections:
        stage_tol = tol if project is projections[-1] else STAGE_TOL
        fit = accelerated_descent(objective, project, start, max_iter, stage_tol)
        start, trace = fit.coef, trace + fit.trace
    return replace(fit, trace=trace)


def accelerated_descent(
    objective: Objective, project: Projection, start: np.ndarray | None, max_iter: int, tol: float
) -> Fit:
    """Step from the best affine combination of the last few iterates.

    Residuals and gradients are affine in B, so that combination costs no pass over the design.
    Without the projection this is the method of conjugate gradients. A step that raises the loss
    is taken back and halved. `project` works in the objective's basis; `start` and the result
    are plain coefficients.
    """
    basis, design = objective.basis, objective.design
    first = np.zeros(design.shape) if start is None else project(basis.unfilter(start))
    history = [objective.at(first)]
    descent = history[0].descent
    # The step suits the curvature along the set, which is far gentler than that across it.
    step = STEP_SHARE * objective.exact_step(
        project(first + objective.exact_step(descent) * descent) - first
    )
    accepted, trace, rejections = [history[0].loss], [], 0
    for _ in range(max_iter):
        point = objective.at(project(_extrapolate(history, step)))
        if point.loss < accepted[-1]:
            history, rejections = [*history, point][-MEMORY:], 0
            accepted.append(point.loss)
        else:
            history, rejections, step = history[-1:], rejections + 1, step / 2
        trace.append(accepted[-1])
        slow = len(accepted) > WINDOW and accepted[-1 - WINDOW] < (1 + WINDOW * tol) * trace[-1]
        if slow or trace[-1] < (4 * design.eps) ** 2 or rejections > MOST_REJECTIONS:
            return Fit(basis.filter(history[-1].coef), trace)
    trouble = f"the loss was still falling after {max_iter} steps; add samples or raise max_iter"
    return Fit(basis.filter(history[-1].coef), trace, trouble)


def _extrapolate(history: list[Point], step: float) -> np.ndarray:
    """The gradient step from the affine combination of `history` with the least residual."""
    *older, last = history
    weights = np.zeros(0)
    if older:
        changes = np.stack([last.residual - point.residual for point in older], axis=1)
        weights = np.linalg.lstsq(changes, last.residual, rcond=1e-6)[0]
    result = (1 - weights.sum()) * (last.coef + step * last.descent)
    for weight, point in zip(weights, older, strict=True):
        result += weight * (point.coef + step * point.descent)
    return result
