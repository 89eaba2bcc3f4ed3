"""A user's own labelled samples: arrays, or a folder of files joined to a table."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from tensorsweep.data.arrays import is_array
from tensorsweep.data.cells import labels, number, numbers
from tensorsweep.data.files import DataFile, describe
from tensorsweep.data.names import listed
from tensorsweep.data.samples import Matched, by_row, by_subject
from tensorsweep.data.tables import Column
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Context
from tensorsweep.problems.supervised.sources.base import LabelledSource, Targets, Texts, checked
from tensorsweep.problems.supervised.sources.classes import ClassSource

_IS_TEST = {
    **dict.fromkeys(("test", "testing", "true", "yes", "1"), True),
    **dict.fromkeys(("train", "training", "false", "no", "0"), False),
}


class RegressionFile(LabelledSource):
    """The user's own samples and responses."""

    numeric: ClassVar[bool] = True

    x: DataFile = Field(
        description="An array of shape (samples, ...), or a folder with a file for each sample."
    )
    y: DataFile = Field(description="A vector, or a table's column, with a value for each sample.")
    groups: DataFile | None = Field(
        None, description="A vector or column of groups, such as patients, that splits keep whole."
    )
    test: DataFile | None = Field(
        None, description="A vector or column that marks each sample as train or test (1, true)."
    )
    x_test: DataFile | None = Field(None, description="The samples of a separate test set.")
    y_test: DataFile | None = Field(None, description="The values of y for `x_test`.")
    subject: str | None = Field(
        None, description="If x is a folder: the table's column of ids that the file names hold."
    )
    pattern: str | None = Field(
        None, description="If x is a folder: its file names, such as `sub-{id}_*.nii.gz`."
    )
    sample_axis: Literal["first", "last"] = Field(
        "first", description="The axis of x that counts samples. NIfTI needs no setting."
    )
    missing: Texts | None = Field(
        None, description="Codes for a missing y, such as -999. If set, such samples are left out."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The table's decimal mark, where its values leave that open."
    )

    def read(self, context: Context) -> Arrays:
        if (self.x_test is None) != (self.y_test is None):
            raise InputError("give both x_test and y_test, or neither")
        if self.x_test is not None and (self.test is not None or self.groups is not None):
            raise InputError(
                "x_test cannot go with `test` or `groups`; put all the samples in x, "
                "and mark the test set with `test`"
            )
        files = self.x, self.y, self.groups, self.test, self.x_test, self.y_test
        options = self.subject, self.pattern, self.sample_axis, self.missing, self.decimal
        return context.load(read_files, self.numeric, *files, *options)


class ClassificationFile(RegressionFile, ClassSource):
    """The user's own samples and class labels."""

    numeric: ClassVar[bool] = False

    def targets(self, y: np.ndarray) -> Targets:
        found = np.unique(y).tolist()
        words = [name for name in found if number(name) is None]
        if self.classes is None and 0 < len(words) < len(found) - 1:
            raise InputError(
                f"{describe(self.y)} has {listed([repr(word) for word in words], 5)} among numeric "
                "labels; list the labels to use under `classes`, or these under `missing`"
            )
        return super().targets(y)


def read_files(
    numeric: bool,
    x: DataFile,
    y: DataFile,
    groups: DataFile | None,
    test: DataFile | None,
    x_test: DataFile | None,
    y_test: DataFile | None,
    subject: str | None,
    pattern: str | None,
    sample_axis: str,
    missing: tuple[str, ...] | None,
    decimal: str | None,
) -> Arrays:
    """The arrays of a `file` source. Samples keep the order of the rows of y."""

    def match(x: DataFile, y: DataFile) -> Matched:
        given = {"y": y, "groups": groups, "test": test}
        files = {name: file for name, file in given.items() if file is not None}
        if x.path.is_dir() and not is_array(x.path):
            return by_subject(x.path, files, subject, pattern, missing)
        if subject or pattern:
            raise InputError(
                f"`subject` and `pattern` are for a folder of samples, which {x.path} is not; "
                "to keep a subject's samples together use `groups`"
            )
        return by_row(x, files, sample_axis, missing)

    def convert(name: str, column: Column) -> np.ndarray:
        if name == "y" and numeric:
            return numbers(column, decimal)
        return {"names": _names, "test": _test_mask}.get(name, labels)(column)

    train = match(x, y)
    X, origin, notes = train.X, describe(x), train.notes
    arrays = {name: convert(name, column) for name, column in train.columns.items()}
    if x_test is not None and y_test is not None:
        other = match(x_test, y_test)
        if other.X.shape[1:] != X.shape[1:]:
            raise InputError(
                f"the samples in {describe(x_test)} have shape {other.X.shape[1:]} "
                f"but those in {origin} have {X.shape[1:]}"
            )
        if describe(x_test) == origin and describe(y_test) == describe(y):
            raise InputError("x_test and y_test are the training data; give a separate test set")
        arrays = {
            "y": np.concatenate([arrays["y"], convert("y", other.columns["y"])]),
            "test": np.arange(len(X) + len(other.X)) >= len(X),
        }
        X = np.concatenate([X, other.X])
        origin, notes = f"{origin} followed by {describe(x_test)}", notes + other.notes
    return checked(X, arrays.pop("y"), origin, notes, **arrays)


def _names(column: Column) -> np.ndarray:
    return np.array(column.cells)


def _test_mask(column: Column) -> np.ndarray:
    marks = labels(column).tolist()
    for index, mark in enumerate(marks):
        if mark not in _IS_TEST:
            raise InputError(
                f"{column.at(index)}: {column.cells[index]!r} is neither train nor test; "
                "write train or test, or 0 and 1 with 1 for the test set"
            )
    return np.array([_IS_TEST[mark] for mark in marks])
