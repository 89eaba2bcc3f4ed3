"""The variables of a MATLAB file, with the shapes and types that MATLAB shows, in any version."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import io, sparse

from tensorsweep.data.names import choose_variable
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError

Variables = dict[str, Callable[[], Variable]]

_PLAIN_CLASSES = ("double", "single", "logical", "int", "uint", "char", "cell")
_TYPES = {"double": np.float64, "single": np.float32, "logical": np.bool_}


def read_matlab(path: Path, key: str | None) -> Variable:
    """The variable `key`, which may be `struct.field`."""
    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            found = _members_v73(file, "")
            variable = found[choose_variable(path, key, list(found))]()
    else:
        variable = _read_v5(path, key)
    return replace(variable, column_major=True)


def _read_v5(path: Path, key: str | None) -> Variable:
    found = _members_v5(path, key) if key else {}
    if key not in found:
        found = _members_v5(path, None)
    name = choose_variable(path, key, list(found))
    variable = found[name]()
    if variable.values.dtype.kind not in "iu":
        return variable
    # MATLAB stores whole numbers in the smallest integer type, whatever their class.
    with suppress(TypeError):  # scipy cannot list a file that holds an object.
        kind = {other: kind for other, _, kind in io.whosmat(path)}.get(name, "cell")
        if kind not in ("cell", "sparse"):
            values = variable.values.astype(_TYPES.get(kind, kind), copy=False)
            return replace(variable, values=values)
    return _members_v5(path, name, typed=True)[name]()


def _members_v5(path: Path, key: str | None, typed: bool = False) -> Variables:
    """All variables, or the one that `key` starts with. `typed` would drop imaginary parts."""
    names = None if key is None else [key.partition(".")[0]]
    with warnings.catch_warnings(action="ignore"):  # Every object is called "None".
        loaded = io.loadmat(path, variable_names=names, mat_dtype=typed)
    found: Variables = {}
    for name, value in loaded.items():
        if name == "None" and isinstance(value, io.matlab.MatlabOpaque):
            found |= {name: partial(_value_v5, path, name, value) for name in _objects_v5(path)}
        elif not name.startswith("__"):
            found |= _fields_v5(path, name, value)
    return found


def _objects_v5(path: Path) -> list[str]:
    """The names of the objects, of which `loadmat` keeps only the last."""
    with path.open("rb") as file:
        parts = [part for name, part in io.matlab.varmats_from_mat(file) if name == "None"]
    return [io.loadmat(part)["None"][0][0].decode("latin1") for part in parts]


def _fields_v5(path: Path, name: str, value: Any) -> Variables:
    if sparse.issparse(value) or type(value) is not np.ndarray or not value.dtype.names:
        return {name: partial(_value_v5, path, name, value)}
    found: Variables = {}
    for field in value.dtype.names:
        member = value[field]  # Of an array of structs, a field is a cell array.
        found |= _fields_v5(path, f"{name}.{field}", member.item() if value.size == 1 else member)
    return found


def _value_v5(path: Path, name: str, value: Any) -> Variable:
    if sparse.issparse(value):
        return Variable(value.toarray())
    if type(value) is not np.ndarray or value.dtype.names:
        raise _not_plain(path, name)
    if value.dtype != object:
        return Variable(value)
    if all(cell is None for cell in value.flat):
        raise _empty(path, name)
    return Variable.from_items([_value_v5(path, name, cell).values for cell in value.flat])


def _members_v73(group: Any, prefix: str) -> Variables:
    found: Variables = {}
    for name, node in group.items():
        if name.startswith("#"):
            continue
        if isinstance(node, h5py.Group) and "MATLAB_sparse" not in node.attrs and len(node):
            found |= _members_v73(node, f"{prefix}{name}.")
        else:
            found[prefix + name] = partial(_value_v73, node)
    return found


def _value_v73(node: Any) -> Variable:
    kind = np.asarray(node.attrs.get("MATLAB_class", "double")).astype(str).item()
    is_group, is_empty = isinstance(node, h5py.Group), node.attrs.get("MATLAB_empty")
    if kind in ("struct", "cell") and (is_empty or not len(node)):
        raise _empty(node.file.filename, node.name[1:])
    if is_empty:
        return Variable(np.empty(0))
    if is_group or not kind.startswith(_PLAIN_CLASSES):
        raise _not_plain(node.file.filename, node.name[1:])
    array = node[()].T  # MATLAB is column-major, so HDF5 lists its dimensions in reverse.
    if array.dtype == h5py.ref_dtype:
        return Variable.from_items([_value_v73(node.file[cell]).values for cell in array.flat])
    if kind == "char":
        return Variable(np.array(["".join(map(chr, row)) for row in array]))
    if array.dtype.names == ("real", "imag"):
        return Variable(array["real"] + 1j * array["imag"])
    return Variable(array.astype(bool) if kind == "logical" else array)


def _not_plain(path: Path, name: str) -> InputError:
    return InputError(
        f"{path}: {name} is a MATLAB object (such as a string, a table or a datetime) or another "
        "value that is no full array; convert it with cellstr(), double() or full() before saving"
    )


def _empty(path: Path, name: str) -> InputError:
    return InputError(f"{path}: {name} is an empty struct or cell array, so it holds no data")
