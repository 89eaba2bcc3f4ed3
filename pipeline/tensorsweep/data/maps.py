"""Write an array of one sample's shape, in the format and the geometry of the samples' file."""

from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import is_array
from tensorsweep.data.files import files_in, suffix
from tensorsweep.data.geometry import Geometry
from tensorsweep.data.readers.containers import is_zarr
from tensorsweep.data.readers.hdf5 import HDF5_SUFFIXES, NETCDF_SUFFIXES
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES, open_nifti
from tensorsweep.data.readers.r import R_SUFFIXES
from tensorsweep.data.subject_ids import SAMPLE_SUFFIXES

NAME = "values"
"""Of the variable, in a format that names them."""
_ALIGNED = 2  # NIfTI's code for coordinates that match another file's


def write_map(stem: Path, values: np.ndarray, geometry: Geometry, like: Path | None) -> Path:
    """`like` is the samples' file or folder. Pictures give a TIFF, which can hold signed values."""
    if like and like.is_dir() and not is_array(like):
        paths = files_in(like, SAMPLE_SUFFIXES, nested=True)
        is_map = geometry.affine is not None
        like = next((p for p in paths if (suffix(p) in NIFTI_SUFFIXES) == is_map), None)
    kind = ".npy" if like is None else ".zarr" if is_zarr(like) else suffix(like)
    if geometry.affine is not None:
        kind = kind if kind in NIFTI_SUFFIXES else ".nii.gz"
    elif kind in NIFTI_SUFFIXES:
        kind = ".npy"
    elif like and not is_array(like):
        kind = ".tif"
    path = stem.with_name(stem.name + (".rds" if kind in R_SUFFIXES else kind))

    if kind in NIFTI_SUFFIXES:
        _write_nifti(path, values, geometry, like)
    elif kind == ".npy":
        np.save(path, values)
    elif kind == ".npz":
        np.savez(path, values=values)
    elif kind == ".mat":
        from scipy.io import savemat

        savemat(path, {NAME: values})
    elif kind in R_SUFFIXES:
        import rdata

        rdata.write_rds(path, values)
    elif kind in (".zarr", *NETCDF_SUFFIXES, *HDF5_SUFFIXES):
        _write_labelled(path, values, geometry)
    else:
        import tifffile

        tifffile.imwrite(path, values.astype(np.float32))
    return path


def _write_nifti(path: Path, values: np.ndarray, geometry: Geometry, like: Path | None) -> None:
    import nibabel

    if values.ndim > 3:  # Samples have space last, and the format has it first.
        values = np.moveaxis(values, (-3, -2, -1), (0, 1, 2))
    header = open_nifti(like).header if like else {}
    image = nibabel.Nifti1Image(values.astype(np.float32), geometry.affine)
    # The code names the space, such as MNI, which viewers need in order to overlay an atlas.
    image.set_sform(geometry.affine, int(header.get("sform_code", 0)) or _ALIGNED)
    image.set_qform(geometry.affine, int(header.get("qform_code", 0)))
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)


def _write_labelled(path: Path, values: np.ndarray, geometry: Geometry) -> None:
    import xarray as xr

    names = [name or f"axis_{k}" for k, name in enumerate(geometry.axes or [""] * values.ndim)]
    coordinates = {names[axis]: places for axis, places in geometry.coordinates.items()}
    dataset = xr.Dataset({NAME: (names, values)}, coordinates)
    if suffix(path) == ".zarr":
        dataset.to_zarr(path, mode="w", consolidated=False)
    else:
        dataset.to_netcdf(path, engine="h5netcdf")
