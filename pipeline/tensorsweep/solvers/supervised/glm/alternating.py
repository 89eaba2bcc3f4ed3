"""The alternating loop behind every low-rank classifier.

For standardised samples X_i, labels y_i = ±1 and weights w_i of mean one:

    minimise  Σ w_i ℓ(y_i (⟨W, X_i⟩ + b)) + λ/2 Σ ‖block‖² + μ Σ ‖block‖₁

over the blocks of a low-rank W and the intercept b. This is Algorithm 1 of Kwon's thesis, with
one Newton step for each block in place of a full minimisation.

1. Start as in `start.py`.
2. For each block, contract the samples with the other blocks and take one Newton step.
3. Rebalance the blocks, which lowers the penalty and leaves W alone.
4. Unless λ is given, set it in proportion to (effective number of parameters) / Σ ‖block‖².
   This is MacKay's update, which seeks the Gaussian prior that makes the labels most likely.
5. Repeat from 2 until neither the objective nor λ moves.
"""

from dataclasses import dataclass

import numpy as np

from tensorsweep.errors import DivergedError
from tensorsweep.solvers.supervised.glm.losses import Penalty, Risk
from tensorsweep.solvers.supervised.glm.newton import newton_step
from tensorsweep.solvers.supervised.glm.start import first_penalty
from tensorsweep.solvers.supervised.glm.structure import Structure
from tensorsweep.solvers.supervised.standardised import Standardised

CAUTION = 1.5
"""MacKay's update rests on a Gaussian approximation, and penalises too little on few samples."""
SETTLED = 0.03
ADAPTIVE_SWEEPS = 30
"""λ is held after this many sweeps. On labels of pure noise it could otherwise drift for ever."""


@dataclass(frozen=True)
class Settings:
    l2: float | None
    """λ on the mean loss, or None to adapt it."""
    l1: float
    max_iter: int
    tol: float


@dataclass(frozen=True)
class Fit:
    structure: Structure
    scores: np.ndarray
    """⟨W, X_i⟩ + b for every sample, including those of weight zero."""
    l2: float
    trace: list[float]
    """The objective, as a mean over samples, after each sweep."""
    converged: bool


def alternate(samples: Standardised, risk: Risk, structure: Structure, settings: Settings) -> Fit:
    """Fit from the start `structure`, which is updated in place."""
    total = risk.weights.sum()
    scores = samples.scores(structure.tensor())
    l2, warm_up = first_penalty(samples, risk, structure)
    for _ in range(warm_up):
        scores, freedom = _sweep(samples, risk.at_sweep(0), structure, scores, Penalty(l2))
    l2 = _adapted(l2, freedom, structure) if settings.l2 is None else settings.l2 * total

    trace: list[float] = []
    converged = False
    while len(trace) < settings.max_iter and not converged:
        smoothed, penalty = risk.at_sweep(len(trace) + 1), Penalty(l2, settings.l1 * total)
        before = _objective(structure, scores, smoothed, penalty)
        scores, freedom = _sweep(samples, smoothed, structure, scores, penalty)
        after = _objective(structure, scores, smoothed, penalty)
        if not np.isfinite(after):
            raise DivergedError("the objective is no longer finite; rescale X or raise the penalty")
        trace.append(after / total)
        if settings.l2 is None and len(trace) < ADAPTIVE_SWEEPS:
            l2 = _adapted(l2, freedom, structure)
        settled = l2 == penalty.l2 and smoothed.loss == risk.loss
        converged = bool(settled and before - after <= settings.tol * after)
    return Fit(structure, scores, float(penalty.l2 / total), trace, converged)


def _sweep(
    samples: Standardised, risk: Risk, structure: Structure, scores: np.ndarray, penalty: Penalty
) -> tuple[np.ndarray, float]:
    """Steps 2 and 3. Returns the new scores and the effective number of parameters."""
    freedom = 0.0
    for k, design in enumerate(structure.designs(samples.working)):
        design *= 1 / samples.scale
        step = newton_step(design, structure.blocks[k], scores, risk, penalty)
        structure.blocks[k], scores, freedom = step.block, step.scores, freedom + step.freedom
    structure.balance(penalty)
    return scores, freedom


def _adapted(l2: float, freedom: float, structure: Structure) -> float:
    """Step 4. λ stays as it is when it is nearly right, or W has vanished."""
    norm = structure.squared_norm()
    if min(freedom, norm) < 1e-9 or abs(CAUTION * freedom / norm - l2) <= SETTLED * l2:
        return l2
    return CAUTION * freedom / norm


def _objective(structure: Structure, scores: np.ndarray, risk: Risk, penalty: Penalty) -> float:
    return risk.value(scores) + sum(penalty.value(block) for block in structure.blocks)
