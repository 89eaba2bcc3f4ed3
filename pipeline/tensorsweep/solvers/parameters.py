"""Checks of the parameters that many solvers share."""

from collections.abc import Sequence
from math import inf
from numbers import Integral, Real
from typing import Any

from tensorsweep.errors import InfeasibleError, InputError


def count(name: str, value: Any, minimum: int = 1) -> int:
    """`value` as a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def per_mode(name: str, value: Any, shape: Sequence[int]) -> tuple[int, ...]:
    """One count for each mode, none above its size. A single number means every mode."""
    values = [value] * len(shape) if isinstance(value, str) else value
    values = list(values) if hasattr(values, "__len__") else [values] * len(shape)
    if len(values) != len(shape):
        raise InputError(
            f"{name} has {len(values)} entries but the shape {tuple(shape)} has {len(shape)} "
            "modes; give one number, or one for each mode"
        )
    counts = tuple(count(name, entry) for entry in values)
    for mode, (entry, size) in enumerate(zip(counts, shape, strict=True)):
        if entry > size:
            raise InfeasibleError(f"{name} {entry} is above the size {size} of mode {mode}")
    return counts


def one_of(name: str, value: Any, choices: Sequence[Any]) -> None:
    """Refuse a value that is not among `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def is_auto(value: Any) -> bool:
    """Whether a parameter, which may be an array, is left to the estimator."""
    return isinstance(value, str) and value == "auto"


def positive(
    name: str, value: Any, zero: bool = False, auto: bool = False, below: float = inf
) -> Any:
    """`value` as a positive float under `below`; or, where allowed, zero or "auto"."""
    if auto and is_auto(value):
        return value
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and 0 <= float(value) < below and (zero or value)):
        wanted = "a number of at least 0" if zero else "a positive number"
        wanted += f" and below {below}" if below < inf else ""
        raise InputError(f"{name} must be {wanted}{' or auto' * auto}, not {value!r}")
    return float(value)
