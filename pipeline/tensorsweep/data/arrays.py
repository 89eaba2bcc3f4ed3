"""Read one array from a file of any common scientific format. Nothing is ever unpickled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.readers.containers import (
    is_zarr,
    read_hdf5,
    read_netcdf,
    read_numpy,
    read_zarr,
)
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES, read_nifti
from tensorsweep.errors import InputError


def read_array(file: DataFile) -> np.ndarray:
    """The variable `file.key`, or the file's only one: C-ordered, of numbers or of `str`."""
    reader = read_zarr if is_zarr(file.path) else _READERS.get(suffix(file.path))
    with reading(file.path, "an array"):
        if reader is None:
            raise InputError(f"{file.path} is not an array file; use {', '.join(_READERS)}")
        array = np.asarray(reader(file.path, file.key))
        if array.dtype.kind in "OT" and all(isinstance(item, str | bytes) for item in array.flat):
            array = np.array(array.tolist())
        if array.dtype.kind == "S":
            array = np.char.decode(array, "utf-8")
    if array.dtype.kind not in "biufcU":
        raise InputError(f"{describe(file)} holds neither numbers nor text; save a plain array")
    if array.size == 0:
        raise InputError(f"{describe(file)} is empty")
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def is_array(path: Path) -> bool:
    """Whether `read_array` takes this kind of file."""
    return suffix(path) in _READERS or is_zarr(path)


def as_floats(array: np.ndarray) -> np.ndarray:
    """Real numbers as float32 if that changes no value, and otherwise as float64.

    The type depends on the values alone, so that how they were stored never changes a result.
    """
    with np.errstate(over="ignore"):
        single = array.astype(np.float32, order="C", copy=False)
    if np.can_cast(array.dtype, np.float32) or ((single == array) | (array != array)).all():
        return single
    return array.astype(np.float64, order="C", copy=False)


def _read_matlab(path: Path, key: str | None) -> np.ndarray:
    from tensorsweep.data.readers.matlab import read_matlab  # slow to import

    return read_matlab(path, key)


_READERS: dict[str, Callable[[Path, str | None], Any]] = {
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    ".mat": _read_matlab,
    ".zarr": read_zarr,
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), read_hdf5),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), read_netcdf),
    **dict.fromkeys(NIFTI_SUFFIXES, read_nifti),
}
