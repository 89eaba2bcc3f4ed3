"""The exact posterior of B in y = AB + noise, under vec B ~ N(0, σ²/α · Σ₁ ⊗ … ⊗ Σ_K).

With Σ_k = R_kᵀR_k this is ridge regression on the features F = A ×₁ R₁ … ×_K R_K. It is solved
among the entries or among the samples, whichever are fewer. Several outputs share one prior.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from tensorsweep.solvers.search import Candidate, Search
from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.estimator import Fit
from tensorsweep.solvers.supervised.evidence import compress, evidence
from tensorsweep.solvers.supervised.kronecker.kernels import (
    DOUBLE_ENTRIES,
    SLAB_ENTRIES,
    Roots,
    kernels,
    transform,
)
from tensorsweep.solvers.supervised.validation import when_held_out

PENALTIES = np.logspace(1, -10, 23)
"""Those that are validated, as shares of ‖F‖²: from one that leaves little, down to rounding."""
PATIENCE, PLATEAU = 4, 0.02
"""The search ends a hundredfold past the best α, not counting steps whose error is this near."""


class Posterior:
    """What both forms share. `folds` is empty for leave-one-out."""

    def __init__(self, design: Design, roots: Roots, folds: Sequence[Design]) -> None:
        self.design, self.roots, self.folds = design, roots, folds
        self._systems: dict[Design, tuple[np.ndarray, np.ndarray]] = {}
        self._rounding = np.finfo(float).eps

    def _system(self, fold: Design) -> tuple[np.ndarray, np.ndarray]:
        """(M, v), where the weights solve (M + αI) w = v."""
        raise NotImplementedError

    def _predict(self, fold: Design, weights: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _coef(self, weights: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _spread(self, inverse_root: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's posterior variance over σ², and one less each sample's leverage."""
        raise NotImplementedError

    def likeliest_penalty(self) -> float:
        raise NotImplementedError

    def validated_penalty(self) -> float:
        """The α of least error on the folds."""

        def candidate(alpha: float, _: None) -> Candidate[float, None]:
            errors = (self._fold_residuals(alpha) ** 2).sum(axis=1)
            return Candidate(alpha, None, errors[~np.isnan(errors)])

        search = Search[float, None](candidate, plateau=PLATEAU)
        search.grow(np.trace(self._system(self.design)[0]) * PENALTIES, PATIENCE)
        return search.best.size

    def fit(self, alpha: float) -> Fit:
        """The posterior mean and variance, (outputs, *shape), and the held-out residuals."""
        design, targets = self.design, self.design.centre(self.design.targets)
        weights, root, alpha = self._solve(design, alpha)
        residuals = targets - self._predict(design, weights)
        noise = max(np.vdot(targets, residuals), 0) / (design.freedom * targets.shape[1])
        variance, slack = self._spread(solve_triangular(root, np.eye(len(root)), lower=True), alpha)
        if self.folds:
            held_out = self._fold_residuals(alpha)
        else:  # A sample alone in its level of a covariate cannot be left out.
            held_out = residuals / np.where(slack > self._rounding, slack, np.nan)[:, None]
        coef = self._coef(weights).astype(np.float64)
        return Fit(
            coef,
            [float(np.mean(residuals**2))],
            variance=np.broadcast_to(noise * variance.reshape(design.shape), coef.shape),
            held_out=held_out,
            leverage=float(1 - slack.mean()),
        )

    def _solve(self, fold: Design, alpha: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The weights, their system's Cholesky factor, and α raised above its rounding errors."""
        if fold not in self._systems:
            self._systems[fold] = self._system(fold)
        matrix, right = self._systems[fold]
        alpha = max(alpha, 16 * self._rounding * np.trace(matrix))
        root = cholesky(matrix + alpha * np.eye(len(matrix)), lower=True, check_finite=False)
        return cho_solve((root, True), right, check_finite=False), root, alpha

    def _fold_residuals(self, alpha: float) -> np.ndarray:
        targets = self.design.targets
        parts = (f.centre(targets) - self._predict(f, self._solve(f, alpha)[0]) for f in self.folds)
        return when_held_out(self.folds, parts)


class AmongEntries(Posterior):
    def __init__(self, design: Design, roots: Roots, folds: Sequence[Design]) -> None:
        super().__init__(design, roots, folds)
        samples = design.columns(slice(None)).reshape(-1, *design.shape)
        self._features = transform(samples, roots).reshape(design.n, -1)

    def likeliest_penalty(self) -> float:
        rows, targets, rest = compress(self._features, self.design.centre(self.design.targets))
        return evidence(rows @ rows.T, targets, self.design.freedom, rest).penalty

    def _system(self, fold: Design) -> tuple[np.ndarray, np.ndarray]:
        rows = fold.centre(self._features)[fold.train]
        return rows.T @ rows, rows.T @ fold.centre(self.design.targets)[fold.train]

    def _predict(self, fold: Design, weights: np.ndarray) -> np.ndarray:
        return fold.centre(self._features @ weights)

    def _coef(self, weights: np.ndarray) -> np.ndarray:
        return transform(weights.T.reshape(-1, *self.design.shape), self.roots, transpose=True)

    def _spread(self, inverse_root: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        centring = 1 / self.design.n + (self.design.covariates**2).sum(axis=1)
        leverage = ((self._features @ inverse_root.T) ** 2).sum(axis=1)
        return (self._coef(inverse_root.T) ** 2).sum(axis=0), 1 - centring - leverage


class AmongSamples(Posterior):
    def __init__(self, design: Design, roots: Roots, folds: Sequence[Design]) -> None:
        super().__init__(design, roots, folds)
        first = roots[0]
        vectors, spectrum = (None, first**2) if first.ndim == 1 else (first.T, np.ones(len(first)))
        (self._kernel,) = kernels(design.X, design.scale, roots, 0, vectors, spectrum[None])
        if design.X.size > DOUBLE_ENTRIES:
            self._rounding = design.eps / np.sqrt(design.n)

    def likeliest_penalty(self) -> float:
        return evidence(*self._system(self.design), self.design.freedom).penalty

    def _system(self, fold: Design) -> tuple[np.ndarray, np.ndarray]:
        kernel = fold.centre_kernel(self._kernel[np.ix_(fold.train, fold.train)])
        return kernel, fold.centre(self.design.targets)[fold.train]

    def _predict(self, fold: Design, weights: np.ndarray) -> np.ndarray:
        dual = np.zeros((len(fold.train), weights.shape[1]))
        dual[fold.train] = weights
        return fold.centre(self._kernel @ (fold.centre(dual) * fold.train[:, None]))

    def _coef(self, weights: np.ndarray) -> np.ndarray:
        """Σ Aᵀ weights, for each column."""
        design, weights = self.design, self.design.centre(weights).T.astype(self.design.X.dtype)
        sums = weights @ design.flat
        sums -= np.outer(weights.sum(axis=1, dtype=np.float64), design.mean)
        sums /= float(design.scale)
        half = transform(sums.reshape(-1, *design.shape), self.roots)
        return transform(half, self.roots, transpose=True)

    def _spread(self, inverse_root: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        columns = self.design.centre(inverse_root.T)
        diagonals = [root**2 if root.ndim == 1 else (root**2).sum(axis=0) for root in self.roots]
        variance = reduce(np.multiply.outer, diagonals)
        step = max(SLAB_ENTRIES // variance.size, 1)
        for start in range(0, len(columns), step):
            part = self._coef(columns[:, start : start + step])
            variance -= np.einsum("i...,i...->...", part, part)
        return variance / alpha, alpha * (columns**2).sum(axis=1)


def posterior(design: Design, roots: Roots, folds: Sequence[Design]) -> Posterior:
    form = AmongEntries if design.flat.shape[1] < design.freedom else AmongSamples
    return form(design, roots, folds)
