"""Turn a column's text into numbers or labels, refusing whatever could be read in two ways."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from math import isfinite, nan
from unicodedata import normalize

import numpy as np

from tensorsweep.data.names import folded
from tensorsweep.data.tables import Column
from tensorsweep.errors import InputError

_MISSING = re.compile(
    r"|n/?a|n\.a|<na>|nan|null|<undefined>|<missing>|[?–—-]|\.[a-z]?"  # Stata has .a to .z
    r"|#\S+[!?]|#n/[adb]|#nv|#н/д|##+|err:\d+"  # a spreadsheet's errors, in several languages
)

_NUMBER = (
    r"[-+]?(?=[{point}]?\d)([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)([{point}]\d*)?(e[-+]?\d+)?"
)
_UNGROUPED = {point: re.compile(rf"[-+{point}0-9eE]*") for point in ".,"}
_SYNTAX = {
    ".": re.compile(_NUMBER.format(point=".", group=",")),
    ",": re.compile(_NUMBER.format(point=",", group=".")),
}


def is_missing(name: str) -> bool:
    """Whether this `label` usually stands for a missing value."""
    return bool(_MISSING.fullmatch(name))


def blank_missing(column: Column, codes: Sequence[str] = (), kept: Sequence[str] = ()) -> Column:
    """The column with an empty cell wherever a value is missing or in `codes`, but not `kept`."""
    names = {cell: label(cell) for cell in set(column.cells)}
    declared, real = set(map(label, codes)), set(map(label, kept))
    real |= set() if {"+", "++", "+++"}.isdisjoint(names.values()) else {"-"}
    blank = {
        cell
        for cell, name in names.items()
        if name in declared or (is_missing(name) and name not in real)
    }
    return replace(column, cells=["" if cell in blank else cell for cell in column.cells])


def label(text: str) -> str:
    """One spelling for a label or an id: `" ADHD "` is `"adhd"`, and `"01.0"` is `"1"`."""
    text = folded(text)
    if not re.search(r"\d", text):
        return normalize("NFKC", text).removesuffix(".")
    # "1.000" is left alone, since it may mean one thousand.
    whole = re.fullmatch(r"(?:\+|([-−]))?0*(\d+)(?:[.,](?!000$)0*)?", text)
    if whole:
        return ("-" if whole[1] and whole[2] != "0" else "") + whole[2]
    if re.fullmatch(r"[-+]?\d\.\d+e\+\d+", text) and float(text).is_integer():
        return str(int(float(text)))  # As numpy.savetxt writes a whole number.
    return text


def told_apart(names: Sequence[str]) -> list[str]:
    """Those of a user's `names` that `label` would merge with another, such as `A` and `a`."""
    distinct = list(dict.fromkeys(name.strip() for name in names))
    counts = Counter(map(label, distinct))
    return [name for name in distinct if counts[label(name)] > 1]


def labels(column: Column, exact: Sequence[str] = ()) -> np.ndarray:
    """The `label` of each cell, or the cell itself if it is one of the spellings `exact`."""
    spelling = {cell: cell if cell in exact else label(cell) for cell in set(column.cells)}
    merged = set(map(label, exact))
    for index, cell in enumerate(column.cells if exact else ()):
        if cell not in exact and spelling[cell] in merged:
            options = [name for name in exact if label(name) == spelling[cell]]
            raise InputError(
                f"{column.at(index)}: {cell!r} may be {' or '.join(map(repr, options))}; "
                "spell it as one of them, or list it under `classes` too"
            )
    return np.array([spelling[cell] for cell in column.cells])


def number(text: str) -> float | None:
    """The value of `text` under either decimal mark, or None if it is no number."""
    return next((value for point in _SYNTAX if (value := _parse(text, point)) is not None), None)


def numbers_among(cells: list[str]) -> np.ndarray:
    """The value of each cell under either decimal mark, and NaN for any other text."""
    if (values := _parse_column(cells, ".")) is not None:
        return values
    found = {cell: number(cell) for cell in set(cells)}
    return np.array([found[cell] for cell in cells], float)


def numbers(column: Column, decimal: str | None = None) -> np.ndarray:
    """The column's values, with NaN for an empty cell. `decimal` is the mark, if it is known."""
    cells, points = column.cells, decimal or ".,"
    readings = [values for point in points if (values := _parse_column(cells, point)) is not None]
    if not readings:
        parsed = ([_parse(cell, point) for cell in cells] for point in points)
        index = min(parsed, key=lambda reading: reading.count(None)).index(None)
        fix = (
            "correct it, or list it under `missing` to leave such samples out"
            if number(cells[index]) is None
            else "use one decimal mark throughout"
        )
        raise InputError(f"{column.at(index)}: {cells[index]!r} is not a number here; {fix}")
    first, last = readings[0], readings[-1]
    for index in np.flatnonzero((first != last) & ~np.isnan(first)).tolist():
        # 1.234 is ambiguous only with semicolons, as in locales where a point groups thousands.
        if "," in cells[index] or column.separator == ";":
            raise InputError(
                f"{column.at(index)}: {cells[index]!r} may be {first[index]:g} or "
                f'{last[index]:g}; set decimal: "." or decimal: ","'
            )
    return first


def _parse_column(cells: list[str], point: str) -> np.ndarray | None:
    """The values under this decimal mark, or None if some cell has none."""
    if _UNGROUPED[point].fullmatch("".join(cells)):
        with suppress(ValueError):
            values = np.array([cell.replace(point, ".") or "nan" for cell in cells], float)
            if not np.isinf(values).any():
                return values
    parsed = list(takewhile(lambda value: value is not None, (_parse(c, point) for c in cells)))
    return np.array(parsed, float) if len(parsed) == len(cells) else None


def _parse(cell: str, point: str) -> float | None:
    if not cell:
        return nan
    text = folded(cell).replace("−", "-").replace("’", "'")
    if not _SYNTAX[point].fullmatch(text):
        return None
    group = "," if point == "." else "."
    value = float(text.replace(group, "").replace(" ", "").replace("'", "").replace(point, "."))
    return value if isfinite(value) else None
