"""Let many fits share an instance without one being able to change it for the next.

numpy's read-only flag is only advice, which SciPy's `overwrite_b` and the like ignore. It keeps
our own solvers honest; a plug-in gets arrays of its own.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

import numpy as np

from tensorsweep.data.mapped import private_copy
from tensorsweep.problems.api import Context

MAX_DEPTH = 6
_UNCHANGING = {type(None), bool, int, float, complex, str, bytes}
_PLAIN_OBJECTS = ("tensorsweep.problems.", "tensorsweep.algebra.")


def is_never_lent(value: Any) -> bool:
    """Whether it is a truth of which scoring shows a solver only copies."""
    return hasattr(type(value), "never_reaches_solvers")


def read_only(value: Any, prepare: Callable[[np.ndarray], np.ndarray], depth: int = 0) -> Any:
    """A copy of the containers in `value`, holding read-only views of its prepared arrays."""
    if isinstance(value, np.ndarray):
        view = prepare(value).view()
        view.flags.writeable = False
        return view
    if type(value) in _UNCHANGING or depth > MAX_DEPTH or callable(value) or is_never_lent(value):
        return value
    if isinstance(value, tuple | list):
        entries = [read_only(entry, prepare, depth + 1) for entry in value]
        return getattr(value, "_make", type(value))(entries)
    if isinstance(value, dict):
        return {key: read_only(entry, prepare, depth + 1) for key, entry in value.items()}
    if state := getattr(value, "__dict__", None):
        is_plain = type(value).__module__.startswith(_PLAIN_OBJECTS)
        value = object.__new__(type(value)) if is_plain else copy(value)
        vars(value).update({k: read_only(v, prepare, depth + 1) for k, v in state.items()})
    return value


def private(value: Any, everything: bool = False) -> Any:
    """A deep copy. The usual containers take a quicker way, on which large arrays are mapped."""
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return private_copy(value)
    if kind in _UNCHANGING or isinstance(value, Context):
        return value
    if is_never_lent(value) and not everything:
        return value
    if kind in (tuple, list):
        return kind([private(entry, everything) for entry in value])
    if kind.__module__.startswith(_PLAIN_OBJECTS) and hasattr(value, "__dict__"):
        own = object.__new__(kind)
        vars(own).update({k: private(entry, everything) for k, entry in vars(value).items()})
        return own
    with suppress(TypeError):  # it holds an open file or a lock
        return deepcopy(value)
    return value
