"""Read pictures and volumes in any common mode and bit depth, without rescaling them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import is_array, read_array
from tensorsweep.data.files import DataFile, describe, files_in, reading, suffix
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES, open_nifti
from tensorsweep.data.readers.pictures import IMAGE_SUFFIXES, Image, read_pages
from tensorsweep.errors import InputError


def read_image(file: DataFile | Path) -> Image:
    """A picture, or the volume in a stack of grey pages, a NIfTI file or an array."""
    file = file if isinstance(file, DataFile) else DataFile(path=file)
    if is_array(file.path):
        image = _from_array(file)
    else:
        image, *rest = read_pages(file.path)
        if rest and (image.colour or any(p.pixels.shape != image.pixels.shape for p in rest)):
            raise InputError(
                f"{file.path} holds {len(rest) + 1} pictures, which form no grey volume; "
                "save the one that you want on its own"
            )
        if rest:
            pixels = np.stack([page.pixels for page in (image, *rest)])
            peak = max(page.peak for page in (image, *rest))
            image = replace(image, pixels=pixels, peak=peak, alpha=None)
    if not np.isfinite(image.pixels).all():
        raise InputError(f"{describe(file)} holds NaN or infinite values; replace them")
    return image


def image_files(folder: Path) -> list[Path]:
    """The pictures directly inside a folder, in natural order."""
    with reading(folder, "a folder"):
        paths = files_in(folder, IMAGE_SUFFIXES)
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)})")
    return paths


def _from_array(file: DataFile) -> Image:
    values = read_array(file)
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3):
        raise InputError(
            f"{describe(file)} holds {values.dtype} of shape {values.shape}; "
            "an image or a volume is real, with two or three dimensions"
        )
    if suffix(file.path) in NIFTI_SUFFIXES:
        header = open_nifti(file.path).header
        return replace(Image.from_values(values, colour=False), nifti_header=header)
    # A constant fourth channel is alpha. One that varies may be data, so the array is a volume.
    if values.shape[2:] == (4,) and (values[..., 3] == values[0, 0, 3]).all():
        return Image.from_channels(values)
    return Image.from_values(values, colour=values.shape[2:] == (3,))
