"""The ADHD-200 study, from a local folder of its downloads."""

from typing import Literal

import numpy as np
from pydantic import Field

from tensorsweep.data.files import DataFile
from tensorsweep.data.named.adhd200 import CREDIT, find_subjects
from tensorsweep.data.sample_files import stack_files
from tensorsweep.errors import MissingDataError
from tensorsweep.problems.api import Arrays, Context
from tensorsweep.problems.supervised.sources.base import Texts
from tensorsweep.problems.supervised.sources.checks import checked
from tensorsweep.problems.supervised.sources.classes import ClassSource


class Adhd200(ClassSource):
    """One fALFF map of 49 × 58 × 47 a subject. Diagnoses 1, 2 and 3 are the positive class."""

    folder: DataFile = Field(description="The unpacked maps and phenotype tables.")
    site: Texts = Field(
        ("KKI", "NeuroIMAGE", "NYU"), description="A site's name or code, or a list to pool."
    )
    split: Literal["random", "k_fold", "leave_one_out", "given"] = Field(
        "given", description="How to divide the subjects; `given` is the study's own test release."
    )

    def read(self, context: Context) -> Arrays:
        data = context.load(read_sites, self.folder, self.site)
        if self.split == "given" and not data["test"].any():
            raise MissingDataError(
                f"{self.folder.path} holds no test subject of {', '.join(self.site)}. Add the test "
                "release's maps and allSubs_testSet_phenotypic_dx.csv, or set split: random"
            )
        return data

    def present(self, labels: list[str]) -> list[str]:
        return [name for name in ("control", "adhd") if name in labels]


def read_sites(folder: DataFile, sites: tuple[str, ...]) -> Arrays:
    subjects, notes = find_subjects(folder.path, sites)
    X, geometry = stack_files([subject.path for subject in subjects if subject.path])
    y = np.array(["control" if subject.diagnosis == "0" else "adhd" for subject in subjects])
    test = np.array([subject.test for subject in subjects])
    names = np.array([subject.name for subject in subjects])
    count = (
        f"{', '.join(sites)}: {(~test).sum()} training and {test.sum()} test subjects as released."
    )
    notes, affine = [CREDIT, count, *notes], np.asarray(geometry.affine)
    return checked(X, y, str(folder.path), notes, test=test, names=names, affine=affine)
