"""A problem's pictures as 8-bit images, and their form in the result store."""

import io
import json
import math
from base64 import b64encode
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

    @property
    def layout(self) -> object:
        """Panels with equal layouts differ only in their pixels."""
        shapes = tuple(image.shape[:2] for image in self.images)
        return tuple(self.captions), shapes, self.signed and self.high

    @cached_property
    def urls(self) -> list[str]:
        return [_data_url(image, self.signed) for image in self.images]


@dataclass(frozen=True)
class PictureSeries:
    title: str
    points: list[str]
    """The grid points in words."""
    start: int
    """The point to show first."""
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


def _data_url(image: np.ndarray, signed: bool) -> str:
    picture = Image.fromarray(image)
    if image.ndim == 2:
        picture.putpalette(colors(signed).tobytes())
    buffer = io.BytesIO()
    kind = "png" if signed or picture.width * picture.height <= MAX_PNG_PIXELS else "jpeg"
    if kind == "jpeg":
        picture = picture.convert("RGB" if image.ndim == 3 else "L")
    picture.save(buffer, kind, quality=92, subsampling=0)
    return f"data:image/{kind};base64,{b64encode(buffer.getvalue()).decode()}"
