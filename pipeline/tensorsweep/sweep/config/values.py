"""Parameter values: their canonical form, their labels, and ranges of them."""

import json
import math
import re
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.sweep.config.schema import Range, validate

MAX_AXIS = 1_000_000


def canonical(value: Any) -> Any:
    """The one spelling of a value: 0.0 is 0, 1e3 is 1000, and a tuple is a list."""
    if isinstance(value, float):
        if math.isnan(value):
            raise InputError("NaN is not a parameter value")
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list | tuple):
        return [canonical(entry) for entry in value]
    if isinstance(value, dict):
        return {key: canonical(entry) for key, entry in value.items()}
    return value


def text(value: Any) -> str:
    """Equal for equal values, whatever the order of a mapping's keys."""
    return json.dumps(value, sort_keys=True, default=str)


def described(value: Any) -> Any:
    """A parameter's default in JSON's types, the same in every process."""
    if isinstance(value, dict):
        return {str(key): described(entry) for key, entry in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(described, value), key=text)
    if isinstance(value, np.ndarray | np.generic):
        return described(value.tolist())
    if isinstance(value, list | tuple):
        return [described(entry) for entry in value]
    if isinstance(value, int | str | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Path):  # its folder may be this machine's
        return value.name
    return getattr(value, "__name__", None) or re.sub(r"<[\w.]*\.| at 0x\w+", "", repr(value))


def digest(*values: Any) -> str:
    return blake2b(text(values).encode(), digest_size=10).hexdigest()


def label(value: Any) -> str:
    if isinstance(value, list):
        return "x".join(f"({label(v)})" if isinstance(v, list) else label(v) for v in value)
    if isinstance(value, dict):
        return ":".join(map(label, value.values()))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def labels(values: Sequence[Any]) -> list[Any]:
    """Coordinates for `values`: themselves if all are numbers or all are booleans, else text."""
    kinds = set(map(type, values))
    if kinds == {int, float}:
        return [float(value) for value in values]
    return list(values) if kinds in ({int}, {float}, {bool}) else [label(v) for v in values]


def distinct(values: Sequence[Any]) -> list[Any]:
    return list({text(value): value for value in values}.values())


def expand(written: Any, whole: bool = False) -> list[Any]:
    """The values of a list, a range or a single value. `whole` rounds between whole ends."""
    if isinstance(written, dict) and "path" not in written:
        written = _range_values(validate(Range, written), whole)
    elif isinstance(written, str) and "," in written:
        raise InputError(f"{written!r} is one piece of text; write several values as [{written}]")
    values = canonical(written if isinstance(written, list) else [written])
    if not values:
        raise InputError("the list is empty; give at least one value")
    return values


def _range_values(span: Range, whole: bool) -> list[float]:
    if (span.step is None) == (span.num is None):
        raise InputError("a range takes either step or num")
    if span.to < span.start:
        raise InputError(f"from ({span.start:g}) is above to ({span.to:g}); swap them")
    if span.log and (span.step or span.start <= 0):
        raise InputError("a log range takes num, and its ends must be positive")
    count = span.num or math.floor((span.to - span.start) / (span.step or 1) + 1e-9) + 1
    if count > MAX_AXIS:
        raise InputError(f"the range has {count:,} values; the limit is {MAX_AXIS:,}")
    if span.step:
        values = span.start + span.step * np.arange(count)
    else:
        values = (np.geomspace if span.log else np.linspace)(span.start, span.to, count)
        if whole and span.start.is_integer() and span.to.is_integer():
            values = values.round()
    # Twelve digits, so that 0.1 + 0.2 is the 0.3 that a person would select, and 0 is 0.
    floor = 0 if span.log else 1e-12 * (span.to - span.start)
    return [float(f"{value:.12g}") if abs(value) > floor else 0.0 for value in values]
