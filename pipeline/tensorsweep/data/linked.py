"""The other files that a file's content comes from."""

from contextlib import suppress
from pathlib import Path

from tensorsweep.data.files import suffix
from tensorsweep.data.readers.hdf5 import HDF5_SUFFIXES, NETCDF_SUFFIXES, hdf5_files
from tensorsweep.data.readers.nifti import PAIR_SUFFIXES, pair_files
from tensorsweep.data.readers.tiff import TIFF_SUFFIXES, tiff_files

_known: dict[tuple[Path, str | None], tuple[list[Path], list[tuple[int, int]]]] = {}
"""Every replicate asks, and a virtual dataset may have thousands of sources to open."""


def linked_files(path: Path, key: str | None = None) -> list[Path]:
    """The sources of an HDF5 dataset, or the rest of a two-file NIfTI or a many-file OME-TIFF."""
    kind = suffix(path)
    if kind in PAIR_SUFFIXES:
        return pair_files(path)
    if kind not in (*HDF5_SUFFIXES, *NETCDF_SUFFIXES, *TIFF_SUFFIXES):
        return []
    with suppress(OSError, KeyError):
        files, stamps = _known[path, key]
        if _stamps([path, *files]) == stamps:
            return files
    with suppress(Exception):  # Reading the file meets the same fault, and reports it.
        found = tiff_files(path) if kind in TIFF_SUFFIXES else hdf5_files(path, key)
        files = list(dict.fromkeys(file for file in found if not file.samefile(path)))
        _known[path, key] = files, _stamps([path, *files])
        return files
    return []


def _stamps(paths: list[Path]) -> list[tuple[int, int]]:
    return [(status.st_size, status.st_ctime_ns) for status in map(Path.stat, paths)]
