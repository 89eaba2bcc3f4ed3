"""Read a user's samples together with a value for each, matched by row or by subject id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import as_floats, is_array, read_array
from tensorsweep.data.cells import blank_missing, label
from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.images import read_image
from tensorsweep.data.names import left_out, listed
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES, open_nifti
from tensorsweep.data.subject_ids import match_files, match_rows
from tensorsweep.data.tables import Column, is_table, read_column, read_table, split_key
from tensorsweep.errors import InputError

_ID_NAMES = ("id", "subject", "subject_id", "subject id", "participant_id", "scandir id")
_FILE_NAMES = ("file", "filename", "file_name", "image")
_COMMON_MISSING_CODES = ("-999", "-9999")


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
    y = _blank_missing_y(columns["y"], missing)
    if missing is None:
        _require_filled(y, "fill it in, or set missing: [] to leave such samples out")
    rows = [row for row, cell in enumerate(y.cells) if cell]
    absent = [line for line, cell in zip(y.lines, y.cells, strict=True) if not cell]
    columns = {name: column.take(rows) for name, column in columns.items()}
    return _checked_match(X[rows] if absent else X, columns, left_out("rows with no y", absent))


def by_subject(
    folder: Path,
    files: Mapping[str, DataFile],
    subject: str | None,
    pattern: str | None,
    missing: Sequence[str] | None,
) -> Matched:
    """The samples in a folder, in the order of the table `files["y"]`, with their `names`."""
    ids, y = _with_ids(files["y"], subject)
    y = _blank_missing_y(y, missing)
    paths, unused = match_files(folder, ids, pattern)
    rows = [row for row in sorted(paths) if y.cells[row]]
    names = [cell or f"row {line}" for cell, line in zip(ids.cells, ids.lines, strict=True)]
    notes = [
        *left_out("subjects with no file", [n for row, n in enumerate(names) if row not in paths]),
        *left_out("subjects with no y", [names[row] for row in sorted(paths) if not y.cells[row]]),
        *left_out("files with no row in the table", [path.relative_to(folder) for path in unused]),
    ]
    columns = {"y": y.take(rows), "names": ids.take(rows)}
    for name in files.keys() - {"y"}:
        other_ids, column = _with_ids(files[name], subject)
        columns[name] = column.take(match_rows(columns["names"], other_ids))
    return _checked_match(stack_files([paths[row] for row in rows]), columns, notes)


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


def _blank_missing_y(y: Column, missing: Sequence[str] | None) -> Column:
    if missing is None:
        for index, cell in enumerate(y.cells):
            if cell.startswith(("-", "−")) and label(cell) in _COMMON_MISSING_CODES:
                raise InputError(
                    f"{y.at(index)}: {cell} looks like a code for a missing value; "
                    f"set missing: [{label(cell)}] if it is, or missing: [] if it is not"
                )
    return blank_missing(y, missing or ())


def _require_filled(column: Column, fix: str) -> None:
    if not all(column.cells):
        raise InputError(
            f"{column.at(column.cells.index(''))}: the value is missing or NaN "
            f"({column.cells.count('')} such in all); {fix}"
        )


def _checked_match(X: np.ndarray, columns: dict[str, Column], notes: list[str]) -> Matched:
    if not len(X):
        raise InputError(f"no sample has a value in {columns['y'].origin}")
    for name in columns.keys() - {"y", "names"}:
        _require_filled(blank_missing(columns[name]), f"`{name}` needs one for every sample")
    return Matched(X, columns, notes)


def stack_files(paths: Sequence[Path]) -> np.ndarray:
    """One sample from each file, read straight into a single array."""
    _check_orientations([path for path in paths if suffix(path) in NIFTI_SUFFIXES])
    stack = np.empty(0, np.float32)
    for index, path in enumerate(paths):
        sample = _read_sample(path)
        if index == 0:
            stack = np.empty((len(paths), *sample.shape), sample.dtype)
        if sample.shape != stack.shape[1:]:
            raise InputError(
                f"{path} has shape {sample.shape} but {paths[0]} has {stack.shape[1:]}; "
                "bring all the samples to one shape"
            )
        if sample.itemsize > stack.itemsize:
            narrow, stack = stack, np.empty(stack.shape, sample.dtype)
            stack[:index] = narrow[:index]
        stack[index] = sample
    return stack


def _check_orientations(paths: Sequence[Path]) -> None:
    """Refuse maps whose axes point different ways: a voxel would not be the same place in all."""
    from nibabel import aff2axcodes

    found: dict[str, Path] = {}
    for path in paths:
        with reading(path, "NIfTI"):
            found.setdefault("".join(map(str, aff2axcodes(open_nifti(path).affine))), path)
    if len(found) > 1:
        examples = " but ".join(f"{path} is {codes}" for codes, path in list(found.items())[:2])
        raise InputError(f"the maps differ in orientation: {examples}; reorient them to one")


def _read_sample(path: Path) -> np.ndarray:
    if not is_array(path):
        image = read_image(path)
        # One folder may mix bit depths, so 8- and 16-bit pictures are brought to [0, 1].
        return image.normalised(image.pixels)
    array = read_array(DataFile(path=path))
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype}, not real numbers")
    return as_floats(array)
