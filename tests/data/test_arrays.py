import os
import pickle

import h5py
import nibabel
import numpy as np
import pytest
import xarray
import zarr
from scipy import io, sparse

from tensorsweep.data.arrays import as_floats, read_array
from tensorsweep.data.files import DataFile
from tensorsweep.errors import InputError, MissingDataError

pytestmark = pytest.mark.lowest

X = np.arange(5 * 4 * 3 * 2, dtype=float).reshape(5, 4, 3, 2)
DIMS = ("sample", "a", "b", "c")


def read(path, key=None):
    return read_array(DataFile(path=path, key=key))


def save_v73(path, fill):
    """MATLAB's layout: HDF5 after a 512-byte block, with each array's axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def put(name, array, kind="double"):
            file[name] = np.asarray(array).T
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        fill(put)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["study/X"] = X


def dataset():
    return xarray.Dataset({"X": (DIMS, X)}, coords={"sample": np.arange(5)})


SAVERS = {
    "c.npy": lambda path: np.save(path, X),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(X)),
    "big-endian.npy": lambda path: np.save(path, X.astype(">i2")),
    "one.npz": lambda path: np.savez_compressed(path, X=X),
    "V5.MAT": lambda path: io.savemat(path, {"X": X}, appendmat=False),
    "struct.mat": lambda path: io.savemat(path, {"study": {"X": X}}),
    "v73.mat": lambda path: save_v73(path, lambda put: put("X", X)),
    "nested.h5": save_hdf5,
    "array.zarr": lambda path: zarr.save_array(path, X),
    "no-suffix": lambda path: zarr.save_array(path, X, zarr_format=2),
    "hdf.nc": lambda path: dataset().to_netcdf(path, engine="h5netcdf"),
    "classic.nc": lambda path: dataset().to_netcdf(path, engine="scipy"),
    "maps.nii.gz": lambda path: nibabel.save(
        nibabel.Nifti1Image(np.moveaxis(X, 0, -1), np.eye(4)), path
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_array(tmp_path, name):
    SAVERS[name](tmp_path / name)
    array = read(tmp_path / name)
    np.testing.assert_array_equal(array, X)
    assert array.flags.c_contiguous and array.dtype.isnative


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["v2.zarr", "v3.zarr", "packed.nc"])
def test_packed_values_and_missing_codes_are_decoded(tmp_path, name):
    values = np.array([[0.5, np.nan], [1.5, 2.0]])
    data = xarray.Dataset({"X": (("n", "p"), values)}, coords={"n": [7, 8]})
    encoding = {"X": {"dtype": "int16", "scale_factor": 0.5, "_FillValue": -99}}
    if name.endswith("nc"):
        data.to_netcdf(tmp_path / name, encoding=encoding)
    else:
        data.to_zarr(tmp_path / name, encoding=encoding, zarr_format=int(name[1]))
    np.testing.assert_array_equal(read(tmp_path / name, "X"), values)
    assert read(tmp_path / name, "n").tolist() == [7, 8]


def test_text_labels_in_every_container(tmp_path):
    names = ["adhd", "control", "é"]
    io.savemat(tmp_path / "cell.mat", {"y": np.array(names, object)})
    with h5py.File(tmp_path / "text.h5", "w") as file:
        file["y"] = names

    def cell(put):
        codes = [np.array([[*map(ord, name)]], np.uint16) for name in names]
        refs = [put(f"#refs#/{k}", code, "char") for k, code in enumerate(codes)]
        put("y", np.array([refs], h5py.ref_dtype), "cell")

    save_v73(tmp_path / "cell73.mat", cell)
    zarr.create_array(tmp_path / "text.zarr", shape=(3,), dtype=str)[:] = names
    for name in ("cell.mat", "text.h5", "cell73.mat", "text.zarr"):
        assert read(tmp_path / name).ravel().tolist() == names


def test_matlab_sparse_complex_and_cells_of_samples(tmp_path):
    cells = np.empty(5, object)
    cells[:] = list(X)
    io.savemat(tmp_path / "a.mat", {"s": sparse.eye(3).tocsc(), "cells": cells})
    np.testing.assert_array_equal(read(tmp_path / "a.mat", "s"), np.eye(3))
    np.testing.assert_array_equal(read(tmp_path / "a.mat", "cells"), X)
    pairs = np.array([[(1.0, 2.0), (3.0, 4.0)]], [("real", float), ("imag", float)])
    save_v73(tmp_path / "b.mat", lambda put: (put("z", pairs), put("t", [[1]], "categorical")))
    assert read(tmp_path / "b.mat", "z").tolist() == [[1 + 2j, 3 + 4j]]
    with pytest.raises(InputError, match="MATLAB object"):
        read(tmp_path / "b.mat", "t")


def test_keys_are_required_matched_and_suggested(tmp_path):
    np.savez(tmp_path / "two.npz", spectra=X, color=np.arange(5))
    assert read(tmp_path / "two.npz", "Color").tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match=r"2 variables \(spectra and color\)"):
        read(tmp_path / "two.npz")
    with pytest.raises(InputError, match="did you mean 'color'"):
        read(tmp_path / "two.npz", "colour")


class Marker:
    """Unpickling this makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path):
    marker = Marker(tmp_path / "unpickled")
    np.save(tmp_path / "a.npy", np.array([marker]))
    np.savez(tmp_path / "b.npz", x=np.array([marker]))
    (tmp_path / "c.npy").write_bytes(pickle.dumps(marker))
    for name in ("a.npy", "b.npz", "c.npy"):
        with pytest.raises(InputError, match="never unpickled"):
            read(tmp_path / name)
    assert not marker.path.exists()


@pytest.mark.parametrize("name", [name for name in SAVERS if "." in name and "zarr" not in name])
def test_a_truncated_or_absent_file_is_named(tmp_path, name):
    path = tmp_path / name
    with pytest.raises(MissingDataError, match=name):
        read(path)
    SAVERS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        read(path)


def test_float_width_depends_on_the_values_alone():
    assert as_floats(X).dtype == as_floats(X.astype(int)).dtype == np.float32
    assert as_floats(np.array([1.0, np.nan])).dtype == np.float32
    for values in ([0.1], [2**24 + 1], [1e300]):
        assert as_floats(np.array(values)).tolist() == values
