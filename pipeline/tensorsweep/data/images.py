"""Read pictures and volumes in any common mode and bit depth, without rescaling them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import is_array, read_variable
from tensorsweep.data.axes import channel_axis, colour_axis, described
from tensorsweep.data.files import DataFile, describe, files_in, reading, suffix
from tensorsweep.data.readers.image import Image
from tensorsweep.data.readers.nifti import open_nifti
from tensorsweep.data.readers.pictures import (
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    pillow_pages,
    video_frames,
)
from tensorsweep.data.readers.tiff import TIFF_SUFFIXES, Series, read_tiff
from tensorsweep.errors import InputError

IMAGE_SUFFIXES = PICTURE_SUFFIXES + TIFF_SUFFIXES
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".npy")


def read_image(file: DataFile | Path, colour: bool | None = None) -> Image:
    """A picture, or the volume in a stack of grey pages, a NIfTI file or an array.

    `colour` says whether an axis of length 3 or 4 holds colours or slices, if the file does not.
    """
    file = file if isinstance(file, DataFile) else DataFile(path=file)
    image = _read(file, colour, 3)
    _check_colour(file, image.colour, colour, image)
    if not np.isfinite(image.pixels).all():
        raise InputError(f"{describe(file)} holds NaN or infinite values; replace them")
    return image


def read_cube(file: DataFile | Path, colour: bool | None = None) -> tuple[Image, bool]:
    """As `read_image`, with whether the last axis holds channels. It may hold NaN.

    With `colour`, that axis has any number of bands, and a fourth axis always counts them. A video
    is a grey volume of 8 bits.
    """
    file = file if isinstance(file, DataFile) else DataFile(path=file)
    if suffix(file.path) in VIDEO_SUFFIXES:
        with reading(file.path, "a video"):
            frames = [np.rint(255 * frame).astype(np.uint8) for frame in video_frames(file.path)]
            image = Image.from_values(np.stack(frames), False)
        _check_colour(file, False, colour, image)
        return image, False
    image = _read(file, colour, 4)
    has_bands = image.colour or image.pixels.ndim > (2 if colour else 3)
    if image.channel_axis is not None:
        has_bands = bool(colour) and image.channel_axis == image.pixels.ndim - 1
    _check_colour(file, has_bands, colour, image)
    if np.isinf(image.pixels).any():
        raise InputError(f"{describe(file)} holds infinite values; replace them by NaN")
    return (replace(image, channel_axis=None) if has_bands else image), has_bands


def image_files(folder: Path, volumes: bool = False) -> list[Path]:
    """The pictures directly inside a folder, in natural order; if it has none, any `volumes`."""
    others = VOLUME_SUFFIXES if volumes else ()
    with reading(folder, "a folder"):
        paths = files_in(folder, IMAGE_SUFFIXES) or files_in(folder, others)
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES + others)})")
    return paths


def _read(file: DataFile, colour: bool | None, max_axes: int) -> Image:
    if is_array(file.path):
        return _from_array(file, colour, max_axes)
    with reading(file.path, "an image"):
        image, *rest = _parts(file.path, colour)
    return _stacked(file.path, [image, *rest]) if rest else image


def _check_colour(file: DataFile, found: bool, wanted: bool | None, image: Image) -> None:
    if wanted is not None and found != wanted:
        raise InputError(
            f"{describe(file)} is {'a' if found else 'no'} colour picture, of shape "
            f"{image.pixels.shape}; leave out the setting for colour"
        )


def _parts(path: Path, colour: bool | None) -> Iterator[Image]:
    if suffix(path) not in IMAGE_SUFFIXES:
        raise InputError(
            f"{path} is not an image file; use {', '.join(IMAGE_SUFFIXES)}, NIfTI or an array"
        )
    found = list(read_tiff(path, colour)) if suffix(path) in TIFF_SUFFIXES else []
    return (_from_series(path, series) for series in found) if found else pillow_pages(path)


def _from_series(path: Path, series: Series) -> Image:
    image = series.image(series.variable.values)
    if image.colour and image.pixels.ndim > 3:
        raise InputError(
            f"{path} holds {image.pixels[..., 0, 0, 0].size} pictures in colour, which form no "
            "grey volume; save one on its own, or save the stack in grey"
        )
    if image.pixels.ndim - (image.channel_axis is not None) > 3:
        raise InputError(
            f"{path} has {described(series.variable)}, which form neither a picture nor a grey "
            "volume; save the one that you want on its own"
        )
    return image


def _stacked(path: Path, pages: list[Image]) -> Image:
    first = pages[0]
    if first.pixels.ndim > 2 or any(page.pixels.shape != first.pixels.shape for page in pages):
        raise InputError(
            f"{path} holds {len(pages)} pictures, which form no grey volume; "
            "save the one that you want on its own"
        )
    calibration = ("resolution", "resolutionunit")
    return replace(
        first,
        pixels=np.stack([page.pixels for page in pages]),
        peak=max(page.peak for page in pages),
        alpha=None,
        stored_shape=None,
        tiff_options={k: v for k, v in (first.tiff_options or {}).items() if k in calibration},
    )


def _from_array(file: DataFile, colour: bool | None, max_axes: int) -> Image:
    variable = read_variable(file)
    values = variable.values
    if values.ndim > 3:
        values = values.squeeze()
        kept = [k for k, size in enumerate(variable.values.shape) if size > 1]
        variable = replace(variable, values=values, axes=tuple(variable.names[k] for k in kept))
    if values.dtype.kind not in "biuf" or not 2 <= values.ndim <= max_axes:
        raise InputError(
            f"{describe(file)} holds {values.dtype} of shape {values.shape}; "
            f"an image or a volume is real, with two to {max_axes} dimensions"
        )
    axis = None if colour is False else colour_axis(variable)
    if colour and axis is None and values.ndim == 3:
        axis = next((k for k in (2, 0) if values.shape[k] in (3, 4)), None)
    image = None
    if axis is not None:
        channels = np.moveaxis(values, axis, -1)
        # A constant fourth channel is alpha. One that varies may be data, so this is a volume.
        if colour or (channels[..., 3:] == channels[0, 0, 3:]).all():
            image = replace(Image.from_channels(channels), colour_axis=axis)
    if image is None:
        image = replace(Image.from_values(values, False), channel_axis=channel_axis(variable))
    if variable.affine is None:
        return image
    nifti = open_nifti(file.path)
    affine = getattr(nifti, "affine", None)
    return replace(image, nifti_header=nifti.header, affine=affine, stored_shape=nifti.shape)
