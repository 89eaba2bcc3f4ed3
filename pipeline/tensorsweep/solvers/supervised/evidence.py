"""The marginal likelihood of a ridge model: y ~ N(0, σ² (I + K/α)), with σ² integrated out."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import logsumexp

NOISE_RATIOS = np.logspace(4, -10, 85)
"""The α that are tried, as the prior's ratio of the noise's variance to the signal's."""


class Evidence(NamedTuple):
    log: float
    """Up to a constant, averaged over α under Jeffreys' prior on the signal's share of y."""
    penalty: float
    """The most probable α."""


def evidence(kernel: np.ndarray, targets: np.ndarray, freedom: int, rest: float = 0.0) -> Evidence:
    """`targets` is (rows, outputs), and the outputs share σ and α.

    `freedom` counts the independent samples. `rest` is any sum of squares that lies outside the
    rows. One reduction of K to tridiagonal form serves every α, at a fifth of the cost of its
    eigenvectors.
    """
    # A row of zeros changes nothing, and spares LAPACK a matrix of one entry.
    kernel, targets = np.pad(kernel, (0, 1)), np.pad(targets, ((0, 1), (0, 0)))
    alphas = NOISE_RATIOS * (np.trace(kernel) / freedom or 1.0)
    work = int(lapack.dsytrd_lwork(len(kernel), lower=1)[0])
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(kernel.T, 1, work, overwrite_a=1)
    targets[1:] = lapack.dormqr("L", "T", reflectors[1:, :-1], scales, targets[1:], work)[0]

    logs = np.full(len(alphas), -np.inf)
    for k, alpha in enumerate(alphas):
        pivots, _, solved, failed = lapack.dptsv(1 + diagonal / alpha, beside / alpha, targets)
        if failed:  # α has fallen below the rounding errors of K.
            break
        squares = max(np.vdot(targets, solved) + rest, np.finfo(float).tiny)
        logs[k] = -targets.shape[1] / 2 * (np.log(pivots).sum() + freedom * np.log(squares))
    logs += np.log(np.sqrt(NOISE_RATIOS) / (1 + NOISE_RATIOS))
    return Evidence(float(logsumexp(logs)), float(alphas[logs.argmax()]))


def compress(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A tall regression as (rows, targets, rest), with the same evidence and a row a feature.

    A row of zeros comes first, so that differences from the first row are the rows themselves.
    """
    size = features.shape[1]
    upper = np.asarray(np.linalg.qr(np.hstack([features, targets]), mode="r"))
    rows = np.pad(upper[:size], ((1, 0), (0, 0)))
    return rows[:, :size], rows[:, size:], float(np.sum(upper[size:] ** 2))
