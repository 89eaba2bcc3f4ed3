"""Checks of the arrays and numbers that the coders, the learners and the denoiser take."""

from typing import Any

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.solvers.parameters import count

MAX_CHANNELS = 4  # RGBA. A longer last axis is taken for space.


def refuse_mask(name: str, values: Any) -> None:
    """Conversion to an array would drop a mask, and expose whatever lies under it."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} must have no masked entries; remove them or fill them in")


def as_real(name: str, values: Any) -> np.ndarray:
    """`values` as an array of finite real numbers, in the dtype that it has."""
    refuse_mask(name, values)
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        raise InputError(f"{name} must be finite; remove or fill in the NaN and infinite values")
    return array


def as_samples(name: str, values: Any, minimum: int = 1) -> np.ndarray:
    """A C-ordered array (n, *shape): float32 if `values` is, and otherwise float64."""
    array = as_real(name, values)
    if array.ndim < 2 or len(array) < minimum or 0 in array.shape[1:]:
        raise InputError(
            f"{name} must be a non-empty array with one in each row, not of shape {array.shape}"
        )
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)


def mode_counts(name: str, value: Any, order: int) -> tuple[int, ...]:
    """One positive count for each of `order` modes. A single number means every mode."""
    if np.ndim(value) and len(value) != order:
        raise InputError(
            f"{name} has {len(value)} entries but the samples have {order} modes; give one "
            "number, or one for each mode"
        )
    return tuple(count(name, entry) for entry in (value if np.ndim(value) else [value] * order))
