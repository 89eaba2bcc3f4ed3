"""The synthetic source: equation 3.21 of Kwon's thesis, for any true weights."""

from math import prod
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.data.named.packaged import CREDITS
from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Context, Instance, Layout, Source
from tensorsweep.problems.classification import truths
from tensorsweep.problems.classification.model import LinearModel, gaussian
from tensorsweep.problems.supervised.patterns import NAMES, Pattern, pattern_weights
from tensorsweep.solvers.parameters import per_mode

RANDOM_NORM = 10.0
"""About the norm of the thesis's two truths, so that `noise` means as much with a random one."""


class Synthetic(Source):
    """Gaussian samples, labelled by the sign of ⟨true weights, X⟩ + noise."""

    shape: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] | None = Field(
        default=None,
        description="One sample's shape. A pattern is resized to it, or else keeps its own.",
    )
    true_rank: PositiveInt | tuple[PositiveInt, ...] | None = Field(
        default=None, description="Random weights of this CP rank or, given a list, Tucker rank."
    )
    pattern: Pattern | None = Field(
        default=None,
        union_mode="left_to_right",
        description=f"Fixed weights instead: {NAMES}, or the path of an image or volume.",
    )
    digit: int = Field(default=1, ge=0, le=9, description="The digit of the mnist pattern.")
    true_norm: PositiveFloat | None = Field(
        default=None, description="The weights' norm. By default a pattern's own, and otherwise 10."
    )
    n_samples: int = Field(default=1000, ge=2, description="Training samples.")
    noise: float = Field(
        default=1.0, ge=0, description="The deviation of the noise inside the sign."
    )

    @model_validator(mode="after")
    def _one_truth(self) -> Self:
        if (self.true_rank is None) == (self.pattern is None):
            raise ValueError(f"give either true_rank or pattern ({NAMES} or an image file)")
        if self.true_rank is not None and self.shape is None:
            raise ValueError("true_rank needs a shape, such as [20, 20]")
        if self.digit != 1 and self.pattern != "mnist":
            raise ValueError("digit applies only with pattern: mnist")
        return self

    def layout(self, context: Context) -> Layout:
        shape = self._checked_shape() if self.pattern is None else self._pattern(context).shape
        # The flat baselines copy tall data several times, in double precision.
        copies = 12 if self.n_samples >= prod(shape) else 3
        notes = (CREDITS["mnist"],) if self.pattern == "mnist" else ()
        return Layout(shape, copies * 4 * self.n_samples * prod(shape), notes)

    def instance(self, context: Context) -> Instance:
        if self.pattern is None:
            weights = context.draw("truth", truths.low_rank, self._checked_shape(), self.true_rank)
            norm: float | None = self.true_norm or RANDOM_NORM
        else:
            weights, norm = self._pattern(context), self.true_norm
        if norm:
            weights = weights * (norm / np.linalg.norm(weights))
        model = LinearModel(weights, self.noise, context)
        errors = context.draw("noise", gaussian, (self.n_samples,))
        shape = (self.n_samples, *weights.shape)
        train = model.label(context.draw("design", gaussian, shape, nbytes=4 * prod(shape)), errors)
        if train.y.min() == train.y.max():
            raise InfeasibleError(f"all {self.n_samples} samples fell in one class; draw more")
        return Instance(train, model)

    def _checked_shape(self) -> tuple[int, ...]:
        assert self.shape is not None
        if isinstance(self.true_rank, int):
            possible = self.true_rank <= prod(self.shape) // max(self.shape)
        else:
            ranks = per_mode("true_rank", self.true_rank, self.shape)
            possible = attainable(ranks) == ranks
        if not possible:
            raise InfeasibleError(f"no tensor of shape {self.shape} has rank {self.true_rank}")
        return self.shape

    def _pattern(self, context: Context) -> np.ndarray:
        assert self.pattern is not None
        return pattern_weights(self.pattern, self.shape, self.digit, context)
