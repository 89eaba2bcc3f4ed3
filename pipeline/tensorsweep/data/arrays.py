"""Read one array from a file of any common scientific format. Nothing is ever unpickled."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.files import DataFile
from tensorsweep.data.reading import listed, plain, reading, suffix, suggestion
from tensorsweep.errors import InputError

NIFTI_SUFFIXES = (".nii", ".nii.gz")


def read_array(file: DataFile) -> np.ndarray:
    """The variable `file.key`, or the file's only one: C-ordered, of numbers or of `str`."""
    reader = _read_zarr if is_zarr(file.path) else _READERS.get(suffix(file.path))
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


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def describe(file: DataFile) -> str:
    """The file and its key, for a message."""
    return f"{file.path}" if file.key is None else f"{file.path} (key {file.key!r})"


def as_floats(array: np.ndarray) -> np.ndarray:
    """Real numbers as float32 if that changes no value, and otherwise as float64.

    The type depends on the values alone, so that how they were stored never changes a result.
    """
    with np.errstate(over="ignore"):
        single = array.astype(np.float32, order="C", copy=False)
    if np.can_cast(array.dtype, np.float32) or ((single == array) | (array != array)).all():
        return single
    return array.astype(np.float64, order="C", copy=False)


def _choose(path: Path, key: str | None, names: Sequence[str]) -> str:
    if key is None:
        if len(names) == 1:
            return names[0]
        raise InputError(
            f"{path} holds {len(names)} variables ({listed(names)}); "
            f"name one, as in {{path: {path.name}, key: NAME}}"
        )
    key = key.lstrip("/")
    matches = [key] if key in names else [name for name in names if plain(name) == plain(key)]
    if len(matches) != 1:
        raise InputError(f"{path} has no variable {key!r}; {suggestion(key, names)}")
    return matches[0]


def _no_key(path: Path, key: str | None) -> None:
    if key is not None:
        raise InputError(f"{path} holds one unnamed array; remove the key {key!r}")


def _read_numpy(path: Path, key: str | None) -> np.ndarray:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            _no_key(path, key)
            return loaded
        with loaded:
            return loaded[_choose(path, key, loaded.files)]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{path} is not a plain NumPy array, and Python objects are never unpickled; "
            "save it with np.save after astype(float) or astype(str)"
        ) from error


def _read_matlab(path: Path, key: str | None) -> np.ndarray:
    from tensorsweep.data.readers.matlab import variables

    with variables(path) as found:
        return found[_choose(path, key, list(found))]()


def _read_hdf5(path: Path, key: str | None) -> np.ndarray:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        names = [name for name in names if isinstance(file[name], h5py.Dataset)]
        return file[_choose(path, key, names)][()]


def _read_netcdf(path: Path, key: str | None) -> np.ndarray:
    import h5py
    import xarray

    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False}
    if h5py.is_hdf5(path):
        tree = xarray.open_datatree(path, engine="h5netcdf", **options)
    else:  # The classic format has no groups.
        tree = xarray.DataTree(xarray.load_dataset(path, engine="scipy", **options))
    with tree:
        found: dict[str, Any] = {}
        for node in tree.subtree:
            names = node.data_vars if key is None else node.variables
            found |= {f"{node.path}/{name}".lstrip("/"): node[str(name)] for name in names}
        return found[_choose(path, key, list(found))].values


def _read_zarr(path: Path, key: str | None) -> Any:
    import zarr

    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        _no_key(path, key)
    else:
        members = node.members(max_depth=None)
        arrays = {name: member for name, member in members if isinstance(member, zarr.Array)}
        node = arrays[_choose(path, key, sorted(arrays))]
    if "_ARRAY_DIMENSIONS" in node.attrs or getattr(node.metadata, "dimension_names", None):
        import xarray

        # xarray wrote it, and may have packed it with a scale and a code for missing values.
        folder = path / node.path
        if is_zarr(folder.parent):
            options: dict[str, Any] = {"chunks": None, "consolidated": False, "decode_times": False}
            return xarray.open_zarr(folder.parent, **options)[folder.name].values
    return node[...]


def _read_nifti(path: Path, key: str | None) -> np.ndarray:
    import nibabel

    _no_key(path, key)
    image: Any = nibabel.load(path)
    array = np.asarray(image.dataobj)
    if image.get_data_dtype().itemsize <= 2 and array.dtype == np.float64:
        array = array.astype(np.float32)  # Scaled 16-bit integers hold no more than this.
    if array.ndim == 4:
        return array[..., 0] if array.shape[3] == 1 else np.moveaxis(array, 3, 0)
    return array


_READERS: dict[str, Callable[[Path, str | None], Any]] = {
    **dict.fromkeys((".npy", ".npz"), _read_numpy),
    ".mat": _read_matlab,
    ".zarr": _read_zarr,
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), _read_hdf5),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), _read_netcdf),
    **dict.fromkeys(NIFTI_SUFFIXES, _read_nifti),
}
