"""Frames of an exact Tucker rank."""

import numpy as np
from pydantic import Field, PositiveInt

from tensorsweep.algebra.tensor import multi_mode_dot
from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Context, Layout
from tensorsweep.problems.phase_retrieval.measured import Measured, unit_frames
from tensorsweep.solvers.parameters import per_mode


class Synthetic(Measured):
    """A Gaussian core times random orthonormal factors, with each frame scaled to unit norm."""

    shape: tuple[PositiveInt, PositiveInt, PositiveInt] = Field(
        default=(30, 16, 16), description="(frames, rows, cols)."
    )
    true_rank: PositiveInt = Field(default=3, description="The rank across frames.")
    true_frame_rank: PositiveInt | tuple[PositiveInt, PositiveInt] | None = Field(
        default=None,
        description="The ranks along (rows, cols); by default they are as high as can be.",
    )
    background: float = Field(
        default=0.0,
        ge=0,
        description="The strength of one component that all frames share, relative to the rest.",
    )
    complex_signal: bool = Field(default=False, description="Draw complex frames.")

    def _ranks(self) -> tuple[int, ...]:
        ranks = per_mode("true_rank", self.true_rank, self.shape[:1])
        ranks += per_mode("true_frame_rank", self.true_frame_rank or self.shape[1:], self.shape[1:])
        reached = attainable(ranks)
        if reached[0] < ranks[0] or (self.true_frame_rank and reached != ranks):
            raise InfeasibleError(
                f"no tensor has true_rank {ranks[0]} with true_frame_rank {ranks[1:]}: "
                "each rank must be at most the product of the other two"
            )
        return reached

    def layout(self, context: Context) -> Layout:
        self._ranks()
        return self._layout(self.shape, self.complex_signal)

    def signal(self, context: Context) -> np.ndarray:
        parameters = (self.shape, self._ranks(), self.background, self.complex_signal)
        return context.draw("truth", draw_frames, *parameters)


def draw_frames(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    ranks: tuple[int, ...],
    background: float,
    is_complex: bool,
) -> np.ndarray:
    def normal(*size: int) -> np.ndarray:
        real, imaginary = rng.standard_normal((2, *size))
        return (real + 1j * imaginary) / np.sqrt(2) if is_complex else real

    core = normal(*ranks)
    within = [np.linalg.qr(normal(*size))[0] for size in zip(shape[1:], ranks[1:], strict=True)]
    across = normal(shape[0], ranks[0])
    across[:, 0] += background * np.sqrt(ranks[0])
    return unit_frames(multi_mode_dot(core, [across, *within]))
