"""Where the alternating loop starts, and under what penalty."""

from typing import Any

import numpy as np

from tensorsweep.solvers.supervised.glm.losses import Penalty, Risk
from tensorsweep.solvers.supervised.glm.structure import Structure
from tensorsweep.solvers.supervised.standardised import Standardised

FIRST_SHARE = 0.3
QUIET_SHARE = 1e-4
QUIET_SWEEPS = 6
LOUD = 3
PROBE_SAMPLES = 64


def spectral_start(
    samples: Standardised, risk: Risk, kind: type[Structure], rank: Any
) -> Structure:
    """A low-rank approximation of the difference of the class means, with scores of variance 1."""
    centred = risk.signs - np.average(risk.signs, weights=risk.weights)
    contrast = samples.combination(risk.weights * centred)
    structure = kind.approximating(contrast / (np.linalg.norm(contrast) or 1.0), rank)
    structure.blocks[-1] /= samples.scores(structure.tensor()).std() or 1.0
    structure.balance(Penalty(l2=1.0))
    return structure


def first_penalty(samples: Standardised, risk: Risk, structure: Structure) -> tuple[float, int]:
    """A λ for the start, and the number of sweeps to take before it may rise.

    One sweep at a share of (parameters) / Σ ‖block‖² usually serves. But a few loud directions
    in X, such as each image's brightness, dominate the start and make it tiny, and a penalty
    suited to them would erase W before it had found the signal. Such data gets several sweeps at
    a λ far below the curvature in a typical direction.
    """
    total = risk.weights.sum()
    size = sum(block.size for block in structure.blocks)
    usual = FIRST_SHARE * min(size, total) / (structure.squared_norm() or 1.0)
    probe = samples.X[:: max(len(samples.X) // PROBE_SAMPLES, 1)]
    spectra = [_principal_variances(design / samples.scale) for design in structure.designs(probe)]
    quiet = [np.median(s) for s in spectra if len(s) and s.mean() > LOUD * np.median(s)]
    return (min(usual, QUIET_SHARE * total * min(quiet)), QUIET_SWEEPS) if quiet else (usual, 1)


def _principal_variances(design: np.ndarray) -> np.ndarray:
    """The variances along those principal axes of a design that have any."""
    rows = design - design.mean(axis=0, dtype=np.float64)
    values = np.linalg.eigvalsh(rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T)
    return values[values > 1e-12 * abs(values[-1])] / max(rows.shape)
