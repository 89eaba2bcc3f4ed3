"""A value for each sample, from a table, a data frame or a vector: always as text."""

import numpy as np

from tensorsweep.data.arrays import read_variable
from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.readers.r import R_SUFFIXES, read_frame
from tensorsweep.data.tables import Column, Table, is_table, read_column, read_table, split_key
from tensorsweep.errors import InputError


class MatrixColumn(DataFile):
    """One column of an array that has a row for each sample."""

    column: int


def read_values(file: DataFile) -> Column:
    """A table's column or a vector, as text, so that both follow the same rules from here on."""
    if is_table(file.path):
        return read_column(file.path, file.key)
    variable = read_variable(file)
    array = variable.values[:, file.column] if isinstance(file, MatrixColumn) else variable.values
    if array.size != max(array.shape) or array.dtype.kind == "c":
        raise InputError(
            f"{describe(file)} holds {array.dtype} of shape {array.shape}, "
            "but one real number or label for each sample is needed"
        )
    axes = (variable.names[np.argmax(array.shape)],)
    return Column(describe(file), _cells(array), range(1, array.size + 1), axes=axes)


def table_of(file: DataFile) -> tuple[Table, str] | None:
    """The table or R data frame that `file.key` is a column of, and that column's name."""
    if file.key is None:
        return None
    if is_table(file.path):
        sheet, name = split_key(file.path, file.key)
        return read_table(file.path, [name], sheet), name
    if suffix(file.path) not in R_SUFFIXES:
        return None
    with reading(file.path, "an R object"):
        found = read_frame(file.path, file.key)
    if found is None:
        return None
    columns, name = found
    rows = zip(*map(_cells, columns.values()), strict=True)
    return Table(file.path, list(columns), list(enumerate(rows, 1))), name


def _cells(array: np.ndarray) -> list[str]:
    values = array.astype(int) if array.dtype == bool else array
    return [str(value).strip() for value in values.ravel().tolist()]
