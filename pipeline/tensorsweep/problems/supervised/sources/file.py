"""A user's own labelled samples: arrays, or a folder of files joined to a table."""

from typing import Literal

import numpy as np
from pydantic import Field

from tensorsweep.data.axes import Axis
from tensorsweep.data.cells import is_missing, label, number
from tensorsweep.data.files import DataFile, describe
from tensorsweep.data.geometry import Geometry
from tensorsweep.data.missing import is_code
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Context
from tensorsweep.problems.supervised.sources.base import LabelledSource, Targets, Texts
from tensorsweep.problems.supervised.sources.classes import ClassSource
from tensorsweep.problems.supervised.sources.covariates import CovariateFiles
from tensorsweep.problems.supervised.sources.file_reading import (
    Request,
    read_files,
    read_with_geometry,
)
from tensorsweep.wording import listed


class RegressionFile(LabelledSource):
    """The user's own samples and responses."""

    x: DataFile = Field(
        description="An array of shape (samples, ...), or a folder with a file for each sample."
    )
    y: DataFile = Field(description="A vector, or a table's column, with a value for each sample.")
    covariates: CovariateFiles | None = Field(
        None, description="Columns to adjust for, as in {path: subjects.csv, key: [age, site]}."
    )
    categorical: Texts | None = Field(
        None,
        description="The covariates whose numbers are codes of categories. By default, whole "
        "numbers with 3 to 6 values, or under a name such as site. Text is always categories.",
    )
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
    sample_axis: Axis | None = Field(
        None,
        description="The axis of x that counts samples: first, last, a number from 0 or its name. "
        "By default the one that the file labels so, or else the first.",
    )
    mask: DataFile | None = Field(
        None, description="A map or array of one sample's shape. Where it is 0, x is not used."
    )
    missing: Texts | None = Field(
        None,
        description="Codes for a missing value, such as -999. If set, a missing y is left out.",
    )
    missing_x: Literal["mask", "mean"] | None = Field(
        None,
        description="For NaN in x: use only the entries that every sample has, or fill with the "
        "training samples' mean. By default maps get the common mask.",
    )
    duplicates: Literal["together", "independent"] = Field(
        "together", description="Whether equal samples, or equal ids, stay on one side of a split."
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
        if self.categorical and not self.covariates:
            raise InputError("`categorical` names some of the covariates, so give `covariates` too")
        return context.load(read_files, self._request())

    def read_whole(self, context: Context) -> tuple[Arrays, Geometry]:
        return read_with_geometry(self._request())

    def _request(self) -> Request:
        shared = [name for name in Request._fields if name not in Request._field_defaults]
        return Request(**{name: getattr(self, name) for name in shared})


class ClassificationFile(RegressionFile, ClassSource):
    """The user's own samples and class labels."""

    def _request(self) -> Request:
        named = [*(self.classes or ()), *(self.positive or ())]
        if both := [name for name in named if label(name) in map(label, self.missing or ())]:
            raise InputError(f"{both[0]!r} is listed both as a class and under `missing`")
        # Only what changes the arrays is passed on, so that an axis of classes shares them.
        real = [name for name in named if is_missing(label(name)) or is_code(number(name) or 0)]
        request = super()._request()
        return request._replace(
            numeric=False,
            real_labels=tuple(sorted(real)),
            exact_labels=tuple(self.exact_labels()),
            all_listed=self.classes is not None,
        )

    def targets(self, y: np.ndarray) -> Targets:
        found = np.unique(y).tolist()
        words = [name for name in found if number(name) is None]
        if self.classes is None and 0 < len(words) < len(found) - 1:
            raise InputError(
                f"{describe(self.y)} has {listed([repr(word) for word in words], 5)} among numeric "
                "labels; list the labels to use under `classes`, or these under `missing`"
            )
        return super().targets(y)
