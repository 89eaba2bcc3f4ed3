"""A problem's pictures as 8-bit images, and their form in the result store."""

import io
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from PIL import Image

LEVELS = 255
"""Odd, so that zero has a level of its own on a signed scale."""
MAX_PNG_PIXELS = 200 * 200
"""A page embeds a larger photograph as JPEG, which takes a fraction of the space."""


@dataclass(frozen=True)
class Panels:
    """The images of one picture that stand side by side, at one grid point and frame."""

    captions: list[str]
    images: list[np.ndarray]
    """Bytes: (rows, cols, 3) colours, or (rows, cols) levels from `low` to `high`."""
    signed: bool
    low: float
    high: float
    label: str
    """Of the picture's frame, if it has several."""
    box: Sequence[float] = ()
    """As in `Picture`."""

    @property
    def layout(self) -> object:
        """Panels with equal layouts differ only in their pixels."""
        shapes = tuple(image.shape[:2] for image in self.images)
        return tuple(self.captions), shapes, self.signed and self.high, tuple(self.box)

    @cached_property
    def encoded(self) -> list[bytes]:
        """The files that a page embeds."""
        return [_encode(image, self.signed, self._is_photograph(image)) for image in self.images]

    def lossless(self) -> list[bytes]:
        return [
            _encode(image, self.signed, False) if self._is_photograph(image) else encoded
            for image, encoded in zip(self.images, self.encoded, strict=True)
        ]

    def _is_photograph(self, image: np.ndarray) -> bool:
        return not self.signed and image.shape[0] * image.shape[1] > MAX_PNG_PIXELS


@dataclass(frozen=True)
class PictureSeries:
    title: str
    points: list[list[int]]
    """Positions in the grid, whose numeric axes are in rising order. The first is shown first."""
    frames: int
    """How many the picture had, before any were left out."""
    panels: list[Panels]
    """For each point, the same number of frames."""


def to_dataset(series: list[PictureSeries]) -> xr.Dataset:
    """All pixels in one array, and the rest as JSON in which each image is just its shape."""
    pixels = [image.ravel() for one in series for panels in one.panels for image in panels.images]
    index = json.dumps([asdict(one) for one in series], default=np.shape)
    return xr.Dataset({"pixels": ("pixel", np.concatenate(pixels))}, attrs={"index": index})


def from_dataset(dataset: xr.Dataset) -> list[PictureSeries]:
    pixels = io.BytesIO(dataset["pixels"].values.tobytes())

    def next_image(shape: list[int]) -> np.ndarray:
        return np.frombuffer(pixels.read(math.prod(shape)), np.uint8).reshape(shape)

    def build(fields: dict[str, Any]) -> PictureSeries | Panels:
        if "images" in fields:
            return Panels(images=list(map(next_image, fields.pop("images"))), **fields)
        return PictureSeries(**fields)

    return json.loads(dataset.attrs["index"], object_hook=build)


@cache
def palette(name: str, levels: int = LEVELS) -> np.ndarray:
    """A colour map as (levels, 3) bytes."""
    return colormaps[name](np.linspace(0, 1, levels), bytes=True)[:, :3]


def colors(signed: bool) -> np.ndarray:
    return palette("RdBu_r" if signed else "gray")


def _encode(image: np.ndarray, signed: bool, lossy: bool) -> bytes:
    picture, buffer = Image.fromarray(image), io.BytesIO()
    if image.ndim == 2:
        picture.putpalette(colors(signed).tobytes())
    if lossy:
        picture.convert("RGB" if image.ndim == 3 else "L").save(
            buffer, "jpeg", quality=92, subsampling=0
        )
    else:
        picture.save(buffer, "png", compress_level=3)
    return buffer.getvalue()
