"""STARK: a nuclear-norm penalty on the rearranged dictionary, minimised by ADMM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.separable import fit_factors, fold_back, positive_solver, rearrange
from tensorsweep.algebra.tensor import mode_dot, unfold
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.learner import DictionaryLearner
from tensorsweep.solvers.dictionary.reseeding import split_atoms, split_slices
from tensorsweep.solvers.parameters import count, positive

MIN_USES = 20  # With fewer uses of each atom, moving single atoms gains only by overfitting.
RANK_CUTOFF = 0.3  # Terms this strong beside the first count towards the rank in an escape.


@dataclass(repr=False, eq=False, kw_only=True)
class STARK(DictionaryLearner):
    """Structured dictionary learning by regularised low-rank tensor recovery.

    Minimises ½‖Y − XD‖² + λ Σ_k ‖π(D)_(k)‖_* over sparse codes X (n, p) and D (p, m). The penalty
    favours a low separation rank without fixing one, so the result is a full matrix.

    Parameters
    ----------
    penalty : λ, as a multiple of the spectral norm that the residual's gradient would have if the
        residual were white noise. It follows the data's scale and shrinks as the fit improves.
    admm_steps : ADMM steps in each round. See `DictionaryLearner` for the rest.

    Ghassemi, Shakeri, Sarwate and Bajwa, IEEE Transactions on Signal Processing, 2020.
    """

    penalty: float = 1.0
    admm_steps: int = 5

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        positive("penalty", self.penalty, zero=True)
        count("admm_steps", self.admm_steps)

    def _start(self, signals: np.ndarray) -> Dictionary:
        return Dictionary(super()._start(signals).atoms, signals.dtype)

    def _update(self, coding: Coding) -> Dictionary:
        atoms, modes = coding.dictionary.atoms, range(len(self.grid_))
        tensor = rearrange(atoms.astype(np.float64), self.grid_, self.shape_)
        energy, variance = coding.energies.mean(), coding.residuals.mean() / atoms.shape[1]
        weight = self.penalty * np.sqrt(variance * energy * atoms.size / max(tensor.shape))
        gamma = energy / len(modes)
        gram, cross = coding.moments()
        solve = positive_solver(gram + len(modes) * gamma * np.eye(len(gram)))
        # The multipliers A_k are held divided by γ.
        multipliers = [np.zeros_like(tensor) for _ in modes]
        for _ in range(self.admm_steps):
            copies = [shrink(tensor - multipliers[k], k, weight / gamma) for k in modes]
            multipliers = [multipliers[k] - (tensor - copies[k]) for k in modes]
            consensus = fold_back(np.sum(multipliers + copies, axis=0), self.grid_, self.shape_)
            atoms = solve(cross + gamma * consensus)
            tensor = rearrange(atoms, self.grid_, self.shape_)
        return Dictionary(atoms, coding.signals.dtype)

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        """Split a slice of the nearest sum of products or, at every other attempt, single atoms."""
        atoms, dtype = coding.dictionary.atoms.astype(np.float64), coding.signals.dtype
        attempt = failures
        if coding.codes.nnz >= MIN_USES * len(atoms):
            attempt, singly = divmod(failures, 2)
            if singly:
                return Dictionary(split_atoms(coding, attempt), dtype)
        tensor = rearrange(atoms, self.grid_, self.shape_)
        values = np.linalg.svdvals(unfold(tensor, int(np.argmax(tensor.shape))))
        rank = int((values > RANK_CUTOFF * values[0]).sum())
        factors = fit_factors(atoms, self.grid_, self.shape_, rank)
        split = Dictionary.from_factors(split_slices(coding, factors, attempt), dtype)
        return Dictionary(split.atoms, dtype)


def shrink(tensor: np.ndarray, mode: int, threshold: float) -> np.ndarray:
    """`tensor` with the singular values of one unfolding soft-thresholded."""
    matrix = unfold(tensor, mode)
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    kept = squares > threshold**2
    vectors, factors = vectors[:, kept], 1 - threshold / np.sqrt(squares[kept])
    return mode_dot(tensor, (vectors * factors) @ vectors.T, mode)
