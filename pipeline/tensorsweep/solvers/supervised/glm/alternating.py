"""The alternating loop behind every low-rank classifier.

For standardised samples X_i, a risk R of their scores, and the blocks of a low-rank W:

    minimise  R(⟨W, X_i⟩ + b) + λ/2 Σ ‖block‖² + μ Σ ‖block‖₁

This is Algorithm 1 of Kwon's thesis, with one Newton step for each block in place of a full
minimisation.

1. Start from a low-rank approximation of the difference of the class means.
2. For each block, contract the samples with the other blocks and take one Newton step.
3. Rebalance the blocks, which lowers the penalty and leaves W alone.
4. Unless λ is given, set it in proportion to (effective number of parameters) / Σ ‖block‖².
   This is MacKay's update, which seeks the Gaussian prior that makes the labels most likely.
5. Repeat from 2 until neither the objective nor λ moves.
"""

from typing import Any

import numpy as np

from tensorsweep.errors import DivergedError
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.glm.newton import newton_step
from tensorsweep.solvers.supervised.glm.structure import Penalty, Structure
from tensorsweep.solvers.supervised.losses import Risk

MACKAY_FACTOR = 1.5
"""MacKay's update rests on a Gaussian approximation, and penalises too little on few samples."""
PENALTY_TOL = 0.03
"""λ is left alone within this share of its update, since the fit hardly depends on so little."""
ADAPTIVE_SWEEPS = 30
"""λ is held after this many sweeps. On labels of pure noise it could otherwise drift for ever."""
FIRST_SHARE = 0.3
"""The share of its parameters that the start is taken to use, in the first MacKay update."""
SKEWED_SPECTRUM = 3
"""A mean variance of this many medians shows dominant directions; white noise stays below 1.6."""
WARM_UP_SHARE, WARM_UP_SWEEPS = 1e-4, 6
"""A λ negligible beside the median curvature, and the sweeps that W needs to grow under it."""
PROBE_SAMPLES = 64
"""Enough samples to tell the median of a spectrum."""


def spectral_start(design: Design, risk: Risk, kind: type[Structure], rank: Any) -> Structure:
    """Step 1, scaled so that the scores have variance 1."""
    centred = risk.signs - np.average(risk.signs, weights=risk.weights)
    contrast = design.adjoint(risk.weights * centred)
    structure = kind.approximating(contrast / (np.linalg.norm(contrast) or 1.0), rank)
    structure.blocks[-1] /= design.forward(structure.tensor()).std() or 1.0
    structure.balance(Penalty(l2=1.0))
    return structure


def alternate(
    design: Design,
    risk: Risk,
    structure: Structure,
    penalty: float | None,
    l1: float,
    max_iter: int,
    tol: float,
) -> Fit:
    """Steps 2 to 5, from `structure`. The fit's `chosen` holds λ, whether it was given or not.

    `penalty` and `l1` are λ and μ on the mean loss.
    """
    total, scores = risk.weights.sum(), design.forward(structure.tensor())

    def sweep(risk: Risk, penalty: Penalty) -> float:
        """Steps 2 and 3. Returns the effective number of parameters."""
        nonlocal scores
        freedom = 0.0
        for k, features in enumerate(structure.designs(design.single_precision)):
            features *= 1 / design.scale
            step = newton_step(features, structure.blocks[k], scores, risk, penalty)
            structure.blocks[k], scores, freedom = step.block, step.scores, freedom + step.freedom
        structure.balance(penalty)
        return freedom

    l2, warm_up = _first_penalty(design, structure, total)
    for _ in range(warm_up):
        freedom = sweep(risk.at_sweep(0), Penalty(l2))
    l2 = _mackay_update(l2, freedom, structure) if penalty is None else penalty * total

    trace: list[float] = []
    trouble = None
    for count in range(1, max_iter + 1):
        smoothed, current = risk.at_sweep(count), Penalty(l2, l1 * total)
        before = smoothed.value(scores) + sum(map(current.value, structure.blocks))
        freedom = sweep(smoothed, current)
        after = smoothed.value(scores) + sum(map(current.value, structure.blocks))
        if not np.isfinite(after):
            raise DivergedError("the objective is no longer finite; rescale X or raise the penalty")
        trace.append(after / total)
        if penalty is None and count < ADAPTIVE_SWEEPS:
            l2 = _mackay_update(l2, freedom, structure)
        if l2 == current.l2 and smoothed.loss == risk.loss and before - after <= tol * after:
            break
    else:
        trouble = f"it still moved after {max_iter} sweeps; raise max_iter or the penalty"
    chosen = {"penalty": float(current.l2 / total)}
    return Fit(structure.tensor(), trace, trouble, chosen, intercept=scores.mean())


def _mackay_update(l2: float, freedom: float, structure: Structure) -> float:
    """Step 4. λ stays as it is when it is nearly right, or W has vanished."""
    norm = structure.squared_norm()
    if min(freedom, norm) < 1e-9 or abs(MACKAY_FACTOR * freedom / norm - l2) <= PENALTY_TOL * l2:
        return l2
    return MACKAY_FACTOR * freedom / norm


def _first_penalty(design: Design, structure: Structure, total: float) -> tuple[float, int]:
    """A λ for the start, and the number of sweeps to take before it may rise.

    A few dominant directions in X, such as each image's brightness, make the start tiny, and a
    penalty suited to them would erase W before it had found the signal. Such data gets several
    sweeps at a negligible λ.
    """
    size = sum(block.size for block in structure.blocks)
    usual = FIRST_SHARE * min(size, total) / (structure.squared_norm() or 1.0)
    medians = []
    few = len(design.X) <= PROBE_SAMPLES  # Then the probe would be a copy of X.
    for features in structure.designs(design.X if few else design.X[design.order[:PROBE_SAMPLES]]):
        rows = features.astype(np.float64) / design.scale
        rows -= rows.mean(axis=0)
        values = np.linalg.eigvalsh(rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T)
        variances = values[values > 1e-12 * abs(values[-1])] / max(rows.shape)
        if len(variances) and variances.mean() > SKEWED_SPECTRUM * np.median(variances):
            medians.append(np.median(variances))
    if not medians:
        return usual, 1
    return min(usual, WARM_UP_SHARE * total * min(medians)), WARM_UP_SWEEPS
