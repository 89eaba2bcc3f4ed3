"""Place a chart's data, for all its views at once, as points for numbered pens."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from tensorsweep.report.figures.ink import Box, Pen, Piece, cell_pen, marker_pen
from tensorsweep.report.figures.style import (
    BASELINE_DASH,
    BASELINE_WIDTH,
    CROSS_ARM,
    EDGE_WIDTH,
    FAILED,
    HEAT_LEVELS,
    HEAT_MAP,
    HIGHLIGHT,
    LINE_WIDTH,
    MAX_MARKERS,
)
from tensorsweep.results.pictures import palette
from tensorsweep.results.styles import Style

STEPS = 50
"""Coordinates are whole numbers of these in a point, so that they fit in 16 bits."""
_CROSS = [
    (command, [(side * CROSS_ARM, side * tilt * CROSS_ARM)])
    for tilt in (1, -1)
    for command, side in (("m", -1), ("l", 1))
]
_DASH = [("m", [(-5.0, 0.0)]), ("l", [(5.0, 0.0)])]


@dataclass
class Marks:
    views: int
    pens: list[Pen] = field(default_factory=list)
    """In the order of drawing."""
    lines: list[int] = field(default_factory=list)
    """The line or row that each pen draws, for hiding a solver; -1 for all."""
    crosses: list[int] = field(default_factory=list)
    """The pens that mark a point off the scale."""
    _added: list[np.ndarray] = field(default_factory=list)

    def add(self, pen: Pen, line: int, view: Any, x: Any, y: Any, starts: Any = True) -> None:
        """Points of one pen. Those of each view are in the order of drawing."""
        if len(view):
            columns = (view, len(self.pens), starts, np.rint(x * STEPS), np.rint(y * STEPS))
            self._added.append(np.array(np.broadcast_arrays(*columns), np.int32))
            self.pens.append(pen)
            self.lines.append(line)

    def add_line(self, pen: Pen, line: int, x: np.ndarray, y: np.ndarray) -> None:
        """A line through (view, point) coordinates, lifted wherever one is NaN."""
        known = ~np.isnan(x + y)
        self.add(pen, line, known.nonzero()[0], x[known], y[known], _run_starts(known)[known])

    @cached_property
    def table(self) -> np.ndarray:
        """The rows are view, pen, whether a stroke starts, x and y; sorted by view and pen."""
        table = np.concatenate([np.zeros((5, 0), np.int32), *self._added], axis=1)
        return table[:, np.argsort(table[0], kind="stable")]

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.searchsorted(self.table[0], np.arange(self.views + 1))

    def piece(self, view: int) -> Piece:
        _, pens, starts, x, y = self.table[:, self.offsets[view] : self.offsets[view + 1]].tolist()
        places = [f"{u / STEPS:g} {v / STEPS:g}" for u, v in zip(x, y, strict=True)]
        edges = [*np.flatnonzero(np.diff(pens, prepend=-1)), len(pens)]
        runs = pairwise(edges)
        return Piece.joined(self.pens[pens[i]].filled(places[i:j], starts[i:j]) for i, j in runs)


def curves(
    marks: Marks,
    places: dict[str, np.ndarray],
    inside: np.ndarray,
    styles: Sequence[Style],
    joined: bool,
) -> None:
    """Bands or bars, then baselines, then lines and markers. What is off the scale is a cross.

    `places` has each role's coordinates as (view, line, point), brought in to the frame.
    """
    for line, style in enumerate(styles):
        x = places["x"][:, line]
        if "low" in places:
            low = np.where(inside[:, line], places["low"][:, line], np.nan)
            _spread(marks, line, x, low, places["high"][:, line], style.color, joined)
        if "baseline" in places:
            pen = Pen.of(style.color, BASELINE_WIDTH, BASELINE_DASH, shape=() if joined else _DASH)
            marks.add_line(pen, line, x, places["baseline"][:, line])
    for line, style in enumerate(styles):
        x, y, within = places["x"][:, line], places["y"][:, line], inside[:, line]
        if joined:
            pen = Pen.of(style.color, LINE_WIDTH, style.dash)
            marks.add_line(pen, line, x, np.where(within, y, np.nan))
        marked = _marked(within) if joined else within
        marks.add_line(marker_pen(style), line, x, np.where(marked, y, np.nan))
        first = len(marks.pens)
        pen = Pen.of(style.color, LINE_WIDTH, shape=_CROSS)
        marks.add_line(pen, line, x, np.where(within, np.nan, y))
        marks.crosses += range(first, len(marks.pens))


def heat_colors() -> list[str]:
    return [f"#{bytes(rgb).hex()}" for rgb in palette(HEAT_MAP, HEAT_LEVELS)]


def heat_map(
    marks: Marks,
    shades: np.ndarray,
    contour: np.ndarray | None,
    box: Box,
    rows_are_solvers: bool,
) -> None:
    """`shades` are fractions of the colour scale, infinite for failures: (view, row, column)."""
    _, rows, columns = shades.shape
    width, height = box.width / columns, box.height / rows
    levels = np.where(np.isinf(shades), HEAT_LEVELS, np.rint(shades.clip(0, 1) * (HEAT_LEVELS - 1)))
    colors = [*heat_colors(), FAILED]
    bands = (
        [(row, slice(row, row + 1)) for row in range(rows)]
        if rows_are_solvers
        else [(-1, slice(0, rows))]
    )
    for line, band in bands:
        for level in np.unique(levels[:, band][~np.isnan(levels[:, band])]):
            view, row, column = np.nonzero(levels[:, band] == level)
            x, y = box.left + width * column, box.bottom + height * (row + band.start)
            marks.add(cell_pen(colors[int(level)], width, height), line, view, x, y)
    if contour is None:
        return
    x = box.left + width * (contour[..., 0].repeat(2, axis=1) + 0.5)
    y = np.broadcast_to(box.bottom + height * np.arange(rows + 1).repeat(2)[1:-1], x.shape)
    for color, thickness in HIGHLIGHT:
        for line, band in bands:
            ends = slice(2 * band.start, 2 * band.stop)
            marks.add_line(Pen.of(color, thickness), line, x[:, ends], y[:, ends])


def _run_starts(known: np.ndarray) -> np.ndarray:
    return known & ~np.pad(known, [(0, 0), (1, 0)])[:, :-1]


def _is_alone(known: np.ndarray) -> np.ndarray:
    padded = np.pad(known, [(0, 0), (1, 1)])
    return known & ~padded[:, :-2] & ~padded[:, 2:]


def _spread(
    marks: Marks,
    line: int,
    x: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    color: str,
    joined: bool,
) -> None:
    """A band over each stretch of known points, and a bar on a point that stands alone."""
    known = ~np.isnan(x + low + high)
    alone = _is_alone(known) if joined else known
    band, bar = Pen.of(fill=color, translucent=True), Pen.of(color, EDGE_WIDTH)
    for pen, used, starts in ((band, known & ~alone, _run_starts(known)), (bar, alone, alone)):
        # Each stretch goes out along its low edge, and back along its high one.
        run, steps = np.tile(np.cumsum(starts[used]), 2), np.arange(used.sum())
        order = np.lexsort((np.r_[steps, 2 * len(steps) - steps], run))
        view, u = (np.tile(a, 2)[order] for a in (used.nonzero()[0], x[used]))
        v = np.r_[low[used], high[used]][order]
        marks.add(pen, line, view, u, v, np.diff(run[order], prepend=0) > 0)


def _marked(inside: np.ndarray) -> np.ndarray:
    """A long line marks only some of its points, and those that no line reaches."""
    size = inside.shape[-1]
    step = 1 if size <= MAX_MARKERS else -(-2 * size // MAX_MARKERS)
    return (inside & (np.arange(size) % step == 0)) | _is_alone(inside)
