"""Sort what a function returned: numbers and booleans are metrics, and arrays are estimates."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.problems.api import Instance, Score

_NAME = re.compile(r"(?!__)\w[\w.-]{0,99}")


def score(fitted: Any, instance: Instance) -> Score:
    metrics, arrays = {}, {}
    for name, value in _flat(fitted.returned_):
        if value is None or isinstance(value, str):  # text is recorded as `chosen_NAME`
            continue
        if not _NAME.fullmatch(name):
            raise InputError(f"the key {name!r} cannot name a result; use letters, digits and '_'")
        try:
            array = np.asarray(value)
        except ValueError:
            raise InputError(f"{name} holds lists of different lengths") from None
        if array.dtype.kind not in ("biufc" if array.ndim else "biuf"):
            raise InputError(
                f"{name} must be a real number, a boolean, text or an array of numbers, "
                f"not {value!r:.60}"
            )
        if array.ndim:
            arrays[name] = array
        else:
            metrics[name] = array.item()
    return Score(metrics, lambda: arrays, first_decides=False)


def _flat(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}_")
        else:
            yield f"{prefix}{key}", value
