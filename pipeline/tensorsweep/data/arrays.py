"""Read one array from a file of any common scientific format. Nothing is ever unpickled."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.readers.containers import is_zarr, read_netcdf, read_numpy, read_zarr
from tensorsweep.data.readers.hdf5 import HDF5_SUFFIXES, NETCDF_SUFFIXES, read_hdf5
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES, read_nifti, volumes_first
from tensorsweep.data.readers.r import R_SUFFIXES, read_r
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError


def read_array(file: DataFile) -> np.ndarray:
    """The values of `read_variable` in C order. The volumes of a NIfTI series come first."""
    variable = read_variable(file)
    values = variable.values if variable.affine is None else volumes_first(variable.values)
    return np.ascontiguousarray(values)


def read_variable(file: DataFile) -> Variable:
    """The variable `file.key`, or the file's only one: of numbers or of `str`."""
    reader = read_zarr if is_zarr(file.path) else _READERS.get(suffix(file.path))
    with reading(file.path, "an array"):
        if reader is None:
            raise InputError(f"{file.path} is not an array file; use {', '.join(_READERS)}")
        variable = reader(file.path, file.key)
        array = np.atleast_1d(np.asarray(variable.values))
        if array.dtype.kind in "OT" and all(isinstance(item, str | bytes) for item in array.flat):
            array = np.array(array.tolist())
        if array.dtype.kind == "S":
            array = np.char.decode(array, "utf-8")
    if array.dtype.kind not in "biufcU":
        raise InputError(f"{describe(file)} holds neither numbers nor text; save a plain array")
    if array.size == 0:
        raise InputError(f"{describe(file)} is empty")
    return replace(variable, values=array.astype(array.dtype.newbyteorder("="), copy=False))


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


def _read_matlab(path: Path, key: str | None) -> Variable:
    from tensorsweep.data.readers.matlab import read_matlab  # slow to import

    return read_matlab(path, key)


def _read_hdf5(path: Path, key: str | None) -> Variable:
    return read_hdf5(path, key) or read_netcdf(path, key)


_READERS: dict[str, Callable[[Path, str | None], Variable]] = {
    **dict.fromkeys((".npy", ".npz"), read_numpy),
    ".mat": _read_matlab,
    ".zarr": read_zarr,
    **dict.fromkeys(HDF5_SUFFIXES, _read_hdf5),
    **dict.fromkeys(NETCDF_SUFFIXES, read_netcdf),
    **dict.fromkeys(NIFTI_SUFFIXES, read_nifti),
    **dict.fromkeys(R_SUFFIXES, read_r),
}
