"""A problem's pictures as 8-bit images."""

import io
from base64 import b64encode
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from PIL import Image

from tensorsweep.problems.spec import Picture
from tensorsweep.report.figures.chart import Selectable
from tensorsweep.report.figures.style import palette

LEVELS = 255
"""Odd, so that zero has a level of its own on a signed scale."""
LOSSLESS_PIXELS = 200 * 200
LONGEST_SIDE = 768


@dataclass(frozen=True)
class Panels:
    """One view of a `Gallery`."""

    captions: tuple[str, ...]
    images: list[np.ndarray]
    """Bytes: (rows, cols, 3) colours, or (rows, cols) levels from `low` to `high`."""
    signed: bool
    low: float
    high: float
    label: str
    """Of the picture's frame, if it has several."""

    @classmethod
    def of(cls, picture: Picture, frame: int, low: float, high: float) -> "Panels":
        captions = tuple(str(caption) for caption, _ in picture.panels)
        arrays = (array[frame] if len(picture.frames) else array for _, array in picture.panels)
        images = [_to_bytes(np.asarray(array), low, high) for array in arrays]
        label = str(picture.frames[frame]) if len(picture.frames) else ""
        return cls(captions, images, picture.scale == "signed", low, high, label)

    @property
    def layout(self) -> object:
        """Views with equal layouts differ only in their pixels."""
        shapes = tuple(image.shape[:2] for image in self.images)
        return self.captions, shapes, self.signed and self.high

    @cached_property
    def urls(self) -> list[str]:
        return [_data_url(image, self.signed) for image in self.images]


@dataclass(frozen=True, kw_only=True)
class Gallery(Selectable):
    panels: list[Panels]
    """One for each view."""


@cache
def colors(signed: bool) -> np.ndarray:
    return palette("RdBu_r" if signed else "gray", LEVELS)


def color_range(picture: Picture) -> tuple[float, float]:
    """A range from the first panel and the median one, so that no blow-up can stretch it."""
    finite = [array[np.isfinite(array)] for _, array in picture.panels]
    ranges = np.array(
        [(array.min(), array.max()) if array.size else (0, 0) for array in finite], float
    )
    low, high = ranges[0] if np.ptp(ranges[0]) else np.median(ranges, axis=0)
    if picture.scale == "signed":
        limit = float(f"{max(-low, high, np.median(np.abs(ranges).max(1))):.2g}") or 1.0
        return -limit, limit
    return float(low), float(high if high > low else low + 1)


def _to_bytes(image: np.ndarray, low: float, high: float) -> np.ndarray:
    low, high, top = (0, 1, 255) if image.ndim == 3 else (low, high, LEVELS - 1)
    fractions = (np.nan_to_num(image).astype(float).clip(low, high) - low) / (high - low)
    picture = Image.fromarray(np.rint(fractions * top).astype(np.uint8))
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BOX)
    return np.asarray(picture)


def _data_url(image: np.ndarray, signed: bool) -> str:
    """PNG, or for a large photograph JPEG."""
    picture = Image.fromarray(image)
    if image.ndim == 2:
        picture.putpalette(colors(signed).tobytes())
    buffer = io.BytesIO()
    kind = "png" if signed or picture.width * picture.height <= LOSSLESS_PIXELS else "jpeg"
    if kind == "jpeg":
        picture = picture.convert("RGB" if image.ndim == 3 else "L")
    picture.save(buffer, kind, quality=92, subsampling=0)
    return f"data:image/{kind};base64,{b64encode(buffer.getvalue()).decode()}"
