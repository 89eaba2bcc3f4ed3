"""Turn a column's text into numbers or labels, refusing whatever could be read in two ways."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import isfinite, nan
from unicodedata import normalize

import numpy as np

from tensorsweep.data.reading import plain
from tensorsweep.data.tables import Column
from tensorsweep.errors import InputError

MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-"))

_NUMBER = (
    r"[-+]?(?=[{point}]?\d)([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)([{point}]\d*)?(e[-+]?\d+)?"
)
_PLAIN = re.compile(r"[-+.0-9eE]*")
_SYNTAX = {
    ".": re.compile(_NUMBER.format(point=".", group=",")),
    ",": re.compile(_NUMBER.format(point=",", group=".")),
}


def blank_missing(column: Column, codes: Sequence[str] = ()) -> Column:
    """The column with an empty cell wherever a value is missing, or is one of `codes`."""
    missing = MISSING | set(map(label, codes))
    blank = {cell for cell in set(column.cells) if label(cell) in missing}
    return replace(column, cells=["" if cell in blank else cell for cell in column.cells])


def label(text: str) -> str:
    """One spelling for a label or an id: `" ADHD "` is `"adhd"`, and `"01.0"` is `"1"`."""
    text = plain(text)
    if not re.search(r"\d", text):
        return normalize("NFKC", text).removesuffix(".")
    # Three zeros after the mark may be a thousand.
    whole = re.fullmatch(r"(?:\+|([-−]))?0*(\d+)(?:[.,](?!000$)0*)?", text)
    if whole:
        return ("-" if whole[1] and whole[2] != "0" else "") + whole[2]
    if re.fullmatch(r"[-+]?\d\.\d+e\+\d+", text) and float(text).is_integer():
        return str(int(float(text)))  # As numpy.savetxt writes a whole number.
    return text


def labels(column: Column) -> np.ndarray:
    """The `label` of each cell."""
    spelling = {cell: label(cell) for cell in set(column.cells)}
    return np.array([spelling[cell] for cell in column.cells])


def is_number(text: str) -> bool:
    return any(_parse(text, point) is not None for point in _SYNTAX)


def numbers(column: Column, decimal: str | None = None) -> np.ndarray:
    """The column's values, with NaN for an empty cell. `decimal` is the mark, if it is known."""
    cells = column.cells
    if decimal != "," and column.separator != ";" and _PLAIN.fullmatch("".join(cells)):
        with suppress(ValueError):
            values = np.array([cell or "nan" for cell in cells], float)
            if not np.isinf(values).any():
                return values
    parsed = {point: [_parse(cell, point) for cell in cells] for point in decimal or _SYNTAX}
    fitting = [np.array(reading, float) for reading in parsed.values() if None not in reading]
    if not fitting:
        best = min(parsed.values(), key=lambda reading: reading.count(None))
        index = best.index(None)
        fix = (
            "use one decimal mark throughout"
            if is_number(cells[index])
            else "correct it, or list it under `missing` to leave such samples out"
        )
        raise InputError(f"{column.at(index)}: {cells[index]!r} is not a number here; {fix}")
    first, last = fitting[0], fitting[-1]
    for index in np.flatnonzero((first != last) & ~np.isnan(first)).tolist():
        # Semicolons are the separator where a point groups thousands. Elsewhere 1.234 is plain.
        if "," in cells[index] or column.separator == ";":
            raise InputError(
                f"{column.at(index)}: {cells[index]!r} may be {first[index]:g} or "
                f'{last[index]:g}; set decimal: "." or decimal: ","'
            )
    return first


def _parse(cell: str, point: str) -> float | None:
    if not cell:
        return nan
    text = plain(cell).replace("−", "-").replace("’", "'")
    if not _SYNTAX[point].fullmatch(text):
        return None
    group = "," if point == "." else "."
    value = float(text.replace(group, "").replace(" ", "").replace("'", "").replace(point, "."))
    return value if isfinite(value) else None
