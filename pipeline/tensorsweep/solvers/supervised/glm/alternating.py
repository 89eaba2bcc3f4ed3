"""The alternating loop behind every low-rank generalised linear model.

For standardised samples X_i, a risk R of their scores, and the blocks of a low-rank W:

    minimise  R(⟨W, X_i⟩ + ⟨γ, z_i⟩ + b) + λ/2 Σ ‖block‖² + μ Σ ‖block‖₁

This is Algorithm 1 of Kwon's thesis, with one Newton step for each block in place of a full
minimisation.

1. Start from a low-rank approximation of Σ y_i X_i, the difference of the class means.
2. For each block, contract the samples with the other blocks and take one Newton step.
3. Rebalance the blocks, which lowers the penalty and leaves W alone.
4. Unless λ is given, set it in proportion to (effective number of parameters) / Σ ‖block‖².
   This is MacKay's update, which seeks the Gaussian prior that makes the outcomes most likely.
5. Repeat from 2 until neither the objective nor λ moves.

Several classes have a W each, and take their steps in turn under one λ.
"""

from typing import Any, NamedTuple

import numpy as np

from tensorsweep.errors import DivergedError
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.glm.newton import newton_step
from tensorsweep.solvers.supervised.glm.structure import Penalty, Structure
from tensorsweep.solvers.supervised.losses import EXACT_LOSS, Outcome, Risk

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


class Solution(NamedTuple):
    structures: list[Structure]
    scores: np.ndarray
    """(outputs, samples), with the intercept and the covariates' effect."""
    penalty: float
    """λ on the mean loss, whether it was given or not."""
    trace: list[float]
    converged: bool

    def tensors(self) -> np.ndarray:
        """(outputs, *shape)."""
        return np.array([structure.tensor() for structure in self.structures])


def spectral_start(design: Design, risk: Risk, kind: type[Structure], rank: Any) -> Structure:
    """Step 1, scaled so that the scores have variance 1."""
    centred = risk.targets - np.average(risk.targets, weights=risk.weights)
    contrast = design.adjoint(risk.weights * centred)
    structure = kind.approximating(contrast / (np.linalg.norm(contrast) or 1.0), rank)
    structure.blocks[-1] /= design.forward(structure.tensor()).std() or 1.0
    structure.balance(Penalty(l2=1.0))
    return structure


def alternate(
    design: Design,
    outcome: Outcome,
    structures: list[Structure],
    penalty: float | None,
    l1: float,
    max_iter: int,
    tol: float,
) -> Solution:
    """Steps 2 to 5, from a structure for each output. `penalty` and `l1` are on the mean loss."""
    first = outcome.risks[0]
    total = first.weights.sum()
    scores = np.array([design.forward(s.tensor()) + first.first_score() for s in structures])

    def sweep(outcome: Outcome, penalty: Penalty) -> float:
        """Steps 2 and 3. Returns the effective number of parameters, times the dispersion."""
        freedom = 0.0
        for output, structure in enumerate(structures):
            risk = outcome.given(output, scores)
            for k, features in enumerate(structure.designs(design.single_precision)):
                features *= 1 / design.scale
                structure.blocks[k], scores[output], used = newton_step(
                    features, structure.blocks[k], scores[output], risk, penalty, design.covariates
                )
                freedom += used
            structure.balance(penalty)
        return freedom * first.dispersion(scores[0], freedom)

    def objective(outcome: Outcome, penalty: Penalty) -> float:
        blocks = (block for structure in structures for block in structure.blocks)
        return float(outcome.losses(scores).sum()) + sum(map(penalty.value, blocks))

    l2, warm_up = min(_first_penalty(design, structure, total) for structure in structures)
    for _ in range(warm_up):
        freedom = sweep(outcome.at_sweep(0), Penalty(l2))
    l2 = _mackay_update(l2, freedom, structures) if penalty is None else penalty * total

    trace: list[float] = []
    for count in range(1, max_iter + 1):
        smoothed, current = outcome.at_sweep(count), Penalty(l2, l1 * total)
        before = objective(smoothed, current)
        freedom = sweep(smoothed, current)
        after = objective(smoothed, current)
        if not np.isfinite(after):
            raise DivergedError("the objective is no longer finite; rescale X or raise the penalty")
        trace.append(after / total / (1 if outcome.softmax else len(structures)))
        if penalty is None and count < ADAPTIVE_SWEEPS:
            l2 = _mackay_update(l2, freedom, structures)
        still = before - after <= tol * after + EXACT_LOSS * total
        if converged := bool(l2 == current.l2 and outcome.is_sharp(count) and still):
            break
    return Solution(structures, scores, float(current.l2 / total), trace, converged)


def _mackay_update(l2: float, freedom: float, structures: list[Structure]) -> float:
    """Step 4. λ stays as it is when it is nearly right, or W has vanished."""
    norm = sum(structure.squared_norm() for structure in structures)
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
