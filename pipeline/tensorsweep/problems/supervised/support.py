"""How well estimated coefficients find the entries at which the true ones are not zero."""

from typing import Any

import numpy as np

from tensorsweep.problems.supervised.predictions import Predictions, auc


def support_metrics(coef: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Nothing for a dense truth. The AUC needs no zeros in `coef`, so it suits every solver."""
    if np.count_nonzero(truth) == truth.size or not np.isfinite(coef).all():
        return {}
    true, found = truth.ravel() != 0, coef.ravel() != 0
    hits, sizes = float(np.sum(true & found)), np.abs(coef).ravel()
    area = auc([Predictions(true, found, np.column_stack([sizes, sizes]))])
    metrics = {"support_auc": area or 0.0, "support_recall": hits / true.sum()}
    return metrics | {"support_precision": hits / found.sum()} if found.any() else metrics


def coef_coverage(fit: Any, truth: np.ndarray) -> dict[str, float]:
    """The share of the truth's non-zero entries inside the fit's 95% intervals, if it has any."""
    ends = np.asarray(fit.coef_interval()) if hasattr(fit, "coef_interval") else np.zeros(0)
    if ends.shape != (2, *truth.shape):
        return {}
    return {"coef_coverage": float(((ends[0] <= truth) & (truth <= ends[1]))[truth != 0].mean())}
