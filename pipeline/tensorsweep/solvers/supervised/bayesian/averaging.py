"""Model averaging between a sparse Tucker posterior and a flat ridge fit.

Real coefficients are only roughly sparse and of low rank. Where the samples cannot tell that
model from one without structure, an average of the two is safer than either.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from tensorsweep.solvers.supervised.bayesian.posterior import Posterior
from tensorsweep.solvers.supervised.compact import compact
from tensorsweep.solvers.supervised.design import Design


class Rival(NamedTuple):
    coef: np.ndarray
    errors: np.ndarray
    """Each sample's squared error when it is left out."""


def ridge_rival(design: Design, alpha: float) -> Rival:
    from sklearn.linear_model import RidgeCV

    matrix, to_coef = compact(design)
    model = RidgeCV([alpha], store_cv_results=True).fit(matrix, design.y)
    return Rival(to_coef(model.coef_), model.cv_results_.ravel())


def averaged(design: Design, posterior: Posterior, rival: Rival) -> Posterior:
    """`posterior`, with the rival weighted by the probability that it predicts better."""
    errors = (design.y - design.forward(posterior.mean)) ** 2
    gains = errors * (posterior.error / errors.mean()) - rival.errors
    weight = ndtr(gains.mean() * np.sqrt(design.n) / (gains.std() or np.inf))
    return replace(posterior, mean=(1 - weight) * posterior.mean + weight * rival.coef)
