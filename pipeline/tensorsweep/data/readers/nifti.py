"""NIfTI volumes."""

from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.names import refuse_key

NIFTI_SUFFIXES = (".nii", ".nii.gz")


def open_nifti(path: Path) -> Any:
    """The file's header and geometry. Its values are not read until they are asked for."""
    import nibabel

    return nibabel.load(path)


def read_nifti(path: Path, key: str | None) -> np.ndarray:
    refuse_key(path, key)
    image = open_nifti(path)
    array = np.asarray(image.dataobj)
    if image.get_data_dtype().itemsize <= 2 and array.dtype == np.float64:
        array = array.astype(np.float32)  # Scaled 16-bit integers fit float32's precision.
    if array.ndim == 4:
        return array[..., 0] if array.shape[3] == 1 else np.moveaxis(array, 3, 0)
    return array
