"""The arrays of a `file` source, from the files and the options that it names."""

from typing import NamedTuple

import numpy as np

from tensorsweep.data.arrays import is_array
from tensorsweep.data.cells import labels, numbers
from tensorsweep.data.files import DataFile, describe
from tensorsweep.data.geometry import Geometry, conform
from tensorsweep.data.sample_files import read_mask
from tensorsweep.data.samples import COVARIATE, Codes, Matched, by_row, by_subject
from tensorsweep.data.subject_ids import id_key
from tensorsweep.data.tables import Column
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays
from tensorsweep.problems.supervised.sources.checks import checked
from tensorsweep.problems.supervised.sources.covariates import (
    complete_cases,
    covariate_arrays,
    covariate_files,
)
from tensorsweep.wording import listed

_IS_TEST = {
    **dict.fromkeys(("test", "testing", "true", "yes", "1"), True),
    **dict.fromkeys(("train", "training", "false", "no", "0"), False),
}


class Request(NamedTuple):
    """The parameters of a `file` source that decide its arrays."""

    x: DataFile
    y: DataFile
    groups: DataFile | None
    test: DataFile | None
    x_test: DataFile | None
    y_test: DataFile | None
    mask: DataFile | None
    covariates: tuple[DataFile, ...] | None
    categorical: tuple[str, ...] | None
    subject: str | None
    pattern: str | None
    sample_axis: int | str | None
    missing: tuple[str, ...] | None
    missing_x: str | None
    decimal: str | None
    duplicates: str
    numeric: bool = True
    real_labels: tuple[str, ...] = ()
    """Listed labels that would otherwise be taken for missing values."""
    exact_labels: tuple[str, ...] = ()
    all_listed: bool = False


def read_files(request: Request) -> Arrays:
    """Samples keep the order of the rows of y. NIfTI maps come with their `affine`, in mm."""
    return read_with_geometry(request)[0]


def read_with_geometry(request: Request) -> tuple[Arrays, Geometry]:
    parts, origin = [_match(request, request.x, request.y)], describe(request.x)
    X, geometry = parts[0].X, parts[0].geometry
    if request.x_test is not None and request.y_test is not None:
        if (request.x_test, request.y_test) == (request.x, request.y):
            raise InputError("x_test and y_test are the training data; give a separate test set")
        parts.append(other := _match(request, request.x_test, request.y_test))
        names = describe(request.x_test), origin
        X = np.concatenate([X, conform(other.X, other.geometry, geometry, names)])
        origin = f"{origin} followed by {describe(request.x_test)}"
    arrays = {
        name: np.concatenate([_convert(request, name, part.columns[name]) for part in parts])
        for name in parts[0].columns
        if name in parts[-1].columns and not name.startswith(COVARIATE)
    }
    if len(parts) > 1:
        arrays["test"] = np.arange(len(X)) >= len(parts[0].X)
    notes = [note for part in parts for note in part.notes]
    if request.covariates:
        keys = [
            key.removeprefix(COVARIATE) for key in covariate_files(request.covariates, request.y)
        ]
        options = request.categorical, request.missing, request.decimal
        more, remarks = covariate_arrays([part.columns for part in parts], keys, *options)
        arrays, notes = {**arrays, **more}, notes + remarks
    if not request.numeric:
        notes += _merged_spellings([cell for p in parts for cell in p.columns["y"].cells], arrays)
    independent = request.duplicates == "independent"
    if "names" in arrays and not independent:
        notes += _add_ids(arrays, parts, by_file=_is_folder(request.x))
    if len(parts) > 1:
        own = arrays.get("names", [k for part in parts for k in range(len(part.X))])
        sides = np.where(arrays["test"], "x_test", "x")
        arrays["names"] = np.array([f"{a}[{b}]" for a, b in zip(sides, own, strict=True)])
    if request.mask is not None:
        mask = arrays["mask"] = read_mask(request.mask, geometry, describe(request.x))
        notes.append(f"The mask keeps {mask.sum()} of {mask.size} entries; the rest are set to 0.")
    if geometry.affine is not None:
        arrays["affine"] = geometry.affine
    found = checked(
        X,
        arrays.pop("y"),
        origin,
        notes,
        missing=request.missing,
        missing_x=request.missing_x,
        independent=independent,
        **arrays,
    )
    return found, geometry


def _is_folder(x: DataFile) -> bool:
    return x.path.is_dir() and not is_array(x.path)


def _match(request: Request, x: DataFile, y: DataFile) -> Matched:
    given = {"y": y, "groups": request.groups, "test": request.test}
    files = {name: file for name, file in given.items() if file is not None}
    for name, file in covariate_files(request.covariates or (), request.y).items():
        if y != request.y and (file.path != request.y.path or y.path == file.path):
            raise InputError(
                "with x_test, covariates must be columns in the tables of y and of y_test; or put "
                "all the samples in x, and mark the test set with `test`"
            )
        files[name] = file if y == request.y else file.model_copy(update={"path": y.path})
    codes = Codes(request.missing, request.real_labels, request.all_listed)
    if _is_folder(x):
        found = by_subject(x.path, files, request.subject, request.pattern, codes)
        return complete_cases(found, request.missing)
    if request.subject or request.pattern:
        raise InputError(
            f"`subject` and `pattern` are for a folder of samples, which {x.path} is not; "
            "to keep a subject's samples together use `groups`"
        )
    return complete_cases(by_row(x, files, request.sample_axis, codes), request.missing)


def _convert(request: Request, name: str, column: Column) -> np.ndarray:
    if name == "y" and request.numeric:
        return numbers(column, request.decimal)
    if name == "y":
        return labels(column, request.exact_labels)
    if name == "names":
        return np.array(column.cells)
    return _test_mask(column) if name == "test" else labels(column)


def _merged_spellings(cells: list[str], arrays: Arrays) -> list[str]:
    spellings: dict[str, dict[str, None]] = {}
    for cell, name in zip(cells, arrays["y"].tolist(), strict=True):
        spellings.setdefault(name, {})[cell] = None
    merged = ["/".join(found) for found in spellings.values() if len(found) > 1]
    advice = "List the spellings under `classes` if they are different labels."
    return [f"Each is taken as one label: {listed(merged, 5)}. {advice}"] if merged else []


def _add_ids(arrays: dict[str, np.ndarray], parts: list[Matched], by_file: bool) -> list[str]:
    """Add `ids` if the names tell a given split's samples apart; else note what they repeat."""
    keys = [id_key(name) or f"#{row}" for row, name in enumerate(arrays["names"].tolist())]
    ids, test = np.array(keys), arrays.get("test", np.zeros(len(keys), bool))
    sides = [ids[~test].tolist(), ids[test].tolist()]
    column = parts[0].columns["names"]
    if any(len(set(side)) < len(side) for side in sides):
        advice = "unless it is named under `groups`, one id can be on both sides of a split"
        return [] if "groups" in arrays else [f"{column.origin} repeats its ids; {advice}."]
    # Beside arrays, a column called id may only number each table's rows.
    numbered = not by_file and len(parts) > 1 and column.origin.lower().endswith("'id'")
    if test.any() and not (numbered and all(side[0] in ("0", "1") for side in sides)):
        arrays["ids"] = ids
    return []


def _test_mask(column: Column) -> np.ndarray:
    marks = labels(column).tolist()
    for index, mark in enumerate(marks):
        if mark not in _IS_TEST:
            raise InputError(
                f"{column.at(index)}: {column.cells[index]!r} is neither train nor test; "
                "write train or test, or 0 and 1 with 1 for the test set"
            )
    return np.array([_IS_TEST[mark] for mark in marks])
