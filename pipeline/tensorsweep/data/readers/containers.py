"""The general-purpose containers of arrays: NumPy, netCDF and zarr."""

from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.names import choose_variable, refuse_key
from tensorsweep.data.readers.hdf5 import check_stored
from tensorsweep.data.readers.packing import unpack
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError


def read_numpy(path: Path, key: str | None) -> Variable:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            refuse_key(path, key)
            return Variable(loaded)
        with loaded:
            return Variable(loaded[choose_variable(path, key, loaded.files)])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{path} is not a plain NumPy array, and Python objects are never unpickled; "
            "save it with np.save after astype(float) or astype(str)"
        ) from error


def read_netcdf(path: Path, key: str | None) -> Variable:
    import h5py
    import xarray

    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False}
    options |= {"mask_and_scale": False, "create_default_indexes": False}
    if hdf5 := h5py.is_hdf5(path):
        tree = xarray.open_datatree(path, engine="h5netcdf", phony_dims="access", **options)
    else:  # The classic format has no groups.
        tree = xarray.DataTree(xarray.load_dataset(path, engine="scipy", **options))
    with tree:
        found: dict[str, Any] = {}
        for node in tree.subtree:
            names = node.data_vars if key is None else node.variables
            found |= {f"{node.path}/{name}".lstrip("/"): node[str(name)] for name in names}
        chosen = choose_variable(path, key, list(found))
        array = found[chosen]
        variable = Variable.from_xarray(array, unpack(array.values, array.attrs, netcdf=True))
    if hdf5:
        check_stored(path, chosen)
    return variable


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def read_zarr(path: Path, key: str | None) -> Variable:
    import zarr

    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        refuse_key(path, key)
    else:
        members = node.members(max_depth=None)
        arrays = {name: member for name, member in members if isinstance(member, zarr.Array)}
        node = arrays[choose_variable(path, key, sorted(arrays))]
    axes = node.attrs.get("_ARRAY_DIMENSIONS") or getattr(node.metadata, "dimension_names", None)
    folder = path / node.path
    if axes and all(axes) and is_zarr(folder.parent):
        import xarray  # which wrote it, and encodes a fill value in its own way

        options: dict[str, Any] = {"chunks": None, "consolidated": False, "decode_times": False}
        array = xarray.open_zarr(folder.parent, **options)[folder.name]
        return Variable.from_xarray(array, array.values)
    return Variable(unpack(node[...], node.attrs), tuple(name or "" for name in axes or ()))
