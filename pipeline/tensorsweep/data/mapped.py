"""Large arrays in mapped files, so that a private copy costs only the pages that are written to."""

import mmap
import os
import sys
import tempfile
import weakref
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np

LARGE = 16_000_000
"""Bytes. A smaller array is quicker to copy than to map."""
_POPULATE_READ = 22
"""Linux's advice to map every page now, which a fit would otherwise be timed for."""


class _Shared(mmap.mmap):
    descriptor: int


def map_file(path: Path, dtype: np.dtype | str, shape: tuple[int, ...]) -> np.ndarray:
    """A file's bytes, which all processes on a machine share and none can change."""
    return _mapped(os.open(path, os.O_RDONLY), mmap.ACCESS_READ, np.dtype(dtype), shape)


def take_rows(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`array[rows]`, in a mapping if it is large."""
    if array[:1].nbytes * len(rows) < LARGE:
        return array[rows]
    taken = _empty(array.dtype, (len(rows), *array.shape[1:]))
    return np.take(array, rows, 0, taken, mode="wrap")  # the default mode would buffer a copy


def in_mapping(array: np.ndarray) -> np.ndarray:
    """The array itself, or a copy in a mapping if it is large and not in one."""
    if array.nbytes < LARGE or _mapping_of(array) or array.dtype.hasobject:
        return array
    if type(array) is not np.ndarray or not array.flags.c_contiguous:
        return array
    copy = _empty(array.dtype, array.shape)
    copy[...] = array
    return copy


def private_copy(array: np.ndarray) -> np.ndarray:
    """A writable array with the same values and layout. The system keeps writes to it apart."""
    if array.nbytes < LARGE or not (shared := _mapping_of(array)):
        return array.copy("K")
    own = mmap.mmap(shared.descriptor, 0, access=mmap.ACCESS_COPY)
    offset = array.ctypes.data - np.frombuffer(shared, np.uint8).ctypes.data
    _populate(own)
    return np.ndarray(array.shape, array.dtype, own, offset, array.strides)


def _empty(dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    if sys.platform == "linux":
        descriptor = os.memfd_create("samples")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, dtype.itemsize * prod(shape))
    return _mapped(descriptor, mmap.ACCESS_WRITE, dtype, shape)


def _mapped(descriptor: int, access: int, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    mapping = _Shared(descriptor, 0, access=access)
    mapping.descriptor = descriptor
    weakref.finalize(mapping, os.close, descriptor)
    return np.ndarray(shape, dtype, mapping)


def _populate(mapping: mmap.mmap) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # before Linux 5.14
            mapping.madvise(_POPULATE_READ)


def _mapping_of(array: np.ndarray) -> _Shared | None:
    base: object = array
    while type(base) is np.ndarray:
        base = base.base
    return base if isinstance(base, _Shared) else None
