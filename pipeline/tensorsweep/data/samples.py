"""Read a user's samples together with a value for each, matched by row or by subject id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import is_array, read_variable
from tensorsweep.data.axes import described, given_axis, sample_axis
from tensorsweep.data.cells import blank_missing, label, number, numbers_among
from tensorsweep.data.columns import read_values, table_of
from tensorsweep.data.files import DataFile, describe
from tensorsweep.data.geometry import Geometry, as_samples
from tensorsweep.data.missing import code_text, likely_codes
from tensorsweep.data.names import MOST_CHOICES, left_out
from tensorsweep.data.sample_files import stack_files
from tensorsweep.data.subject_ids import id_columns, match_files, match_rows
from tensorsweep.data.tables import Column, is_table
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError
from tensorsweep.wording import listed

COVARIATE = "covariate "
"""Starts the name of a column that may have gaps, which its reader must then deal with."""
_FILL_Y = (
    "fill it in, or set missing: [] to leave such samples out. "
    "If it is a real label, list it under `classes`"
)


@dataclass(frozen=True)
class Matched:
    """Samples, and columns that have a filled cell for each. `names` are the ids, if known."""

    X: np.ndarray
    geometry: Geometry
    columns: dict[str, Column]
    notes: list[str]


@dataclass(frozen=True)
class Codes:
    """What the user says about the values of y."""

    missing: Sequence[str] | None = None
    real: Sequence[str] = ()
    """Labels that are listed as classes, however much they look like a missing value."""
    all_listed: bool = False
    """Whether any label that is not listed will be left out anyway."""


def by_row(
    x: DataFile, files: Mapping[str, DataFile], axis: int | str | None, codes: Codes
) -> Matched:
    """The samples in an array, with `files["y"]` and any other vectors of the same length."""
    variable, origin = _read_x(x), describe(x)
    columns = {name: read_values(file) for name, file in files.items() if name != "y"}
    if found := table_of(files["y"]):
        table, name = found
        y, ids = table.column(name), id_columns(table)
        if len(ids) == 1 and list(map(label, table.header)).count(label(ids[0])) == 1:
            columns |= {} if label(ids[0]) == label(name) else {"names": table.column(ids[0])}
    else:
        y = read_values(files["y"])
    if axis is None:
        chosen = sample_axis(variable, len(y.cells), y.axes, origin)
    else:
        chosen = given_axis(variable, axis, origin)
    for name, column in {"y": y, **columns}.items():
        _check_length(variable, chosen, origin, name, column, files.get(name, files["y"]))
    X, geometry = as_samples(variable, chosen)
    filled, notes = _blank_missing_y(y, codes)
    if codes.missing is None:
        _require_filled(filled, _FILL_Y)
    rows = [row for row, cell in enumerate(filled.cells) if cell]
    absent = [line for line, cell in zip(y.lines, filled.cells, strict=True) if not cell]
    columns = {name: column.take(rows) for name, column in {"y": y, **columns}.items()}
    notes += left_out("rows with no y", absent)
    return _checked_match(Matched(X[rows] if absent else X, geometry, columns, notes))


def by_subject(
    folder: Path,
    files: Mapping[str, DataFile],
    subject: str | None,
    pattern: str | None,
    codes: Codes,
) -> Matched:
    """The samples in a folder, in the order of the table `files["y"]`, with their `names`."""
    ids, y = with_ids(files["y"], subject)
    y, notes = _blank_missing_y(y, codes)
    paths, unused = match_files(folder, ids, pattern)
    rows = [row for row in sorted(paths) if y.cells[row]]
    names = [cell or f"row {line}" for cell, line in zip(ids.cells, ids.lines, strict=True)]
    notes += [
        *left_out("subjects with no file", [n for row, n in enumerate(names) if row not in paths]),
        *left_out("subjects with no y", [names[row] for row in sorted(paths) if not y.cells[row]]),
        *left_out("files with no row in the table", [path.relative_to(folder) for path in unused]),
    ]
    columns = {"y": y.take(rows), "names": ids.take(rows)}
    for name in files.keys() - {"y"}:
        other_ids, column = with_ids(files[name], subject)
        columns[name] = column.take(match_rows(columns["names"], other_ids))
    return _checked_match(Matched(*stack_files([paths[row] for row in rows]), columns, notes))


def _read_x(x: DataFile) -> Variable:
    if x.path.exists() and not is_array(x.path):
        raise InputError(
            f"x must be an array file (.npy, .npz, .mat, .rda, .rds, zarr, HDF5, netCDF or NIfTI) "
            f"or a folder of samples, but is {x.path}"
        )
    variable = read_variable(x)
    if variable.values.ndim < 2:
        raise InputError(f"{describe(x)} has {described(variable)}, but x needs (samples, ...)")
    return variable


def _check_length(
    x: Variable, axis: int, origin: str, name: str, column: Column, file: DataFile
) -> None:
    count, shape = len(column.cells), x.values.shape
    if count == shape[axis]:
        return
    hint = "they must match one to one"
    if count > shape[axis] and is_table(file.path):
        hint += ", so remove any row of units or totals"
    if name == "y" and count in shape:
        other = len(shape) - 1 - shape[::-1].index(count)
        word = x.names[other] or {0: "first", len(shape) - 1: "last"}.get(other, str(other))
        hint = f"if the samples are along the axis of {count}, set sample_axis: {word}"
    raise InputError(
        f"x has {shape[axis]} samples in {origin}, which has {described(x)}, but {name} has "
        f"{count} values in {column.origin}; {hint}"
    )


def with_ids(file: DataFile, subject: str | None) -> tuple[Column, Column]:
    """A table's ids, and its column `file.key`."""
    found = table_of(file)
    if found is None:
        raise InputError(
            f"x is a folder, so {file.path} must be a table with a column of ids, "
            "named with its column, as in {path: subjects.csv, key: diagnosis}"
        )
    table, name = found
    candidates = id_columns(table) if subject is None else [subject]
    if len(candidates) != 1:
        raise InputError(
            f"say which column of {file.path} holds the ids in the file names, "
            f"as in subject: NAME; it has {listed(table.header, MOST_CHOICES)}"
        )
    return table.column(candidates[0]), table.column(name)


def _blank_missing_y(y: Column, codes: Codes) -> tuple[Column, list[str]]:
    """The column with its missing values blank, and a note on any other that looks like one."""
    y = blank_missing(y, codes.missing or (), codes.real)
    if codes.all_listed or (codes.missing is not None and not codes.missing):
        return y, []
    values, real = numbers_among(y.cells), set(map(number, codes.real))
    found = [code for code in likely_codes(values) if code not in real]
    if not found:
        return y, []
    index = int(np.isin(values, found).argmax())
    texts = ", ".join(map(code_text, found))
    if codes.missing is not None:
        return y, [f"{texts} in y looks like a code for a missing value, but is used."]
    raise InputError(
        f"{y.at(index)}: {y.cells[index]} looks like a code for a missing value; "
        f"set missing: [{texts}] if it is, or missing: [] if it is not"
    )


def _require_filled(column: Column, fix: str) -> None:
    if not all(column.cells):
        raise InputError(
            f"{column.at(column.cells.index(''))}: the value is missing or NaN "
            f"({column.cells.count('')} such in all); {fix}"
        )


def _checked_match(found: Matched) -> Matched:
    if not len(found.X):
        raise InputError(f"no sample has a value in {found.columns['y'].origin}")
    for name in found.columns.keys() - {"y", "names"}:
        if not name.startswith(COVARIATE):
            fix = f"`{name}` needs one for every sample"
            _require_filled(blank_missing(found.columns[name]), fix)
    return found
