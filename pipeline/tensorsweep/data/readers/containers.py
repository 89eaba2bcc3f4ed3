"""The general-purpose containers of arrays: NumPy, HDF5, netCDF and zarr."""

from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.names import choose_variable, refuse_key
from tensorsweep.errors import InputError


def read_numpy(path: Path, key: str | None) -> np.ndarray:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            refuse_key(path, key)
            return loaded
        with loaded:
            return loaded[choose_variable(path, key, loaded.files)]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{path} is not a plain NumPy array, and Python objects are never unpickled; "
            "save it with np.save after astype(float) or astype(str)"
        ) from error


def read_hdf5(path: Path, key: str | None) -> np.ndarray:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        names = [name for name in names if isinstance(file[name], h5py.Dataset)]
        return file[choose_variable(path, key, names)][()]


def read_netcdf(path: Path, key: str | None) -> np.ndarray:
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
        return found[choose_variable(path, key, list(found))].values


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def read_zarr(path: Path, key: str | None) -> Any:
    import zarr

    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        refuse_key(path, key)
    else:
        members = node.members(max_depth=None)
        arrays = {name: member for name, member in members if isinstance(member, zarr.Array)}
        node = arrays[choose_variable(path, key, sorted(arrays))]
    if "_ARRAY_DIMENSIONS" in node.attrs or getattr(node.metadata, "dimension_names", None):
        import xarray

        # xarray wrote it, and may have packed it with a scale and a code for missing values.
        folder = path / node.path
        if is_zarr(folder.parent):
            options: dict[str, Any] = {"chunks": None, "consolidated": False, "decode_times": False}
            return xarray.open_zarr(folder.parent, **options)[folder.name].values
    return node[...]
