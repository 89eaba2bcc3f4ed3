"""NIfTI and Analyze volumes, in one file or two."""

from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.files import reading, suffix
from tensorsweep.data.names import refuse_key
from tensorsweep.data.variable import Variable
from tensorsweep.errors import MissingDataError

HEADER_SUFFIXES = (".hdr", ".hdr.gz")
PAIR_SUFFIXES = (*HEADER_SUFFIXES, ".img", ".img.gz")
NIFTI_SUFFIXES = (".nii", ".nii.gz", *PAIR_SUFFIXES)
VOLUME_SUFFIXES = (".nii", ".nii.gz", *HEADER_SUFFIXES)
"""Of one file for each volume."""
_AXES = "xyztuvw"  # the standard's names
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in the units with these codes: metres and microns


def open_nifti(path: Path) -> Any:
    """The file's header and geometry. Its values are not read until they are asked for."""
    import nibabel

    with reading(path, "NIfTI"):
        if suffix(path) in PAIR_SUFFIXES and not _other_half(path).exists():
            raise MissingDataError(f"{path} is half of a pair, and {_other_half(path)} is missing")
        return nibabel.load(path)


def pair_files(path: Path) -> list[Path]:
    """The other half of a two-file volume, and the `.mat` in which SPM keeps its geometry."""
    geometry = path.with_name(path.name[: -len(suffix(path))] + ".mat")
    return [file for file in (_other_half(path), geometry) if file.exists()]


def read_nifti(path: Path, key: str | None) -> Variable:
    refuse_key(path, key)
    return nifti_variable(open_nifti(path))


def nifti_variable(image: Any) -> Variable:
    """The three axes of space, and any further ones that are longer than 1."""
    array = np.asarray(image.dataobj)
    if image.get_data_dtype().itemsize <= 2 and array.dtype == np.float64:
        array = array.astype(np.float32)  # Scaled 16-bit integers fit float32's precision.
    kept = [k for k, size in enumerate(array.shape) if k < 3 or size > 1]
    array = array.squeeze(tuple(k for k in range(array.ndim) if k not in kept))
    return Variable(array, tuple(_AXES[k] for k in kept), affine=affine_in_millimetres(image))


def affine_in_millimetres(image: Any) -> np.ndarray:
    if not hasattr(image, "affine"):  # CIFTI, whose matrices are saved as .nii
        return np.eye(4)
    unit = int(image.header.get("xyzt_units", 0)) % 8
    return np.diag([*[_MILLIMETRES.get(unit, 1.0)] * 3, 1]) @ image.affine


def volumes_first(array: np.ndarray) -> np.ndarray:
    """A view with the axes of space last."""
    return np.moveaxis(array, (0, 1, 2), (-3, -2, -1)) if array.ndim > 3 else array


def _other_half(path: Path) -> Path:
    start = len(path.name) - len(suffix(path))
    other = ".img" if suffix(path) in HEADER_SUFFIXES else ".hdr"
    other = other.upper() if path.name[start : start + 4].isupper() else other
    return path.with_name(path.name[:start] + other + path.name[start + 4 :])
