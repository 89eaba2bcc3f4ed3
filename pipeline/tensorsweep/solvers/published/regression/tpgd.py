"""Tensor projected gradient descent, as published. The two baselines run the same loop.

Ahmed, Raja and Bajwa, "Tensor Regression Using Low-Rank and Sparse Tucker Decompositions", 2020.
The algorithm boxes are those of Bajwa's talk, and the constants those of the authors' experiments.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.algebra.tensor import multi_mode_dot, unfold
from tensorsweep.errors import DivergedError
from tensorsweep.solvers.parameters import count, per_mode, positive
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.least_squares import LeastSquares
from tensorsweep.solvers.supervised.projected.sparse_hosvd import sparse_components
from tensorsweep.solvers.supervised.regressor import LinearRegressor

RESPONSE_NORM = 83.0
"""‖y‖ in the published experiment, to which the start's size and the tolerance refer."""
DIVERGED = 1e6
"""A converging descent never takes the loss to this many times that of its start."""


@dataclass(repr=False, eq=False, kw_only=True)
class PublishedDescent(LinearRegressor):
    """Repeat B ← H(B − μ 𝒳*(𝒳B − y)) from a standard normal B.

    The constants suit the published experiment's units, so the data are centred and brought to
    them: entries of variance 1/n, and ‖y‖ = 83. There that changes next to nothing.

    Parameters
    ----------
    step : μ.
    max_iter : the most steps.
    tol : stop once ‖y − 𝒳B‖² changes by no more than this in a step.
    random_state : seeds the start.
    """

    step: float = 0.1
    max_iter: int = 5000
    tol: float = 1e-7
    random_state: Any = 0

    def check_shape(self, shape: tuple[int, ...]) -> None:
        positive("step", self.step)
        count("max_iter", self.max_iter)
        positive("tol", self.tol, zero=True)

    def _solve(self, design: LeastSquares) -> Fit:
        rng = np.random.default_rng(self.random_state)
        unit = np.linalg.norm(design.y) / RESPONSE_NORM
        coef = unit * rng.standard_normal(design.shape)
        residual, descent = design.residual_and_descent(coef)
        losses, trouble = [float(residual @ residual)], None
        for _ in range(self.max_iter):
            coef = self._project(coef + self.step * descent, rng)
            residual, descent = design.residual_and_descent(coef)
            losses.append(float(residual @ residual))
            if not losses[-1] < DIVERGED * losses[0]:
                raise DivergedError(f"the step {self.step} is too long for this design; lower it")
            if abs(losses[-1] - losses[-2]) <= self.tol * unit**2:
                break
        else:
            trouble = f"the loss was still changing after {self.max_iter} steps"
        return Fit(coef, [loss / design.n for loss in losses[1:]], trouble)

    def _project(self, tensor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError


@dataclass(repr=False, eq=False)
class TPGDPublished(PublishedDescent):
    """Projected gradient descent in which H is the sparse HOSVD.

    The box leaves the sparse principal components open. The authors find them by Hein and
    Bühler's inverse power method, and we by truncated power steps with the same deflation. As in
    their experiments, the bound on ‖G‖₁ is not enforced.

    Parameters
    ----------
    rank : the Tucker rank: one number, or one for each mode.
    sparsity : the non-zeros in each principal component, about rank × the true column sparsity.
    """

    rank: Any
    sparsity: Any

    def check_shape(self, shape: tuple[int, ...]) -> None:
        super().check_shape(shape)
        per_mode("rank", self.rank, shape)
        per_mode("sparsity", self.sparsity, shape)

    def _project(self, tensor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        ranks = per_mode("rank", self.rank, tensor.shape)
        nonzeros = per_mode("sparsity", self.sparsity, tensor.shape)
        factors = [
            sparse_components(unfold(tensor, k), ranks[k], nonzeros[k], taper=False)
            for k in range(tensor.ndim)
        ]
        core = multi_mode_dot(tensor, [factor.T for factor in factors])
        return multi_mode_dot(core, factors)
