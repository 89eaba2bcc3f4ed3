"""Block coordinate descent on the factors of a sum of Kronecker products."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.separable import Factors, contract, positive_solver, rearrange
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.low_rank import LowRankLearner


@dataclass(repr=False, eq=False, kw_only=True)
class BCD(LowRankLearner):
    """Dictionary learning by least squares for one mode's factors at a time.

    Minimises ‖Y − XD‖² over sparse codes X (n, p) and dictionaries D (p, m) of separation rank
    `rank`. A mode's normal equations are π(XᵀX) and π(XᵀY), contracted with the other modes'
    Gram matrices and factors. See `LowRankLearner` and `DictionaryLearner` for the parameters.

    Ghassemi, Shakeri, Sarwate and Bajwa, IEEE Transactions on Signal Processing, 2020.
    """

    def _update(self, coding: Coding) -> Dictionary:
        rank, factors = self.rank_, list(coding.dictionary.factors or ())
        gram, cross = rearranged_moments(coding, self.grid_, self.shape_, self.damping)
        for mode, (p, m) in enumerate(zip(self.grid_, self.shape_, strict=True)):
            normal, target = mode_equations(gram, cross, factors, mode)
            # Surplus terms make the equations singular; a ridge at rounding level holds them.
            ridge = 1e-9 * normal.diagonal().max()
            solve = positive_solver(normal + ridge * np.eye(rank * p))
            factors[mode] = solve(target + ridge * factors[mode].reshape(-1, m)).reshape(rank, p, m)
        return Dictionary.from_factors(factors, coding.signals.dtype)


def rearranged_moments(
    coding: Coding, grid: Sequence[int], shape: Sequence[int], damping: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """π(XᵀX) and π(XᵀY) for the codes of the unnormalised sum, which are X / scales."""
    (gram, cross), scales = coding.moments(damping), coding.dictionary.scales
    gram = rearrange(gram / scales / scales[:, None], grid, grid)
    return gram, rearrange(cross / scales[:, None], grid, shape)


def mode_equations(
    gram: np.ndarray, cross: np.ndarray, factors: Factors, mode: int
) -> tuple[np.ndarray, np.ndarray]:
    """The normal equations of one mode's factors, stacked as (rank · p_k, m_k)."""
    (rank, p, m), others = factors[mode].shape, factors[:mode] + factors[mode + 1 :]
    grams = [factor[:, None] @ factor.swapaxes(1, 2) for factor in others]
    normal = contract(gram, mode, grams, rank * rank)
    normal = normal.reshape(rank, rank, p, p).swapaxes(1, 2).reshape(rank * p, rank * p)
    return normal, contract(cross, mode, others, rank).reshape(-1, m)
