"""The data of one view as matplotlib artists. `static/marks.js` draws the same in the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path

from tensorsweep.report.figures.scales import Scale
from tensorsweep.report.figures.style import MARKS, Style, heat_colors

View = dict[str, np.ndarray]
"""A chart's roles at one position of its selectors, each as (across, along)."""


@dataclass(frozen=True)
class Box:
    """The plotting area, in points."""

    left: float
    bottom: float
    width: float
    height: float


def line(x: Any, y: Any, color: str, width: float, dash: Sequence[float] = ()) -> Line2D:
    return Line2D(
        x, y, color=color, linewidth=width, zorder=1, linestyle=(0, dash) if dash else "-"
    )


def segments(x0: Any, y0: Any, x1: Any, y1: Any) -> tuple[np.ndarray, np.ndarray]:
    """The points of one line that draws separate strokes."""
    x0, y0, x1, y1, gaps = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    return np.c_[x0, x1, gaps].ravel(), np.c_[y0, y1, gaps].ravel()


def markers(x: Any, y: Any, style: Style) -> Line2D:
    return Line2D(
        x,
        y,
        linestyle="",
        color=style.color,
        marker=style.marker,
        markersize=MARKS["marker"],
        markeredgewidth=MARKS["edge"],
        markerfacecolor="white" if style.hollow else style.color,
    )


def curves(
    view: View, styles: list[Style], box: Box, x_scale: Scale, y_scale: Scale, joined: bool
) -> list[Artist]:
    """Bands or bars, then baselines, then lines and markers. What is off the scale is a cross."""
    u, v = x_scale.fraction(view["x"]), y_scale.fraction(view["y"])
    xs = box.left + box.width * u.clip(0, 1)
    ys = {
        role: box.bottom + box.height * y_scale.fraction(values).clip(0, 1)
        for role, values in view.items()
    }
    inside = (u >= 0) & (u <= 1) & (v >= 0) & (v <= 1)
    outside = ~inside & ~np.isnan(u) & ~np.isnan(v)
    back: list[Artist] = []
    front: list[Artist] = []
    for i, (style, x, y) in enumerate(zip(styles, xs, ys["y"], strict=True)):
        if "low" in ys:
            low = np.where(inside[i], ys["low"][i], np.nan)
            back += _spread(x, low, ys["high"][i], style.color, joined)
        if "baseline" in ys:
            base = np.where(y_scale.fraction(view["baseline"][i]) >= 0, ys["baseline"][i], np.nan)
            ends = (x, base) if joined else segments(x - 5, base, x + 5, base)
            back.append(line(ends[0], ends[1], style.color, **MARKS["baseline"]))
        if joined:
            front.append(
                line(x, np.where(inside[i], y, np.nan), style.color, MARKS["line"], style.dash)
            )
        marked = _marked(inside[i]) if joined else inside[i]
        front.append(markers(x[marked], y[marked], style))
        if outside[i].any():
            x, y, arm = x[outside[i]], y[outside[i]], MARKS["cross"]
            for tilt in (arm, -arm):
                strokes = segments(x - arm, y - tilt, x + arm, y + tilt)
                front.append(line(*strokes, style.color, MARKS["line"]))
    return back + front


def cells(
    fractions: np.ndarray, box: Box, shades: list[str], failed: Any = False
) -> Iterator[Artist]:
    """A grid of colours from the bottom row up, as one path for each colour."""
    colors = [*shades, MARKS["failed"]]
    levels = np.where(failed, len(shades), np.floor(fractions.clip(0, 1) * (len(shades) - 1) + 0.5))
    size = np.array([box.width, box.height]) / fractions.shape[::-1]
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    for level in np.unique(levels[~np.isnan(levels)]):
        corners = np.argwhere(levels == level)[:, None, ::-1] + square
        path = Path.make_compound_path_from_polys(corners * size + (box.left, box.bottom))
        # The outline hides the hairlines that viewers leave between abutting shapes.
        yield PathPatch(path, color=colors[int(level)], linewidth=0.2)


def heat_map(view: View, box: Box, scale: Scale) -> Iterator[Artist]:
    yield from cells(scale.fraction(view["y"]), box, heat_colors(), np.isinf(view["y"]))
    if "contour" in view:
        rows, columns = view["y"].shape
        x = box.left + box.width * (view["contour"][:, 0].repeat(2) + 0.5) / columns
        y = box.bottom + box.height * np.arange(rows + 1).repeat(2)[1:-1] / rows
        for color, width in MARKS["contour"]:
            yield line(x, y, color, width)


def _spread(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, color: str, joined: bool
) -> Iterator[Artist]:
    """A band over each stretch of known points, and a bar on a point that stands alone."""
    known = np.flatnonzero(~np.isnan(x + low + high))
    for run in np.split(known, 1 + np.flatnonzero(np.diff(known) > int(joined))):
        outline = np.c_[np.r_[x[run], x[run][::-1]], np.r_[low[run], high[run][::-1]]]
        if len(run) > 1:
            yield Polygon(outline, color=color, alpha=MARKS["band"], linewidth=0)
        elif len(run):
            yield line(outline[:, 0], outline[:, 1], color, MARKS["edge"])


def _marked(inside: np.ndarray) -> np.ndarray:
    """A long line marks only some of its points, and those that no line reaches."""
    step = 1 if len(inside) <= MARKS["markers"] else -(-2 * len(inside) // MARKS["markers"])
    padded = np.pad(inside, 1)
    return inside & ((np.arange(len(inside)) % step == 0) | ~(padded[:-2] | padded[2:]))
