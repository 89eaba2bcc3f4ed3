"""Pictures, still or moving: TIFF through tifffile, video through ffmpeg, the rest by Pillow."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from tensorsweep.data.files import reading, suffix
from tensorsweep.errors import InputError

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm", ".pbm")
IMAGE_SUFFIXES = PICTURE_SUFFIXES + TIFF_SUFFIXES
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ogv")
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_FIXED_PEAKS = {"int8": 127.0, "uint8": 255.0, "int16": 32767.0, "uint16": 65535.0}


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
        """`values` of this image divided by the peak, if the file's type fixes one."""
        return values / np.float32(self.peak) if self.has_fixed_peak else values

    @property
    def has_fixed_peak(self) -> bool:
        """Whether the file's type fixes the peak. Otherwise it was taken from the values."""
        return self.dtype.name in _FIXED_PEAKS

    @classmethod
    def from_values(cls, values: np.ndarray, colour: bool, has_alpha: bool = False) -> Self:
        if values.dtype == bool:
            values = np.where(values, np.uint8(255), np.uint8(0))
        alpha = None
        if has_alpha:
            alpha, values = values[..., -1].copy(), values[..., :3] if colour else values[..., 0]
        pixels = values.astype(np.float32, order="C")
        return cls(pixels, _peak(values), colour, values.dtype.newbyteorder("="), alpha)

    @classmethod
    def from_channels(cls, values: np.ndarray) -> Self:
        """Grey, grey and alpha, RGB or RGBA, by the number of channels."""
        channels = values.shape[2] if values.ndim == 3 else 1
        return cls.from_values(values, colour=channels >= 3, has_alpha=channels in (2, 4))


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


def _peak(values: np.ndarray) -> float:
    """The value of white. A type of more than 16 bits fixes none, so it comes from the values."""
    if values.dtype.name in _FIXED_PEAKS:
        return _FIXED_PEAKS[values.dtype.name]
    top = float(np.abs(values).max())
    if values.dtype.kind in "iu":
        return next(white for white in (255.0, 65535.0, top) if top <= white)
    return max(top, 1.0)


def _grey_if_possible(values: np.ndarray) -> np.ndarray:
    """A palette of greys gives a grey picture."""
    if (values[..., 1:3] != values[..., :1]).any():
        return values
    return values[..., [0, 3]] if values.shape[-1] == 4 else values[..., 0]


def _pillow_pages(path: Path) -> Iterator[Image]:
    from PIL import ExifTags, ImageOps, ImageSequence
    from PIL import Image as Pillow

    with Pillow.open(path) as file:
        layout = file.tile[0].args if file.tile else None
        # Pillow cuts 16-bit colour to 8 bits silently.
        if file.format == "PNG" and layout in ("RGB;16B", "RGBA;16B", "LA;16B"):
            from imagecodecs import png_decode

            yield Image.from_channels(png_decode(path.read_bytes()))
            return
        colour_ppm = file.format == "PPM" and file.mode == "RGB"
        if colour_ppm and isinstance(layout, tuple) and layout[-1] > 255:
            raise InputError(f"{path} is a 16-bit colour PPM; save it as PNG or TIFF")
        # A camera's JPEG may carry previews as further frames.
        for page in islice(ImageSequence.Iterator(file), 1 if file.format == "MPO" else None):
            profile = page.info.get("icc_profile") if page.mode != "CMYK" else None
            rotated = page.getexif().get(ExifTags.Base.Orientation, 1) != 1
            upright = ImageOps.exif_transpose(page) if rotated else page
            yield replace(_from_pillow(upright, file.format), icc_profile=profile)


def _from_pillow(page: Any, kind: str | None) -> Image:
    if page.mode in ("1", "L", "LA", "F") or page.mode.startswith("I"):
        values = np.asarray(page)
        return Image.from_channels(values.astype(np.uint16) if page.mode == "I" else values)
    mode = "RGBA" if page.has_transparency_data else "RGB"
    values = np.asarray(page if page.mode == mode else page.convert(mode))
    indexed = page.mode.startswith("P") or kind == "GIF"
    return Image.from_channels(_grey_if_possible(values) if indexed else values)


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
        return Image.from_channels(_grey_if_possible(palette[values]))
    has_alpha = any(page.extrasamples)  # An extra sample of type 0 is another band of data.
    colour = kind == "RGB" and values.shape[-1] == 3 + has_alpha
    image = Image.from_values(values, colour, has_alpha)
    if values.dtype.kind == "u" and page.bitspersample < 8 * values.itemsize:
        image = replace(image, peak=2.0**page.bitspersample - 1)
    return replace(image, pixels=image.peak - image.pixels) if kind == "MINISWHITE" else image


def video_frames(path: Path) -> Iterator[np.ndarray]:
    import imageio_ffmpeg

    # Without passthrough, ffmpeg repeats or drops the frames of a variable-rate video.
    options = ["-fps_mode", "passthrough"]
    stream = imageio_ffmpeg.read_frames(
        str(path), "gray16le", bits_per_pixel=16, output_params=options
    )
    with closing(stream):
        try:
            cols, rows = next(stream)["size"]
        except OSError as error:
            raise InputError(f"{path} is damaged, or holds no video that ffmpeg reads") from error
        for data in stream:
            yield np.frombuffer(data, "<u2").reshape(rows, cols) / np.float32(65535)
