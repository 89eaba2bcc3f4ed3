"""Sparse Tucker coefficients, as Ahmed, Raja and Bajwa (2020) draw them, and variants."""

from dataclasses import replace
from math import prod
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from tensorsweep.algebra.decompositions import cp_to_tensor
from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.data.named.packaged import CREDITS
from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Context, Instance, Layout, Source
from tensorsweep.problems.regression.designs import Population, draw_design, inner_products
from tensorsweep.problems.regression.truth import Truth
from tensorsweep.problems.splits import Samples
from tensorsweep.problems.supervised.patterns import NAMES, Pattern, pattern_weights
from tensorsweep.solvers.parameters import per_mode

PerMode = PositiveInt | tuple[PositiveInt, ...]
MOST_DRAWS = 1000


class RandomDesign(Source):
    """y = ⟨X, B⟩ + Σ z + noise, for random samples X and covariates z. A subclass gives B."""

    shape: tuple[PositiveInt, ...] = Field(
        (20, 20, 10), min_length=1, description="The shape of one sample."
    )
    n_samples: int = Field(500, ge=2, description="The number of training samples.")
    noise: float = Field(0.1, ge=0, description="The standard deviation of the noise in y.")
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
    covariates: int = Field(
        0, ge=0, description="The number of standard normal covariates, each of coefficient 1."
    )
    n_test: int = Field(
        5000, ge=1, description="Test samples, for a solver whose test error has no closed form."
    )

    def coef(self, context: Context) -> np.ndarray:
        raise NotImplementedError

    def layout(self, context: Context) -> Layout:
        n, size = self.n_samples, prod(self.shape)
        # The design, a validation fold's copy of it, the baselines' kernels and some iterates.
        return Layout(self.shape, nbytes=8 * n * size + 40 * n * min(n, size) + 400 * size)

    def instance(self, context: Context) -> Instance:
        n, coef = self.n_samples, self.coef(context)
        noise = context.draw("noise", draw_noise, n, self.covariates)
        deviation = n**-0.5 if self.design_variance == "1/n" else 1.0
        family = (self.shape, self.design, self.correlation, deviation)
        X = context.draw("design", draw_design, n, *family, nbytes=4 * n * coef.size)
        truth = Truth(coef, self.noise, Population(*family), self.n_test, context, self.covariates)
        y = inner_products(X, coef) + self.noise * noise[:, 0] + noise[:, 1:].sum(axis=1)
        return Instance(Samples(X, y, None, noise[:, 1:] if self.covariates else None), truth)


class Synthetic(RandomDesign):
    """B = G ×₁ U₁ … ×_K U_K with sparse unit columns in each U_k, or else a `pattern`."""

    true_rank: PerMode = Field(3, description="The Tucker rank of the coefficients.")
    true_sparsity: PerMode | None = Field(
        None, description="The non-zeros in each factor column; by default the columns are dense."
    )
    core: Literal["uniform", "gaussian"] = Field(
        "uniform",
        description="Core entries: uniform on [2, 27], or centred Gaussian of the same power.",
    )
    pattern: Pattern | None = Field(
        default=None,
        union_mode="left_to_right",
        description=f"Fixed coefficients of this shape instead: {NAMES}, or an image's path.",
    )

    @model_validator(mode="after")
    def _one_truth(self) -> Self:
        for name in ("true_rank", "true_sparsity", "core") if self.pattern else ():
            if getattr(self, name) != Synthetic.model_fields[name].default:
                raise ValueError(f"{name} does not apply to a pattern; give one of the two")
        return self

    def _sizes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        ranks = per_mode("true_rank", self.true_rank, self.shape)
        return ranks, per_mode("true_sparsity", self.true_sparsity or self.shape, self.shape)

    def layout(self, context: Context) -> Layout:
        if self.pattern:
            self.coef(context)
        else:
            self._sizes()
        notes = (CREDITS["mnist"],) if self.pattern == "mnist" else ()
        return replace(super().layout(context), notes=notes)

    def coef(self, context: Context) -> np.ndarray:
        if self.pattern:
            return pattern_weights(self.pattern, self.shape, 1, context)
        return context.draw("truth", draw_coef, self.shape, *self._sizes(), self.core)


class BinaryFactors(RandomDesign):
    """B = Σ_r a_r ∘ b_r ∘ … with factors of zeros and ones, as in Zhou and Li (JRSS-B, 2014)."""

    true_rank: PositiveInt = Field(1, description="The number of terms.")
    true_density: float = Field(0.1, gt=0, lt=1, description="The expected share of non-zeros.")

    def coef(self, context: Context) -> np.ndarray:
        return context.draw("truth", draw_binary, self.shape, self.true_rank, self.true_density)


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


def draw_binary(
    rng: np.random.Generator, shape: tuple[int, ...], rank: int, density: float
) -> np.ndarray:
    """Redrawn if it is zero everywhere, since its relative error would then be undefined."""
    probability = (1 - (1 - density) ** (1 / rank)) ** (1 / len(shape))
    for _ in range(MOST_DRAWS):
        coef = cp_to_tensor([1.0 * (rng.random((size, rank)) < probability) for size in shape])
        if coef.any():
            return coef
    raise InfeasibleError(f"a true_density of {density} leaves no entry of {shape}")


def draw_noise(rng: np.random.Generator, count: int, covariates: int) -> np.ndarray:
    """A column of noise, and then one for each covariate."""
    return rng.standard_normal((count, 1 + covariates))
