"""Read pictures and volumes in any common mode and bit depth, without rescaling them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.arrays import NIFTI_SUFFIXES, describe, is_array, read_array
from tensorsweep.data.files import DataFile
from tensorsweep.data.reading import files_in, reading, suffix
from tensorsweep.errors import InputError

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm", ".pbm")
IMAGE_SUFFIXES = PICTURE_SUFFIXES + TIFF_SUFFIXES

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_ORIENTATION = 274  # The EXIF tag


@dataclass(frozen=True)
class Image:
    """A picture, of shape (rows, cols) or (rows, cols, 3), or a volume."""

    pixels: np.ndarray
    """float32, on the file's own scale."""
    peak: float
    """The value of white: 255 for 8 bits, 65535 for 16."""
    colour: bool
    """Whether the last axis is red, green and blue."""
    dtype: np.dtype
    """How the file stores a value."""
    alpha: np.ndarray | None = None
    icc_profile: bytes | None = None
    nifti_header: Any = None

    @property
    def grey(self) -> np.ndarray:
        """The luma, on the same scale."""
        return self.pixels @ LUMA if self.colour else self.pixels

    def normalised(self, values: np.ndarray) -> np.ndarray:
        """`values` of this image with white at 1, if the file's type fixes a white."""
        return values / np.float32(self.peak) if self.has_white else values

    @property
    def has_white(self) -> bool:
        """Whether the file's type fixes the peak. Otherwise it was taken from the values."""
        return _fixes_white(self.dtype)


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


def read_pages(path: Path) -> Iterator[Image]:
    """Each page of a stack or an animation in turn, or the one picture of any other file."""
    with reading(path, "an image"):
        if suffix(path) in TIFF_SUFFIXES:
            yield from _tiff_pages(path)
        elif suffix(path) in PICTURE_SUFFIXES:
            yield from _pillow_pages(path)
        else:
            raise InputError(
                f"{path} is not an image file; use {', '.join(IMAGE_SUFFIXES)}, NIfTI or an array"
            )


def image_files(folder: Path) -> list[Path]:
    """The pictures directly inside a folder, in natural order."""
    with reading(folder, "a folder"):
        paths = files_in(folder, IMAGE_SUFFIXES)
    if not paths:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)})")
    return paths


def _fixes_white(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize <= 2


def _peak(values: np.ndarray) -> float:
    """The top of an 8- or 16-bit type. Other types fix no white, so their values must."""
    dtype = values.dtype
    if _fixes_white(dtype):
        return float(np.iinfo(dtype).max)
    top = float(np.abs(values).max())
    if dtype.kind in "iu":
        return next(white for white in (255.0, 65535.0, top) if top <= white)
    return max(top, 1.0)


def _image(values: np.ndarray, colour: bool, has_alpha: bool = False) -> Image:
    if values.dtype == bool:
        values = np.where(values, np.uint8(255), np.uint8(0))
    alpha = None
    if has_alpha:
        alpha, values = values[..., -1].copy(), values[..., :3] if colour else values[..., 0]
    pixels = values.astype(np.float32, order="C")
    return Image(pixels, _peak(values), colour, values.dtype.newbyteorder("="), alpha)


def _with_channels(values: np.ndarray) -> Image:
    """Grey, grey and alpha, RGB or RGBA, by the number of channels."""
    channels = values.shape[2] if values.ndim == 3 else 1
    return _image(values, colour=channels >= 3, has_alpha=channels in (2, 4))


def _from_array(file: DataFile) -> Image:
    values = read_array(file)
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3):
        raise InputError(
            f"{describe(file)} holds {values.dtype} of shape {values.shape}; "
            "an image or a volume is real, with two or three dimensions"
        )
    if suffix(file.path) not in NIFTI_SUFFIXES:
        # A fourth channel that varies may be data, and is then kept as a slice of a volume.
        opaque = values.shape[2:] == (4,) and (values[..., 3] == values[0, 0, 3]).all()
        return _with_channels(values) if opaque else _image(values, values.shape[2:] == (3,))
    import nibabel

    image: Any = nibabel.load(file.path)
    return replace(_image(values, colour=False), nifti_header=image.header)


def _pillow_pages(path: Path) -> Iterator[Image]:
    from PIL import Image as Pillow
    from PIL import ImageOps, ImageSequence

    with Pillow.open(path) as file:
        layout = file.tile[0].args if file.tile else None
        # Pillow cuts 16-bit colour to 8 bits without a word.
        if file.format == "PNG" and layout in ("RGB;16B", "RGBA;16B", "LA;16B"):
            from imagecodecs import png_decode

            yield _with_channels(png_decode(path.read_bytes()))
            return
        colour_ppm = file.format == "PPM" and file.mode == "RGB"
        if colour_ppm and isinstance(layout, tuple) and layout[-1] > 255:
            raise InputError(f"{path} is a 16-bit colour PPM; save it as PNG or TIFF")
        # A camera's JPEG may carry previews as further frames.
        for page in islice(ImageSequence.Iterator(file), 1 if file.format == "MPO" else None):
            profile = page.info.get("icc_profile") if page.mode != "CMYK" else None
            upright = (
                ImageOps.exif_transpose(page) if page.getexif().get(_ORIENTATION, 1) != 1 else page
            )
            yield replace(_from_pillow(upright, file.format), icc_profile=profile)


def _from_pillow(page: Any, kind: str | None) -> Image:
    if page.mode in ("1", "L", "LA", "F") or page.mode.startswith("I"):
        values = np.asarray(page)
        return _with_channels(values.astype(np.uint16) if page.mode == "I" else values)
    mode = "RGBA" if page.has_transparency_data else "RGB"
    values = np.asarray(page if page.mode == mode else page.convert(mode))
    indexed = page.mode.startswith("P") or kind == "GIF"
    return _with_channels(_grey_if_possible(values) if indexed else values)


def _grey_if_possible(values: np.ndarray) -> np.ndarray:
    """A palette of greys gives a grey picture."""
    if (values[..., 1:3] != values[..., :1]).any():
        return values
    return values[..., [0, 3]] if values.shape[-1] == 4 else values[..., 0]


def _tiff_pages(path: Path) -> Iterator[Image]:
    from tifffile import TiffFile

    with TiffFile(path) as file:
        for series in file.series:
            page: Any = series.keyframe
            kind = page.photometric.name
            if page.is_reduced:
                continue
            if kind not in ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE"):
                yield from _pillow_pages(path)
                return
            values = series.asarray()
            if sum(axis not in "YXS" for axis in series.axes) > 1:
                raise InputError(
                    f"{path} is a hyperstack with axes {series.axes}; save one channel's stack"
                )
            if "S" in series.axes:
                values = np.moveaxis(values, series.axes.index("S"), -1)
            shape = values.shape[-3:] if "S" in series.axes else values.shape[-2:]
            for picture in values.reshape(-1, *shape):
                yield _from_tiff(picture, page)


def _from_tiff(values: np.ndarray, page: Any) -> Image:
    kind = page.photometric.name
    if kind == "PALETTE":
        palette = page.colormap.T
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        return _with_channels(_grey_if_possible(palette[values]))
    has_alpha = any(page.extrasamples)  # An extra sample of type 0 is another band of data.
    colour = kind == "RGB" and values.shape[-1] == 3 + has_alpha
    image = _image(values, colour, has_alpha)
    if values.dtype.kind == "u" and page.bitspersample < 8 * values.itemsize:
        image = replace(image, peak=2.0**page.bitspersample - 1)
    return replace(image, pixels=image.peak - image.pixels) if kind == "MINISWHITE" else image
