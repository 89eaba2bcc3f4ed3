"""Read a user's samples together with a value for each, matched by row or by subject id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import NIFTI_SUFFIXES, describe, is_array, read_array
from tensorsweep.data.files import DataFile
from tensorsweep.data.readers.cells import blank_missing, label
from tensorsweep.data.readers.tables import Column, is_table, read_column, read_table, split_key
from tensorsweep.data.reading import left_out, listed, suffix
from tensorsweep.data.stacks import stack_files
from tensorsweep.data.subjects import match_files, match_rows
from tensorsweep.errors import InputError

_ID_NAMES = ("id", "subject", "subject_id", "subject id", "participant_id", "scandir id")
_FILE_NAMES = ("file", "filename", "file_name", "image")
_SUSPECT_CODES = ("-999", "-9999")


@dataclass(frozen=True)
class Matched:
    """Samples, and columns that have a filled cell for each."""

    X: np.ndarray
    columns: dict[str, Column]
    notes: list[str]


def by_row(
    x: DataFile, files: Mapping[str, DataFile], sample_axis: str, missing: Sequence[str] | None
) -> Matched:
    """The samples in an array, with `files["y"]` and any other vectors of the same length."""
    X = _array_samples(x, sample_axis)
    columns = {name: read_values(file) for name, file in files.items()}
    for name, column in columns.items():
        count = len(column.cells)
        if count != len(X):
            hint = "they must match one to one"
            if count > len(X) and is_table(files[name].path):
                hint += ", so remove any row of units or totals"
            if count == X.shape[-1] and sample_axis == "first":
                hint = "if the samples are along the last axis, set sample_axis: last"
            raise InputError(
                f"x has {len(X)} samples in {describe(x)}, of shape {X.shape}, but {name} has "
                f"{count} values in {column.origin}; {hint}"
            )
    y = _blank(columns["y"], missing)
    if missing is None:
        _require(y, "fill it in, or set missing: [] to leave such samples out")
    rows = [row for row, cell in enumerate(y.cells) if cell]
    absent = [line for line, cell in zip(y.lines, y.cells, strict=True) if not cell]
    columns = {name: column.take(rows) for name, column in columns.items()}
    return _matched(X[rows] if absent else X, columns, left_out("rows with no y", absent))


def by_subject(
    folder: Path,
    files: Mapping[str, DataFile],
    subject: str | None,
    pattern: str | None,
    missing: Sequence[str] | None,
) -> Matched:
    """The samples in a folder, in the order of the table `files["y"]`, with their `names`."""
    ids, y = _with_ids(files["y"], subject)
    y = _blank(y, missing)
    paths, strays = match_files(folder, ids, pattern)
    rows = [row for row in sorted(paths) if y.cells[row]]
    names = [cell or f"row {line}" for cell, line in zip(ids.cells, ids.lines, strict=True)]
    notes = [
        *left_out("subjects with no file", [n for row, n in enumerate(names) if row not in paths]),
        *left_out("subjects with no y", [names[row] for row in sorted(paths) if not y.cells[row]]),
        *left_out("files with no row in the table", [path.relative_to(folder) for path in strays]),
    ]
    columns = {"y": y.take(rows), "names": ids.take(rows)}
    for name in files.keys() - {"y"}:
        other_ids, column = _with_ids(files[name], subject)
        columns[name] = column.take(match_rows(columns["names"], other_ids))
    return _matched(stack_files([paths[row] for row in rows]), columns, notes)


def read_values(file: DataFile) -> Column:
    """A table's column or a vector, as text, so that both follow the same rules from here on."""
    if is_table(file.path):
        return read_column(file.path, file.key)
    array = read_array(file)
    if array.size != max(array.shape) or array.dtype.kind == "c":
        raise InputError(
            f"{describe(file)} holds {array.dtype} of shape {array.shape}, "
            "but one real number or label for each sample is needed"
        )
    values = array.astype(int) if array.dtype == bool else array
    cells = [str(value).strip() for value in values.ravel().tolist()]
    return Column(describe(file), cells, range(1, len(cells) + 1))


def _array_samples(x: DataFile, sample_axis: str) -> np.ndarray:
    if x.path.exists() and not is_array(x.path):
        raise InputError(
            f"x must be an array file (.npy, .npz, .mat, zarr, HDF5, netCDF or NIfTI) "
            f"or a folder of samples, but is {x.path}"
        )
    X = read_array(x)
    if X.ndim < 2:
        raise InputError(f"{describe(x)} has shape {X.shape}, but x needs (samples, ...)")
    # `read_array` has already moved a NIfTI file's fourth axis to the front.
    last = X.ndim < 4 if suffix(x.path) in NIFTI_SUFFIXES else sample_axis == "last"
    return np.moveaxis(X, -1, 0) if last else X


def _with_ids(file: DataFile, subject: str | None) -> tuple[Column, Column]:
    """A table's ids, and its column `file.key`."""
    if not is_table(file.path) or file.key is None:
        raise InputError(
            f"x is a folder, so {file.path} must be a table with a column of ids, "
            "named with its column, as in {path: subjects.csv, key: diagnosis}"
        )
    sheet, name = split_key(file.path, file.key)
    table = read_table(file.path, [name], sheet)
    if subject is None:
        found = [other for other in (*_ID_NAMES, *_FILE_NAMES) if table.has(other)]
        if len(found) != 1:
            raise InputError(
                f"say which column of {file.path} holds the ids in the file names, "
                f"as in subject: NAME; it has {listed(table.header)}"
            )
        subject = found[0]
    return table.column(subject), table.column(name)


def _blank(y: Column, missing: Sequence[str] | None) -> Column:
    if missing is None:
        for index, cell in enumerate(y.cells):
            if cell.startswith(("-", "−")) and label(cell) in _SUSPECT_CODES:
                raise InputError(
                    f"{y.at(index)}: {cell} looks like a code for a missing value; "
                    f"set missing: [{label(cell)}] if it is, or missing: [] if it is not"
                )
    return blank_missing(y, missing or ())


def _require(column: Column, fix: str) -> None:
    if not all(column.cells):
        raise InputError(
            f"{column.at(column.cells.index(''))}: the value is missing or NaN "
            f"({column.cells.count('')} such in all); {fix}"
        )


def _matched(X: np.ndarray, columns: dict[str, Column], notes: list[str]) -> Matched:
    if not len(X):
        raise InputError(f"no sample has a value in {columns['y'].origin}")
    for name in columns.keys() - {"y", "names"}:
        _require(blank_missing(columns[name]), f"`{name}` needs one for every sample")
    return Matched(X, columns, notes)
