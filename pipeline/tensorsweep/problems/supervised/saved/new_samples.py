"""Read new samples and their covariates, as a saved model needs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import as_floats, is_array, read_variable
from tensorsweep.data.axes import given_axis, sample_axis
from tensorsweep.data.cells import blank_missing
from tensorsweep.data.columns import MatrixColumn, read_values, table_of
from tensorsweep.data.files import DataFile, describe, files_in
from tensorsweep.data.geometry import Geometry, as_samples, conform
from tensorsweep.data.names import left_out
from tensorsweep.data.sample_files import stack_files
from tensorsweep.data.samples import with_ids
from tensorsweep.data.subject_ids import SAMPLE_SUFFIXES, id_columns, match_files
from tensorsweep.data.tables import Column, is_table
from tensorsweep.errors import InputError
from tensorsweep.problems.supervised.saved.model import SavedModel
from tensorsweep.problems.supervised.sources.checks import missing_codes
from tensorsweep.problems.supervised.sources.covariates import covariate_values
from tensorsweep.wording import listed


@dataclass(frozen=True)
class NewSamples:
    names: list[str]
    X: np.ndarray
    covariates: dict[str, np.ndarray]
    notes: list[str]


def read_new(model: SavedModel, x: DataFile, table: Path | None, **given: str | None) -> NewSamples:
    """`x` is a folder, an array, or one sample. `given` overrides the fit's reading options."""
    wanted, notes = model.description.covariates, list[str]()
    options = model.description.reading | {k: v for k, v in given.items() if v is not None}
    if bool(wanted) != bool(table):
        raise InputError(
            f"the model needs the covariates {listed(list(wanted))}; name a table with --covariates"
            if wanted
            else "the model has no covariates, so leave out --covariates"
        )
    files = {name: _covariate_file(table, name, list(wanted)) for name in wanted if table}
    columns = {name: read_values(file) for name, file in files.items()}
    if not x.path.is_dir() or is_array(x.path):
        X, geometry = _read_file(
            x, model.geometry, options["sample_axis"], given.get("sample_axis")
        )
        names = [x.path.name] if len(X) == 1 else [str(row + 1) for row in range(len(X))]
        for name, column in columns.items():
            if len(column.cells) != len(X):
                raise InputError(
                    f"{describe(x)} has {len(X)} samples, but {column.origin} has "
                    f"{len(column.cells)} values; they must match one to one"
                )
            if (found := table_of(files[name])) and len(ids := id_columns(found[0])) == 1:
                names = found[0].column(ids[0]).cells
    elif files:
        subjects, _ = with_ids(next(iter(files.values())), options["subject"])
        paths, unused = match_files(x.path, subjects, options["pattern"])
        rows = sorted(paths)
        X, geometry = stack_files([paths[row] for row in rows])
        names = subjects.take(rows).cells
        columns = {k: with_ids(file, options["subject"])[1].take(rows) for k, file in files.items()}
        notes += left_out("files with no row in the table", [path.name for path in unused])
    else:
        inside = files_in(x.path, SAMPLE_SUFFIXES, nested=True)
        if pattern := options["pattern"]:
            inside = [path for path in inside if path.match(pattern.replace("{id}", "*"))]
        if not inside:
            raise InputError(
                f"{x.path} holds no NIfTI files, images or .npy files named {pattern or '*'}"
            )
        X, geometry = stack_files(inside)
        names = [path.relative_to(x.path).as_posix() for path in inside]
    X = conform(X, geometry, model.geometry, (describe(x), "the model"))
    X = _usable(X, model, options["missing"], describe(x), names)
    covariates = {name: _values(c, wanted[name], options) for name, c in columns.items()}
    return NewSamples(names, X, covariates, notes)


def _covariate_file(table: Path, name: str, names: list[str]) -> DataFile:
    """A table's column of that name, or else an array's column in the same place."""
    if is_table(table) or table_of(DataFile(path=table, key=name)):
        return DataFile(path=table, key=name)
    shape = read_variable(DataFile(path=table)).values.shape
    if (*shape, 1)[1] != len(names):
        raise InputError(f"{table} has shape {shape}, but the covariates are {listed(names)}")
    return MatrixColumn(path=table, column=names.index(name)) if shape[1:] else DataFile(path=table)


def _read_file(
    x: DataFile, target: Geometry, axis: int | str | None, given: str | None
) -> tuple[np.ndarray, Geometry]:
    if x.path.exists() and not is_array(x.path):
        return stack_files([x.path])
    variable = read_variable(x)
    shape = variable.values.shape
    if len(shape) == len(target.shape) and given is None:
        return as_samples(variable, None)
    if axis is not None:
        return as_samples(variable, given_axis(variable, axis, describe(x)))
    count = variable.values.size // int(np.prod(target.shape))
    return as_samples(variable, sample_axis(variable, count, (), describe(x)))


def _usable(
    X: np.ndarray, model: SavedModel, missing: Sequence[str] | None, origin: str, names: list[str]
) -> np.ndarray:
    """A copy with the training data's mask, and its gaps filled if the training data's were."""
    if X.dtype.kind not in "biuf":
        raise InputError(f"{origin} holds {X.dtype}, but samples must be real numbers")
    X = np.where(model.arrays.get("mask", True), as_floats(X), 0)
    X[np.isin(X, missing_codes(X, missing, origin))] = np.nan
    if "fill" in model.arrays:
        np.copyto(X, model.arrays["fill"], where=np.isnan(X), casting="same_kind")
    if bad := [
        name for name, sample in zip(names, X, strict=True) if not np.isfinite(sample).all()
    ]:
        raise InputError(
            f"{origin} has missing or infinite values at entries that the model uses, in "
            f"{listed(bad, 5)}; fill them in, or fit with a smaller mask or with missing_x: mean"
        )
    return X


def _values(column: Column, levels: list[str] | None, options: dict) -> np.ndarray:
    column = blank_missing(column, options["missing"] or ())
    if not all(column.cells):
        raise InputError(f"{column.at(column.cells.index(''))}: the covariate is missing")
    return covariate_values(column, levels is not None, options["missing"], options["decimal"])
