"""One damped Newton step on one block of parameters, the intercept and the covariates.

With the other blocks fixed the scores are linear in this one, through a design Z of shape
(samples, block entries), so the step is that of an ordinary penalised linear classifier.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tensorsweep.errors import DivergedError
from tensorsweep.solvers.supervised.glm.structure import Penalty
from tensorsweep.solvers.supervised.losses import Risk

NEGLIGIBLE_CURVATURE = 0.03
"""Samples below this share of the mean curvature are left out of the Hessian."""
SINGLE_PRECISION_CONDITION = 1e5
"""Up to this condition number, float32 solves a system to about two digits, enough for a step."""
OVER_RELAXATION = 1.3
"""Overshooting each block's minimum saves about a third of the sweeps, as it does in SOR."""
_LENGTHS = tuple(0.5 ** np.arange(50))


class Step(NamedTuple):
    block: np.ndarray
    scores: np.ndarray
    freedom: float
    """The block's effective number of parameters: the trace of its hat matrix."""


def newton_step(
    design: np.ndarray,
    block: np.ndarray,
    scores: np.ndarray,
    risk: Risk,
    penalty: Penalty,
    covariates: np.ndarray | None = None,
    relaxation: float = OVER_RELAXATION,
) -> Step:
    """Lower risk + penalty over `block` and the unpenalised terms. `design` is overwritten."""
    slope, curvature = risk.derivatives(scores)
    # Far from every corner the loss is flat or straight, and an undamped step would be infinite.
    curvature += 1e-9 * risk.weights
    # Centring on the curvature-weighted mean separates the intercept from the block.
    design -= (curvature / curvature.sum()).astype(design.dtype) @ design
    free = np.full(len(scores), -slope.sum() / curvature.sum())
    if covariates is not None and covariates.size:
        centred = covariates - curvature @ covariates / curvature.sum()
        weighted = centred.T * curvature
        inverse = np.linalg.pinv(weighted @ centred, rcond=1e-12, hermitian=True)
        design -= centred @ (inverse @ weighted @ design)
        free -= centred @ (inverse @ (slope @ centred))
    theta = block.ravel()
    gradient = slope.astype(design.dtype) @ design + penalty.l2 * theta

    curved = np.flatnonzero(curvature > NEGLIGIBLE_CURVATURE * curvature.mean())
    root = design[curved]
    root *= np.sqrt(curvature[curved]).astype(design.dtype)[:, None]
    if not theta.size:
        move, freedom = theta, 0.0
    elif penalty.l1:
        move, freedom = _sparse_move(root, gradient, theta, penalty)
    else:
        move, freedom = _ridge_move(root, gradient, penalty.l2)
    shift = design @ move.astype(design.dtype) + free

    before = risk.value(scores) + penalty.value(theta)
    # Only the exact step lands on the zeros that the ℓ1 term asks for.
    for length in _LENGTHS if penalty.l1 else (relaxation, *_LENGTHS):
        trial, trial_scores = theta + length * move, scores + length * shift
        if risk.value(trial_scores) + penalty.value(trial) <= before:
            return Step(trial.reshape(block.shape), trial_scores, freedom)
    return Step(block, scores, freedom)


def _ridge_move(root: np.ndarray, gradient: np.ndarray, l2: float) -> tuple[np.ndarray, float]:
    """Solve (AᵀA + l2·I) move = −gradient, for A = `root`, through the smaller Gram matrix."""
    if len(root) < root.shape[1]:
        root = root.astype(np.float64, copy=False)
        whiten, freedom = _inverse_cholesky(root @ root.T, l2)
        return ((whiten @ (root @ gradient)) @ whiten @ root - gradient) / l2, freedom
    whiten, freedom = _inverse_cholesky(_gram(root, l2), l2)
    return -(whiten @ gradient) @ whiten, freedom


def _sparse_move(
    root: np.ndarray, gradient: np.ndarray, theta: np.ndarray, penalty: Penalty
) -> tuple[np.ndarray, float]:
    """The move to the minimum of the quadratic model plus the ℓ1 term."""
    from tensorsweep.solvers.supervised.glm.shrinkage import shrink

    gram = _gram(root, penalty.l2)
    target = shrink(gram + penalty.l2 * np.eye(len(gram)), gradient, theta, penalty.l1)
    kept = np.flatnonzero(target)
    freedom = _inverse_cholesky(gram[np.ix_(kept, kept)], penalty.l2)[1] if len(kept) else 0.0
    return target - theta, freedom


def _gram(root: np.ndarray, l2: float) -> np.ndarray:
    """AᵀA, in single precision when the ridge dwarfs its rounding. It only steers the step."""
    single = np.vdot(root, root) < SINGLE_PRECISION_CONDITION * l2
    root = root.astype(np.float32 if single else np.float64, copy=False)
    return (root.T @ root).astype(np.float64, copy=False)


def _inverse_cholesky(gram: np.ndarray, l2: float) -> tuple[np.ndarray, float]:
    """L⁻¹ for LLᵀ = gram + l2·I, and trace(gram (LLᵀ)⁻¹). `gram` is overwritten."""
    ridge = l2 + 1e-13 * np.trace(gram)
    gram.flat[:: len(gram) + 1] += ridge
    factor, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
    if failed:
        raise DivergedError("a Newton system is not positive definite; raise the penalty")
    whiten = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return whiten, max(len(gram) - ridge * float(np.vdot(whiten.T, whiten.T)), 0.0)
