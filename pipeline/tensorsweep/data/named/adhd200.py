"""Find the subjects in a folder of ADHD-200 downloads: fALFF maps and phenotype tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tensorsweep.data.cells import blank_missing, label, labels
from tensorsweep.data.files import files_in
from tensorsweep.data.names import left_out
from tensorsweep.data.readers.nifti import VOLUME_SUFFIXES
from tensorsweep.data.tables import TABLE_SUFFIXES, read_table
from tensorsweep.errors import InputError, MissingDataError

SITES = {"kki": "3", "neuroimage": "4", "nyu": "5"}
CREDIT = "fALFF maps and diagnoses: the ADHD-200 Consortium, for non-commercial research."

_MAP = re.compile(r"falff_(\d+)_session_1_rest_1\.nii(\.gz)?", re.IGNORECASE)
_ID_COLUMNS = ("ScanDir ID", "ScanDirID", "ID")
_ID_DIGITS = 7  # as in the files' names; the tables drop leading zeros
_UNDIAGNOSED = ("-999", "pending", "withheld")


@dataclass
class Subject:
    """One person, as gathered from the maps and the tables."""

    name: str
    path: Path | None = None
    site: str = ""
    diagnosis: str = ""
    test: bool = False


def find_subjects(folder: Path, sites: Sequence[str]) -> tuple[list[Subject], list[str]]:
    """The sites' subjects with a map and a diagnosis, training set first, and notes on the rest.

    A subject is in the test set if the path of its map, or of a table that lists it, has "test"
    in it below `folder`, as the downloads of the test release do.
    """
    codes = [_site_code(site) for site in sites]
    subjects = _subjects_with_maps(folder)
    tables = files_in(folder, TABLE_SUFFIXES, nested=True)
    tables = [path for path in tables if "pheno" in str(path.relative_to(folder)).lower()]
    if not tables:
        raise _missing(folder, "table with 'pheno' in its name")
    for path in tables:
        for where, number, diagnosis, site in _phenotype_rows(path):
            subject = subjects.setdefault(number, Subject(number.zfill(_ID_DIGITS)))
            if diagnosis and subject.diagnosis not in ("", diagnosis):
                raise InputError(
                    f"{where}: subject {subject.name} has DX {diagnosis} here but "
                    f"{subject.diagnosis} elsewhere in {folder}; remove the outdated row or table"
                )
            subject.diagnosis = diagnosis or subject.diagnosis
            subject.site = site or subject.site or _site_in(path, folder)
            subject.test |= _is_test(path, folder)
    chosen = [s for _, s in sorted(subjects.items()) if s.site in (*codes, "")]
    usable = [s for s in chosen if s.path and s.diagnosis and s.site]
    for site, code in zip(sites, codes, strict=True):
        if not any(s.site == code for s in usable):
            raise _missing(folder, f"diagnosed subject of {site} with a map")
    notes = [
        *left_out("subjects with no map", [s.name for s in chosen if not s.path]),
        *left_out("subjects with no DX", [s.name for s in chosen if s.path and not s.diagnosis]),
        *left_out(
            "subjects with no site",
            [s.name for s in chosen if s.path and s.diagnosis and not s.site],
        ),
    ]
    return sorted(usable, key=lambda s: (s.test, s.name)), notes


def _site_code(site: str) -> str:
    code = SITES.get(label(site), label(site))
    if not code.isdigit():
        raise InputError(f"site must be KKI, NeuroIMAGE, NYU or a code from `Site`, not {site!r}")
    return code


def _site_in(path: Path, folder: Path) -> str:
    words = re.findall("[a-z]+", str(path.relative_to(folder)).lower())
    return next((SITES[word] for word in reversed(words) if word in SITES), "")


def _is_test(path: Path, folder: Path) -> bool:
    return bool(re.search("(?<![A-Za-z])test|Test|TEST", str(path.relative_to(folder))))


def _subjects_with_maps(folder: Path) -> dict[str, Subject]:
    subjects: dict[str, Subject] = {}
    for path in files_in(folder, VOLUME_SUFFIXES, nested=True):
        if match := _MAP.fullmatch(path.name):
            number = label(match[1])
            if number in subjects:
                raise InputError(
                    f"subject {match[1]} has two maps, {subjects[number].path} and {path}; keep one"
                )
            site, test = _site_in(path, folder), _is_test(path, folder)
            subjects[number] = Subject(number.zfill(_ID_DIGITS), path, site, test=test)
    if not subjects:
        raise _missing(folder, "fALFF map")
    return subjects


def _phenotype_rows(path: Path) -> Iterator[tuple[str, str, str, str]]:
    """Each row's place in the file, id, diagnosis and site code; empty where unknown."""
    table = read_table(path, ["DX"])
    ids = labels(table.column(next(filter(table.has, _ID_COLUMNS), _ID_COLUMNS[0])))
    column = blank_missing(table.column("DX"), _UNDIAGNOSED)
    sites = [""] * len(ids)
    if table.has("Site"):
        names = labels(blank_missing(table.column("Site"), ["-999"])).tolist()
        sites = [SITES.get(name, name) for name in names]
    for index, diagnosis in enumerate(labels(column).tolist()):
        if not ids[index].isdigit():
            if diagnosis:
                raise InputError(f"{column.at(index)}: the id {str(ids[index])!r} is not a number")
            continue
        if diagnosis not in ("", "0", "1", "2", "3"):
            raise InputError(f"{column.at(index)}: {diagnosis!r} is not a diagnosis from 0 to 3")
        yield column.at(index), str(ids[index]), diagnosis, sites[index]


def _missing(folder: Path, what: str) -> MissingDataError:
    return MissingDataError(
        f"{folder} holds no {what}. Download ADHD-200's preprocessed fALFF maps "
        "(SITE_falff_filtfix) and its phenotype tables from NITRC, and unpack them there"
    )
