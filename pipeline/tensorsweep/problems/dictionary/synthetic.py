"""Sparse combinations of the atoms of a random dictionary of low separation rank."""

from math import prod

import numpy as np
from pydantic import Field, PositiveInt

from tensorsweep.algebra.separable import kronecker_sum, unit
from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Context, Instance, Layout, Source, Stream
from tensorsweep.problems.dictionary.protocol import Training, Truth
from tensorsweep.solvers.coding.checks import mode_counts


class Synthetic(Source):
    """y = Dx + noise, with D = N(Σ_r D₁ʳ ⊗ … ⊗ D_Kʳ) from Gaussian factors with unit atoms."""

    shape: tuple[PositiveInt, ...] = Field(
        (4, 5, 6), min_length=1, description="The shape of one sample."
    )
    atoms: PositiveInt | tuple[PositiveInt, ...] | None = Field(
        None,
        description="Atoms along each mode, by default half as many again as its size. Learners "
        "are told this number, unless they set n_atoms.",
    )
    true_rank: PositiveInt = Field(1, description="The separation rank; 1 is a Kronecker product.")
    true_sparsity: PositiveInt = Field(
        3, description="The atoms in each sample, whose coefficients are standard Gaussian."
    )
    n_samples: PositiveInt = Field(1000, description="The number of training samples.")
    noise: float = Field(0.0, ge=0, description="The standard deviation of each entry's noise.")
    n_test: PositiveInt = Field(2000, description="The number of test samples.")

    def grid(self) -> tuple[int, ...]:
        """The atoms along each mode."""
        default = [size + size // 2 for size in self.shape]
        grid = mode_counts("atoms", default if self.atoms is None else self.atoms, len(self.shape))
        if self.true_sparsity > prod(grid):
            raise InfeasibleError(
                f"true_sparsity {self.true_sparsity} is above the {prod(grid)} atoms"
            )
        return grid

    def layout(self, context: Context) -> Layout:
        p, m = prod(self.grid()), prod(self.shape)
        return Layout(self.shape, nbytes=48 * (self.n_samples + self.n_test) * m + 48 * p * (p + m))

    def instance(self, context: Context) -> Instance:
        atoms = context.draw("truth", draw_atoms, self.shape, self.grid(), self.true_rank)
        train = self._mix(context, atoms, self.n_samples, "design", "noise")
        test = self._mix(context, atoms, self.n_test, "test", "test")
        truth = Truth(atoms, self.true_sparsity, test)
        return Instance(Training(train.reshape(-1, *self.shape), self.grid()), truth)

    def _mix(
        self, context: Context, atoms: np.ndarray, count: int, codes: Stream, noise: Stream
    ) -> np.ndarray:
        supports, values = context.draw(codes, draw_codes, count, len(atoms), self.true_sparsity)
        signals = np.zeros((count, atoms.shape[1]))
        for support, value in zip(supports.T.astype(int), values.T, strict=True):
            signals += value[:, None] * atoms[support]
        if self.noise:
            draw = context.draw(noise, draw_noise, signals.shape, nbytes=signals.nbytes)
            signals += self.noise * draw
        return signals


def draw_atoms(
    rng: np.random.Generator, shape: tuple[int, ...], grid: tuple[int, ...], rank: int
) -> np.ndarray:
    """Unit atoms (p, m). The terms of a lower rank are among those of a higher."""
    modes = zip(rng.spawn(len(shape)), grid, shape, strict=True)
    return unit(kronecker_sum([unit(own.standard_normal((rank, p, m))) for own, p, m in modes]))


def draw_codes(rng: np.random.Generator, count: int, atoms: int, sparsity: int) -> np.ndarray:
    """(2, count, sparsity): uniform supports, by Floyd's algorithm, and their coefficients."""
    for_supports, for_values = rng.spawn(2)
    tops = np.arange(atoms - sparsity, atoms)
    supports = np.floor(for_supports.random((count, sparsity)) * (tops + 1))
    for k, top in enumerate(tops):
        supports[(supports[:, :k] == supports[:, k : k + 1]).any(axis=1), k] = top
    return np.stack([supports, for_values.standard_normal((count, sparsity))])


def draw_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape)
