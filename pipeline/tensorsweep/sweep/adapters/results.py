"""Read what a function returned: give its parts their names, and its arrays their shapes."""

import dataclasses
import warnings
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from tensorsweep.errors import InputError, PluginWarning
from tensorsweep.sweep.adapters.servers.python_objects import learned

PROBES = 200
LEAST_PROBES = 20
"""With fewer training samples, a wrong order of coefficients could fit better by chance."""


def as_record(result: Any, main: str) -> dict[str, Any]:
    """A bare array stands for the `main` result, and a bare function for `predict`."""
    if isinstance(result, Mapping) or (hasattr(result, "to_dict") and np.ndim(result) == 1):
        return {str(key): value for key, value in result.items()}
    if hasattr(result, "_asdict"):
        return result._asdict()
    if hasattr(result, "predict") or hasattr(result, "fit"):
        return learned(result)
    if dataclasses.is_dataclass(result):
        return dict(vars(result))
    if callable(result):
        return {"predict": result}
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    if main == "coef" and is_pair and np.ndim(result[0]) and not np.ndim(result[1]):
        return {"coef": result[0], "intercept": result[1]}
    if result is None or isinstance(result, tuple):
        what = "nothing" if result is None else "a tuple"
        raise InputError(f"the function returned {what}; return a dict, as in {{{main!r}: ...}}")
    return {main: result}


def shaped(name: str, value: Any, shape: tuple[int, ...], order: Any, rows: int = 0) -> np.ndarray:
    """`value` with any modes of size one that its language dropped, or unflattened in `order`.

    The first `rows` modes are never flattened.
    """
    array = np.asarray(value)
    layouts = [shape, (*shape[:rows], prod(shape[rows:]))]
    found = [tuple(size for size in sizes if size != 1) for sizes in (array.shape, *layouts)]
    if array.dtype.kind not in "biufc" or found[0] not in found[1:]:
        what = f"shape {array.shape}" if array.dtype.kind in "biufc" else f"{value!r:.60}"
        hint = "; return the intercept apart" * (name == "coef" and array.size == prod(shape) + 1)
        raise InputError(f"{name} must be an array of shape {shape}, not {what}{hint}")
    return np.ascontiguousarray(array.reshape(shape, order=order))


def coefficients(value: Any, X: np.ndarray, y: np.ndarray, order: Any) -> np.ndarray:
    """Flat ones are in their language's `order`, unless only the other explains the response."""
    own = shaped("coef", value, X.shape[1:], order)
    if np.squeeze(value).ndim > 1 or len(y) < LEAST_PROBES or own.squeeze().ndim < 2:
        return own
    other_order = {"C": "F", "F": "C"}[order]
    other = shaped("coef", value, X.shape[1:], other_order)
    rows = slice(None, None, max(len(y) // PROBES, 1))
    with np.errstate(all="ignore"):
        unexplained = [
            1 - np.corrcoef(np.tensordot(X[rows], coef, coef.ndim), y[rows])[0, 1] ** 2
            for coef in (own, other)
        ]
    if not unexplained[1] < unexplained[0] / 2:
        return own
    fastest = {"C": "last", "F": "first"}[other_order]
    message = f"the flat coef was read with its {fastest} index fastest, as only that fits the data"
    warnings.warn(f"{message}; return it in one sample's shape", PluginWarning, stacklevel=1)
    return other
