"""A fit as plain data, from which a later metric is computed without fitting again.

Only numbers, text, arrays and containers of them are kept, and the attributes of the solver's own
class and of ours. Nothing is unpickled, and no other class is ever built.
"""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from tensorsweep.problems.api import Arrays, prediction_key

MAX_DEPTH = 12
_OPERATORS = ("__call__", "__len__", "__iter__", "__getitem__", "__array__", "__matmul__")
_CONTAINERS: dict[str, type] = {"list": list, "tuple": tuple}


class NotKept(BaseException):
    """A metric needs more than was kept. Its own `except Exception` or `hasattr` cannot hide it."""


class _NotPlainError(Exception):
    pass


def encode(fits: Sequence[Any], predictions: Sequence[Arrays], solver: type) -> bytes:
    """The fits with their predictions, or nothing if a fit is no object of a known class."""
    with suppress(_NotPlainError, OverflowError, UnicodeError):
        answers = list(map(dict, predictions)) or [{}] * len(fits)
        return msgspec.msgpack.encode(_plain([list(fits), answers], solver, 0))
    return b""


def decode(content: bytes, solver: type, run_methods: bool) -> list[Any]:
    """The fits. Without `run_methods`, those of a plug-in only show what was kept of them."""
    _, fits, predictions = msgspec.msgpack.decode(content)
    kept = _restore(predictions, solver, run_methods)
    return [_restore(fit, solver, run_methods, k) for fit, k in zip(fits[1:], kept, strict=True)]


def _plain(value: Any, solver: type, depth: int) -> Any:
    kind = type(value)
    if kind in (bool, int, float, str, type(None)):
        return value
    if depth > MAX_DEPTH:  # such as a list that holds itself
        raise _NotPlainError
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcU":
        order = "F" if value.flags.f_contiguous and value.ndim > 1 else "C"
        tag = "array" if kind is np.ndarray else "scalar"
        return [tag, value.dtype.str, value.shape, order, value.tobytes(order)]
    if kind in (list, tuple, dict):
        entries = value.items() if kind is dict else value
        return [kind.__name__, *(_plain(entry, solver, depth + 1) for entry in entries)]
    if not hasattr(value, "__dict__") or not (kind is solver or _is_ours(kind)):
        raise _NotPlainError
    kept, dropped = {}, []
    for name, entry in vars(value).items():
        try:
            kept[name] = _plain(entry, solver, depth + 1)
        except _NotPlainError:
            dropped.append(name)
    home = "" if kind is solver else f"{kind.__module__}:{kind.__qualname__}"
    return ["object", home, kept, dropped]


def _restore(value: Any, solver: type, run_methods: bool, predictions: Arrays | None = None) -> Any:
    if not isinstance(value, list):
        return value
    tag, *rest = value
    if tag in ("array", "scalar"):
        dtype, shape, order, content = rest
        array = np.frombuffer(content, dtype).reshape(shape, order=order).copy(order)
        return array if tag == "array" else array[()]
    if tag != "object":
        entries = (_restore(entry, solver, run_methods) for entry in rest)
        return _CONTAINERS.get(tag, dict)(entries)
    home, kept, dropped = rest
    kind = _our_class(home) if home else solver
    state = {name: _restore(entry, solver, run_methods) for name, entry in kept.items()}
    # Slots, and a base class written in C, hold state that `vars` does not show.
    is_whole = not dropped and kind.__basicsize__ == _Plain.__basicsize__
    if not (is_whole and (run_methods or _is_ours(kind))):
        return _stand_in(kind, state, dropped, predictions or {})
    fit: Any = object.__new__(kind)
    vars(fit).update(state)
    return fit


class _Plain:
    pass


def _stand_in(kind: type, state: dict[str, Any], dropped: list[str], predictions: Arrays) -> Any:
    """Answers as the fit did where that is known, and otherwise raises `NotKept`."""

    def attribute(_: object, name: str) -> Any:
        if name in state or name == "__class__":
            return state.get(name, kind)
        if any(key.startswith(f"{name} ") for key in predictions):
            return lambda *args, **options: predicted(name, *args, **options)
        if name in dropped or hasattr(kind, name) or hasattr(kind, "__getattr__"):
            raise NotKept(name)
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")

    def predicted(name: str, X: Any = None, *more: Any, **options: Any) -> np.ndarray:
        key = prediction_key(name, X) if type(X) is np.ndarray and X.dtype.kind == "f" else ""
        if more or options or key not in predictions:
            raise NotKept(name)
        return predictions[key].copy()

    def refuse(*_: Any, **__: Any) -> None:
        raise NotKept("its methods")

    # Python looks these up on the class, past `__getattribute__`.
    special = {name: refuse for name in _OPERATORS if name in dir(kind)}
    return type(kind.__name__, (), {"__getattribute__": attribute, **special})()


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("tensorsweep.solvers.")


def _our_class(home: str) -> type:
    module, _, name = home.partition(":")
    with suppress(ImportError, AttributeError):  # it may have moved since
        if module.startswith("tensorsweep.solvers."):
            return getattr(importlib.import_module(module), name)
    raise NotKept(home)
