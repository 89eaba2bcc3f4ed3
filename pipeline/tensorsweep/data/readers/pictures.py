"""Pictures, still or moving: video through ffmpeg, and the rest by Pillow."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.readers.image import Image, grey_if_possible
from tensorsweep.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm", ".pbm")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ogv")


def pillow_pages(path: Path) -> Iterator[Image]:
    from PIL import ExifTags, ImageOps, ImageSequence
    from PIL import Image as Pillow

    with Pillow.open(path) as file:
        layout = file.tile[0].args if file.tile else None
        deep = file.format == "PNG" and str(layout).endswith(";16B")
        bits = _significant_bits(path, file.tile[0].offset) if deep else None
        # Pillow cuts 16-bit colour to 8 bits silently.
        if deep and layout != "I;16B":
            from imagecodecs import png_decode

            yield Image.from_channels(png_decode(path.read_bytes())).with_depth(bits)
            return
        colour_ppm = file.format == "PPM" and file.mode == "RGB"
        if colour_ppm and isinstance(layout, tuple) and layout[-1] > 255:
            raise InputError(f"{path} is a 16-bit colour PPM; save it as PNG or TIFF")
        # A camera's JPEG may carry previews as further frames.
        for page in islice(ImageSequence.Iterator(file), 1 if file.format == "MPO" else None):
            profile = page.info.get("icc_profile") if page.mode != "CMYK" else None
            rotated = page.getexif().get(ExifTags.Base.Orientation, 1) != 1
            upright = ImageOps.exif_transpose(page) if rotated else page
            image = _from_pillow(upright, file.format).with_depth(bits)
            across, down = map(float, page.info.get("dpi", (0, 0)))
            yield replace(
                image, icc_profile=profile, dpi=(across, down) if across * down > 0 else None
            )


def _from_pillow(page: Any, kind: str | None) -> Image:
    if page.mode in ("1", "L", "LA", "F") or page.mode.startswith("I"):
        values = np.asarray(page)
        return Image.from_channels(values.astype(np.uint16) if page.mode == "I" else values)
    mode = "RGBA" if page.has_transparency_data else "RGB"
    values = np.asarray(page if page.mode == mode else page.convert(mode))
    indexed = page.mode.startswith("P") or kind == "GIF"
    return Image.from_channels(grey_if_possible(values) if indexed else values)


def _significant_bits(path: Path, data_offset: int) -> int | None:
    """What a PNG's sBIT chunk says, which Pillow does not read."""
    with path.open("rb") as file:
        return next(iter(file.read(data_offset).partition(b"sBIT")[2]), None)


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
