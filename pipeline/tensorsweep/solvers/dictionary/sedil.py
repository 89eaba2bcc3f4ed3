"""SeDiL: codes and Kronecker factors together, by conjugate gradients on a product of spheres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.separable import contract, rearrange
from tensorsweep.algebra.tensor import unfold
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.dictionary.learner import DictionaryLearner
from tensorsweep.solvers.dictionary.spheres import Point, conjugate_gradients
from tensorsweep.solvers.parameters import count, positive


@dataclass(repr=False, eq=False, kw_only=True)
class SeDiL(DictionaryLearner):
    """Separable dictionary learning.

    Minimises, over dense codes X (n, p) and D = D₁ ⊗ … ⊗ D_K with unit atoms d_ka together,

        ½‖Y − XD‖² + λ Σ ln(1 + μX²) − κ Σ_k Σ_{a≠b} ln(1 − ⟨d_ka, d_kb⟩²).

    Each round starts X from the sparse coder and takes `steps` Riemannian conjugate-gradient
    steps on a batch of samples. The weights are relative to σ², the residual's variance there.

    Parameters
    ----------
    penalty : λ / σ².
    sharpness : μσ².
    incoherence : κ / (σ² × the batch's size).
    steps : conjugate-gradient steps in each round.
    batch_size : samples drawn for each round. See `DictionaryLearner` for the rest.

    Hawe, Seibert and Kleinsteuber, "Separable Dictionary Learning", CVPR 2013.
    """

    penalty: float = 2.0
    sharpness: float = 1.0
    incoherence: float = 0.001
    steps: int = 5
    batch_size: int = 512

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        for name in ("penalty", "sharpness", "incoherence"):
            positive(name, getattr(self, name), zero=True)
        count("steps", self.steps)
        count("batch_size", self.batch_size)

    def _update(self, coding: Coding) -> Dictionary:
        used = np.flatnonzero(np.diff(coding.codes.indptr))
        rows = self._rng.permutation(used)[: self.batch_size]
        # Work in units of σ, taken as 1e-4 of the signals' size at least so that it can divide.
        floor = 1e-8 * coding.energies.sum() / len(used)
        sigma = np.sqrt(max(coding.residuals[rows].mean(), floor) / coding.signals.shape[1])
        signals = (coding.signals[rows] / sigma).astype(np.float32)
        codes = (coding.codes[rows] / sigma).astype(np.float32).toarray()
        start = [codes, *(factor[0] for factor in coding.dictionary.factors or ())]
        objective = Objective(signals, self.penalty, self.sharpness, self.incoherence * len(rows))
        _, *factors = conjugate_gradients(objective, start, objective.step_sizes(start), self.steps)
        return Dictionary.from_factors([f[None] for f in factors], coding.signals.dtype)


@dataclass(frozen=True)
class Objective:
    """SeDiL's objective at the point [X, D₁, …, D_K], with the weights λ, μ and κ."""

    signals: np.ndarray
    penalty: float
    sharpness: float
    barrier: float

    def __call__(self, point: Point) -> tuple[float, Point]:
        """The value and the Euclidean gradient."""
        codes, *factors = point
        dictionary = Dictionary.from_factors([f[None] for f in factors], codes.dtype)
        errors = dictionary.combine(codes) - self.signals
        growth = 1 + self.sharpness * codes**2
        value = np.square(errors).sum(axis=1).sum(dtype=float) / 2
        value += self.penalty * np.log(growth).sum(axis=1).sum(dtype=float)
        shrinkage = 2 * self.penalty * self.sharpness * codes / growth
        gradient = [dictionary.correlate(errors) + shrinkage]
        whole = rearrange(codes.T @ errors, *zip(*(f.shape for f in factors), strict=True))
        for mode, factor in enumerate(factors):
            fit = contract(whole, mode, factors[:mode] + factors[mode + 1 :], 1)
            overlaps = factor @ factor.T - np.eye(len(factor))
            squared_sines = np.maximum(1 - overlaps**2, 1e-6)
            value -= self.barrier * np.log(squared_sines).sum()
            repulsion = 4 * self.barrier * (overlaps / squared_sines) @ factor
            gradient.append(fit.reshape(factor.shape) + repulsion)
        return float(value), gradient

    def step_sizes(self, point: Point) -> Point:
        """Rough inverse curvatures: the codes' and each factor atom's differ by orders of size."""
        codes, *factors = point
        energies = np.square(codes).sum(axis=0, dtype=float).reshape([len(f) for f in factors])
        redundancy = codes.shape[1] / self.signals.shape[1]
        sizes = [np.array(1 / (2 * self.penalty * self.sharpness + redundancy), codes.dtype)]
        for mode in range(len(factors)):
            curvature = unfold(energies, mode).sum(axis=1, keepdims=True)
            sizes.append(1 / (curvature + 0.01 * curvature.mean()))  # Finite for unused atoms.
        return sizes
