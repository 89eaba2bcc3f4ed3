"""Reduce a problem's pictures to 8 bits, and keep as many as a page can hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from PIL import Image

from tensorsweep.errors import InputError
from tensorsweep.problems.spec import Picture
from tensorsweep.results.axis import evenly_spaced
from tensorsweep.results.pictures import LEVELS, Panels

LONGEST_SIDE = 768
"""In pixels: more than a picture gets on the page."""
MAX_PICTURES = 4
MAX_FRAMES = 30
MAX_IMAGES = 1000
MAX_STORED_BYTES = 64e6
"""Before compression. Loading the results reads them all."""

Position = tuple[int, ...]


@dataclass
class PictureCollector:
    """Takes grid points until a limit is passed. The first is always taken."""

    page_bytes: float
    """The limit on the images as a page embeds them."""
    frames: dict[str, dict[Position, list[Panels]]] = field(default_factory=dict)
    """Picture title → grid point → frames."""
    totals: dict[str, int] = field(default_factory=dict)
    """Picture title → its number of frames, before any were left out."""
    is_full: bool = False

    def add(self, point: Position, pictures: list[Picture], scores: Mapping[str, str]) -> None:
        """`scores` has a line to add to the caption of each solver's panel."""
        added: dict[str, list[Panels]] = {}
        for picture in (picture for picture in pictures if len(picture.panels)):
            earlier = list(self.frames.get(picture.title, {}).values())
            if not earlier and len(self.frames.keys() | added.keys()) >= MAX_PICTURES:
                continue
            frames = _quantise(picture, scores)
            # One grid point takes at most half of a picture's share of the page.
            fitting = self.page_bytes / len(pictures) / 2 // _page_size(frames[:1])
            count = len(earlier[0]) if earlier else max(1, int(fitting))
            frames = [frames[i] for i in evenly_spaced(len(frames), count)]
            if not earlier or len(frames) == count:
                added[picture.title] = frames
                self.totals.setdefault(picture.title, max(len(picture.frames), 1))
        kept = [frames for points in self.frames.values() for frames in points.values()]
        every = list(chain(*kept, *added.values()))
        images = [image for panels in every for image in panels.images]
        self.is_full = (
            len(images) > MAX_IMAGES
            or sum(image.nbytes for image in images) > MAX_STORED_BYTES
            or _page_size(every) > self.page_bytes
        )
        if not (self.is_full and self.frames):
            for title, frames in added.items():
                self.frames.setdefault(title, {})[point] = frames


def _page_size(frames: list[Panels]) -> int:
    """As text in base 64."""
    return sum(len(file) for panels in frames for file in panels.encoded) * 4 // 3


def _quantise(picture: Picture, scores: Mapping[str, str]) -> list[Panels]:
    captions = ["\n".join(filter(None, [str(k), scores.get(k)])) for k, _ in picture.panels]
    stacks = [np.asarray(a if len(picture.frames) else [a]) for _, a in picture.panels]
    labels, box = list(map(str, picture.frames)) or [""], list(map(float, picture.box))
    signed = picture.scale == "signed"
    limits = _color_range(stacks, signed)
    return [
        Panels(
            captions, [_to_bytes(s[i], *limits) for s in stacks], signed, *limits, labels[i], box
        )
        for i in evenly_spaced(len(labels), MAX_FRAMES)
    ]


def _color_range(arrays: list[np.ndarray], signed: bool) -> tuple[float, float]:
    """From the first panel and the median one, so that a diverged estimate cannot stretch it."""
    finite = [array[np.isfinite(array)] for array in arrays]
    ranges = np.array([(a.min(), a.max()) if a.size else (0, 0) for a in finite], float)
    low, high = ranges[0] if np.ptp(ranges[0]) else np.median(ranges, axis=0)
    if signed:
        limit = float(f"{max(-low, high, np.median(np.abs(ranges).max(1))):.2g}") or 1.0
        return -limit, limit
    return float(low), float(high if high > low else low + 1)


def _to_bytes(image: np.ndarray, low: float, high: float) -> np.ndarray:
    if image.shape[2:] not in ((), (3,)):
        raise InputError(f"an image must be (rows, cols) or (rows, cols, 3), not {image.shape}")
    low, high, top = (0, 1, 255) if image.ndim == 3 else (low, high, LEVELS - 1)
    fractions = (np.nan_to_num(image).astype(float).clip(low, high) - low) / (high - low)
    picture = Image.fromarray(np.rint(fractions * top).astype(np.uint8))
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BOX)
    return np.asarray(picture)
