"""Sparse Tucker coefficients, as Ahmed, Raja and Bajwa (2020) draw them, and variants."""

from math import prod
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.problems.api import Context, Instance, Layout, Source
from tensorsweep.problems.regression.designs import Population, draw_design, inner_products
from tensorsweep.problems.regression.truth import Truth
from tensorsweep.problems.splits import Samples
from tensorsweep.solvers.parameters import per_mode

PerMode = PositiveInt | tuple[PositiveInt, ...]


class Synthetic(Source):
    """y = ⟨X, G ×₁ U₁ … ×_K U_K⟩ + noise, with sparse unit columns in each U_k."""

    shape: tuple[PositiveInt, ...] = Field(
        (20, 20, 10), min_length=1, description="The shape of one sample."
    )
    true_rank: PerMode = Field(3, description="The Tucker rank of the coefficients.")
    true_sparsity: PerMode | None = Field(
        None, description="The non-zeros in each factor column; by default the columns are dense."
    )
    n_samples: int = Field(500, ge=2, description="The number of training samples.")
    noise: float = Field(0.1, ge=0, description="The standard deviation of the noise in y.")
    core: Literal["uniform", "gaussian"] = Field(
        "uniform",
        description="Core entries: uniform on [2, 27], or centred Gaussian of the same power.",
    )
    design: Literal["gaussian", "rademacher", "uniform"] = Field(
        "gaussian", description="The distribution of the samples' entries."
    )
    design_variance: Literal["1/n", "unit"] = Field(
        "1/n",
        description="The entries' variance. With 1/n, as published, the error levels off as n "
        "grows; with unit it falls as 1/√n.",
    )
    correlation: float = Field(
        0.0,
        gt=-1,
        lt=1,
        description="The correlation of neighbouring entries along each mode; it decays "
        "geometrically with distance.",
    )
    n_test: int = Field(
        5000, ge=1, description="Test samples, for a solver whose test error has no closed form."
    )

    def _sizes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        ranks = per_mode("true_rank", self.true_rank, self.shape)
        return ranks, per_mode("true_sparsity", self.true_sparsity or self.shape, self.shape)

    def layout(self, context: Context) -> Layout:
        self._sizes()
        n, size = self.n_samples, prod(self.shape)
        # The design, a validation fold's copy of it, the baselines' kernels and some iterates.
        return Layout(self.shape, nbytes=8 * n * size + 40 * n * min(n, size) + 400 * size)

    def instance(self, context: Context) -> Instance:
        n = self.n_samples
        coef = context.draw("truth", draw_coef, self.shape, *self._sizes(), self.core)
        noise = context.draw("noise", draw_noise, n)
        deviation = n**-0.5 if self.design_variance == "1/n" else 1.0
        family = (self.shape, self.design, self.correlation, deviation)
        X = context.draw("design", draw_design, n, *family, nbytes=4 * n * coef.size)
        truth = Truth(coef, self.noise, Population(*family), self.n_test, context)
        return Instance(Samples(X, inner_products(X, coef) + self.noise * noise), truth)


def draw_coef(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    ranks: tuple[int, ...],
    sparsity: tuple[int, ...],
    core: str,
) -> np.ndarray:
    """Each column has a uniform support, non-zeros ±(0.5 + |z|) and unit length."""
    # The core is drawn first, so that it and the norm of B stay put along a `shape` axis.
    uniform = rng.uniform(2, 27, ranks)
    gaussian = rng.normal(0, np.sqrt((27**3 - 2**3) / (3 * 25)), ranks)
    factors = []
    for size, rank, nonzeros in zip(shape, ranks, sparsity, strict=True):
        z = rng.standard_normal((size, rank))
        factor = np.copysign(0.5 + np.abs(z), z) * (rng.random(z.shape).argsort(axis=0) < nonzeros)
        factors.append(factor / np.linalg.norm(factor, axis=0))
    return multi_mode_dot(uniform if core == "uniform" else gaussian, factors)


def draw_noise(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.standard_normal(count)
