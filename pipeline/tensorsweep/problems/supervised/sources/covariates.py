"""The covariates of a `file` source: which columns they are, and whether they are categories."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from tensorsweep.data.arrays import read_variable
from tensorsweep.data.cells import blank_missing, label, labels, number, numbers
from tensorsweep.data.columns import MatrixColumn, table_of
from tensorsweep.data.files import DataFile, describe
from tensorsweep.data.missing import code_text, likely_codes
from tensorsweep.data.names import left_out
from tensorsweep.data.samples import COVARIATE, Matched
from tensorsweep.data.tables import Column, is_table
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays
from tensorsweep.wording import listed

FEW_LEVELS, SAMPLES_PER_LEVEL = 6, 5
"""Whole numbers with so few values are taken as categories. If they are a scale after all, their
indicators still fit it; but a slope through the codes of sites would leave most of their effect."""
_CATEGORY = re.compile(r"site|scanner|batch|cent(er|re)|cohort|hospital|plate")


def _one_file_a_column(value: Any) -> list[Any]:
    files = []
    for entry in value if isinstance(value, list | tuple) else [value]:
        several = isinstance(entry, dict) and isinstance(entry.get("key"), list)
        files += [entry | {"key": key} for key in entry["key"]] if several else [entry]
    return files


class _Columns(DataFile):
    key: str | list[str] | None = None  # type: ignore[assignment]


CovariateFiles = Annotated[
    tuple[DataFile, ...],
    BeforeValidator(_one_file_a_column, json_schema_input_type=_Columns | list[_Columns] | str),
]


def covariate_files(files: Sequence[DataFile], y: DataFile) -> dict[str, DataFile]:
    """Each covariate's column, under `COVARIATE` and its name. A matrix gives several."""
    found: dict[str, DataFile] = {}
    for file in files:
        if file == y:
            raise InputError(f"{describe(file)} is both y and a covariate")
        table = table_of(file)
        name = table[1] if table else file.key or file.path.stem
        columns = {name: file}
        if not table and not is_table(file.path):
            shape = read_variable(file).values.shape
            if len(shape) == 2 and min(shape) > 1:
                place: dict[str, Any] = {"path": file.path, "key": file.key}
                columns = {
                    f"{name}{k + 1}": MatrixColumn(**place, column=k) for k in range(shape[1])
                }
        for name, column in columns.items():
            if found.setdefault(COVARIATE + name, column) is not column:
                raise InputError(f"two covariates are called {name}; list each once")
    return found


def complete_cases(found: Matched, missing: Sequence[str] | None) -> Matched:
    """Without the samples that lack a covariate, which `missing` must allow."""
    absent = np.zeros(len(found.X), bool)
    for key, column in found.columns.items():
        if key.startswith(COVARIATE):
            blank = np.array([not cell for cell in blank_missing(column, missing or ()).cells])
            if blank.any() and missing is None:
                raise InputError(
                    f"{column.at(int(blank.argmax()))}: the covariate is missing ({blank.sum()} "
                    "such in all); fill it in, or set missing: [] to leave such samples out"
                )
            absent |= blank
    if not absent.any():
        return found
    if absent.all():
        raise InputError("no sample has a value for every covariate")
    names = found.columns["names"].cells if "names" in found.columns else found.columns["y"].lines
    notes = left_out(
        "samples that lack a covariate", [names[k] for k in np.flatnonzero(absent).tolist()]
    )
    rows = np.flatnonzero(~absent).tolist()
    columns = {key: column.take(rows) for key, column in found.columns.items()}
    return replace(found, X=found.X[rows], columns=columns, notes=found.notes + notes)


def covariate_arrays(
    parts: Sequence[Mapping[str, Column]],
    names: Sequence[str],
    categorical: Sequence[str] | None,
    missing: Sequence[str] | None,
    decimal: str | None,
) -> tuple[Arrays, list[str]]:
    """The arrays that `covariate_table` reads back, and a note on how each covariate was taken."""
    if unknown := [name for name in categorical or () if label(name) not in map(label, names)]:
        raise InputError(f"categorical lists {listed(unknown)}, but the covariates are {names}")
    arrays, kinds = {"covariate_names": np.array(names)}, []
    for index, name in enumerate(names):
        columns = [part[COVARIATE + name] for part in parts]
        levels = set(np.concatenate(list(map(labels, columns))).tolist())
        if len(levels) == 1:
            raise InputError(f"the covariate {name} is the same in every sample; leave it out")
        if categorical is not None and label(name) in map(label, categorical):
            is_category = True
        else:
            is_category = _looks_categorical(
                name, levels, len(columns[0].cells), categorical is None
            )
        found = [covariate_values(column, is_category, missing, decimal) for column in columns]
        arrays[f"covariate_{index}"] = np.concatenate(found)
        kinds.append(f"{name} ({f'{len(levels)} categories' if is_category else 'a number'})")
    return arrays, [f"Covariates: {listed(kinds, 20)}. Set `categorical` to take them otherwise."]


def covariate_values(
    column: Column, is_category: bool, missing: Sequence[str] | None, decimal: str | None
) -> np.ndarray:
    if is_category:
        return labels(column)
    values = numbers(column, decimal)
    if missing is None and (codes := likely_codes(values)):
        raise InputError(
            f"{column.origin}: {code_text(codes[0])} looks like a code for a missing value; "
            f"set missing: [{code_text(codes[0])}] if it is, or missing: [] if it is not"
        )
    return values


def covariate_table(data: Arrays) -> dict[str, np.ndarray]:
    """Each covariate by its name: numbers, or text for categories."""
    names = data["covariate_names"].tolist() if "covariate_names" in data else []
    return {name: data[f"covariate_{index}"] for index, name in enumerate(names)}


def _looks_categorical(name: str, levels: set[str], count: int, guess_codes: bool) -> bool:
    """A few words among numbers are mistakes, which reading them as numbers will point at."""
    values = [value for level in levels if (value := number(level)) is not None]
    if len(values) < len(levels):
        return len(values) <= max(len(levels) / 2, FEW_LEVELS - 1)
    few = 2 < len(levels) <= min(FEW_LEVELS, count / SAMPLES_PER_LEVEL) and label(name) != "age"
    whole = all(value.is_integer() for value in values)
    return guess_codes and whole and (few or bool(_CATEGORY.search(name.lower())))
