"""The true weights of synthetic classification."""

import numpy as np

from tensorsweep.algebra.decompositions import cp_to_tensor
from tensorsweep.algebra.tensor import multi_mode_dot

Shape = tuple[int, ...]


def low_rank(rng: np.random.Generator, shape: Shape, rank: int | Shape) -> np.ndarray:
    """Gaussian factors: CP for one number, and Tucker with a Gaussian core for one a mode."""
    if isinstance(rank, int):
        return cp_to_tensor([rng.standard_normal((size, rank)) for size in shape])
    factors = [rng.standard_normal(sizes) for sizes in zip(shape, rank, strict=True)]
    return multi_mode_dot(rng.standard_normal(tuple(rank)), factors)
