"""Let many solvers share an instance without one being able to change it for the next."""

import re
from copy import copy
from typing import Any

import numpy as np

MAX_DEPTH = 6


def read_only(value: Any, depth: int = 0) -> Any:
    """A copy of the containers in `value`, holding read-only views of its arrays."""
    if isinstance(value, np.ndarray):
        view = value.view()
        view.flags.writeable = False
        return view
    if depth > MAX_DEPTH or callable(value):
        return value
    if isinstance(value, tuple | list):
        entries = [read_only(entry, depth + 1) for entry in value]
        return getattr(value, "_make", type(value))(entries)
    if isinstance(value, dict):
        return {key: read_only(entry, depth + 1) for key, entry in value.items()}
    if getattr(value, "__dict__", None):
        value = copy(value)
        vars(value).update(read_only(vars(value), depth))
    return value


def tried_to_write(error: Exception) -> bool:
    """Whether numpy, Cython or numba refused a read-only array."""
    return bool(re.search(r"read-?only|not write?able", str(error), re.IGNORECASE))
