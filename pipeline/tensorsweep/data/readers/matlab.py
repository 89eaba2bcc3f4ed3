"""The variables of a MATLAB file, with the shapes that MATLAB shows, whatever its version."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from tensorsweep.data.names import choose_variable
from tensorsweep.errors import InputError

Variables = dict[str, Callable[[], np.ndarray]]

_PLAIN_CLASSES = ("double", "single", "logical", "int", "uint", "char", "cell")


def read_matlab(path: Path, key: str | None) -> np.ndarray:
    """The variable `key`, which may be `struct.field`."""
    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            found = _members_v73(file, "")
            return found[choose_variable(path, key, list(found))]()
    found = {}
    for name, _, kind in io.whosmat(path):
        if kind == "struct":
            found |= _fields_v5(name, _load_v5(path, name))
        elif not name.startswith("__"):
            found[name] = partial(lambda name: _dense(_load_v5(path, name)), name)
    return found[choose_variable(path, key, list(found))]()


def _load_v5(path: Path, name: str) -> Any:
    return io.loadmat(path, variable_names=[name])[name]


def _fields_v5(name: str, value: Any) -> Variables:
    if not value.dtype.names or value.size != 1:
        return {name: partial(_dense, value)}
    found: Variables = {}
    for field in value.dtype.names:
        found |= _fields_v5(f"{name}.{field}", value[field].item())
    return found


def _dense(value: Any) -> np.ndarray:
    if sparse.issparse(value):
        return value.toarray()
    return _stack(list(value.flat)) if value.dtype == object else value


def _stack(cells: list[np.ndarray]) -> np.ndarray:
    """A cell array of labels, or of samples of one shape, as an array with the cells first."""
    if len({cell.shape for cell in cells}) != 1:
        raise ValueError("its cells differ in shape, or some are empty")
    return np.stack(cells)


def _members_v73(group: Any, prefix: str) -> Variables:
    found: Variables = {}
    for name, node in group.items():
        if name.startswith("#"):
            continue
        if isinstance(node, h5py.Group) and "MATLAB_sparse" not in node.attrs:
            found |= _members_v73(node, f"{prefix}{name}.")
        else:
            found[prefix + name] = partial(_load_v73, node)
    return found


def _load_v73(node: Any) -> np.ndarray:
    kind = np.asarray(node.attrs.get("MATLAB_class", "double")).astype(str).item()
    if isinstance(node, h5py.Group) or not kind.startswith(_PLAIN_CLASSES):
        raise InputError(
            f"{node.file.filename}: {node.name[1:]} is a sparse matrix or a MATLAB object; "
            "convert it with full(), double() or cellstr() before saving"
        )
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    array = node[()].T  # MATLAB is column-major, so HDF5 lists its dimensions in reverse.
    if kind == "cell":
        return _stack([_load_v73(node.file[reference]) for reference in array.flat])
    if kind == "char":
        return np.array(["".join(map(chr, row)) for row in array])
    return array["real"] + 1j * array["imag"] if array.dtype.names == ("real", "imag") else array
