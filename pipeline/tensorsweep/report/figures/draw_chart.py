"""Lay out the frame of a chart: its axes, labels and legend."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.figures.fonts import text_width
from tensorsweep.report.figures.frame import Frame
from tensorsweep.report.figures.ink import Box, Pen, Piece, cell_pen, marker_pen, text
from tensorsweep.report.figures.marks import heat_colors
from tensorsweep.report.figures.scales import Limits, Scale, tick_label
from tensorsweep.report.figures.style import (
    AXIS_WIDTH,
    BASELINE_DASH,
    BASELINE_WIDTH,
    GRID,
    INK,
    LINE_WIDTH,
    MARGIN,
    PLOT_HEIGHT,
    SMALL_FONT_SIZE,
    WIDTH,
)
from tensorsweep.results.axis import Axis
from tensorsweep.results.styles import Style
from tensorsweep.results.text import literal

LINE = 10.5
"""The height of a line of text."""
SAMPLE = 19.0
"""The width of a legend's line, with the gap after it."""
TICK = 2.0
MIDDLE = 2.4
"""From a baseline to the middle of its text."""
MAX_ROW_LABELS = 16
_AXIS = Pen.of(INK, AXIS_WIDTH)


@dataclass(frozen=True)
class Ticks:
    fractions: np.ndarray
    labels: list[str]

    @classmethod
    def on(cls, scale: Scale, most: int = 6) -> "Ticks":
        values, labels = scale.ticks(most)
        return cls(scale.fraction(values), labels)

    @classmethod
    def between(cls, axis: Axis, most: int) -> "Ticks":
        """At the middles of equal cells."""
        shown = np.arange(0, len(axis), -(-len(axis) // most))
        if axis.numbers is None:
            labels = [literal(axis.names[index], 20) for index in shown]
        else:
            labels = [tick_label(float(f"{x:.4g}") if x % 1 else x) for x in axis.numbers[shown]]
        return cls((shown + 0.5) / len(axis), labels)

    @property
    def widths(self) -> np.ndarray:
        return np.array([text_width(label, SMALL_FONT_SIZE) for label in self.labels])

    def fit(self, length: float) -> bool:
        """Whether the labels can stand side by side."""
        needed = (self.widths[1:] + self.widths[:-1]) / 2 + 4
        return bool((np.diff(self.fractions) * length >= needed).all())


def draw_chart(chart: Chart, limits: Limits, styles: Mapping[str, Style]) -> Frame:
    x_scale, y_scale = limits
    along, across = chart.axes[chart.along], chart.axes[chart.across]
    heat = chart.kind == "heatmap"
    value_ticks = Ticks.on(y_scale, 8)
    y_ticks = Ticks.between(across, MAX_ROW_LABELS) if heat else value_ticks
    left = MARGIN + LINE + y_ticks.widths.max(initial=0) + 2 * TICK + 2
    right = MARGIN + (LINE + 22 + value_ticks.widths.max(initial=0) if heat else 6)
    x_ticks = _x_ticks(chart, x_scale, WIDTH - left - right)
    upright = x_ticks.fit(WIDTH - left - right)
    depth = LINE if upright else 0.7 * x_ticks.widths.max() + 7
    x_label = chart.x_label or along.label
    bottom = MARGIN + (LINE + TICK + depth if x_label else TICK)
    box = Box(left, bottom, WIDTH - left - right, PLOT_HEIGHT)

    names = [] if heat else [literal(name) for name in across.names]
    names += [chart.baseline_label] * bool(chart.baseline)
    slots = _legend_slots(names, box)
    height = max([y for _, y in slots], default=bottom + box.height) + LINE / 2 + 2
    base = [
        _x_axis(box, x_ticks if x_label else Ticks(np.zeros(0), []), upright),
        text(left + box.width / 2, MARGIN + 4 - MIDDLE, x_label, box.width),
        _side_label(MARGIN + 4, box, height, across.label if heat else chart.y_label),
    ]
    entries = _y_ticks(left, box, y_ticks, side=-1)
    if heat:
        bar = Box(left + box.width + 7, bottom, 7, box.height)
        base += [
            *color_bar(bar, heat_colors()),
            *_y_ticks(bar.left + bar.width, bar, value_ticks, 1),
        ]
        base.append(_side_label(WIDTH - MARGIN - 4, box, height, chart.y_label))
        if chart.across != "solver":
            base, entries = base + entries, []
    else:
        rules = (_across(box, fraction) for fraction in y_ticks.fractions)
        base = [Pen.of(GRID, 0.4).draw(*rules), *base, *entries]
        if chart.level is not None:
            base.append(_AXIS.draw(_across(box, float(y_scale.fraction(np.array(chart.level))))))
        looks = [*(styles[key] for key in across.keys), None]
        legend = zip(names, slots, looks, strict=False)
        entries = [_legend_entry(name, slot, look, chart.joined) for name, slot, look in legend]
    return Frame(height, Piece.joined(base), [box], entries, slots)


def color_bar(bar: Box, colors: list[str]) -> list[Piece]:
    """Rising along the longer side."""
    upright = bar.height > bar.width
    dx, dy = (0, bar.height / len(colors)) if upright else (bar.width / len(colors), 0)
    return [
        cell_pen(color, dx or bar.width, dy or bar.height).draw(
            [(bar.left + k * dx, bar.bottom + k * dy)]
        )
        for k, color in enumerate(colors)
    ]


def _x_ticks(chart: Chart, scale: Scale, length: float) -> Ticks:
    """The grid's own values if they are few and fit; otherwise round ones."""
    along = chart.axes[chart.along]
    if chart.categorical and along.numbers is None:
        return Ticks.between(along, 16)
    if chart.categorical:
        options = [Ticks.between(along, most) for most in (12, 8, 5)]
    else:
        options = [Ticks.on(scale, most) for most in (6, 4)]
        if not chart.x and len(along) <= 10 and all(len(f"{x:g}") <= 6 for x in along.places):
            labels = [tick_label(value) for value in along.places]
            options.insert(0, Ticks(scale.fraction(along.places), labels))
    return next((ticks for ticks in options if ticks.fit(length)), options[-1])


def _across(box: Box, fraction: float) -> list[tuple[float, float]]:
    y = box.bottom + box.height * fraction
    return [(box.left, y), (box.left + box.width, y)]


def _x_axis(box: Box, ticks: Ticks, upright: bool) -> Piece:
    corner, right, _, top = box.corners
    places = (box.left + box.width * ticks.fractions).tolist()
    strokes = ([(x, box.bottom), (x, box.bottom - TICK)] for x in places)
    pieces = [_AXIS.draw([top, corner, right], *strokes)]
    for x, label in zip(places, ticks.labels, strict=True):
        if upright:
            pieces.append(text(x, box.bottom - LINE, label, WIDTH, SMALL_FONT_SIZE))
        else:
            pieces.append(text(x + 2, box.bottom - 7, label, WIDTH, SMALL_FONT_SIZE, "right", 45))
    return Piece.joined(pieces)


def _y_ticks(x: float, box: Box, ticks: Ticks, side: int) -> list[Piece]:
    pieces = []
    for y, label in zip(box.bottom + box.height * ticks.fractions, ticks.labels, strict=True):
        place = (x + 2 * side * TICK, y - MIDDLE)
        words = text(*place, label, WIDTH, SMALL_FONT_SIZE, "left" if side > 0 else "right")
        pieces.append(Piece.joined([_AXIS.draw([(x, y), (x + side * TICK, y)]), words]))
    return pieces


def _side_label(x: float, box: Box, height: float, label: str) -> Piece:
    middle = box.bottom + box.height / 2
    return text(x + MIDDLE, middle, label, 2 * (min(middle, height - middle) - 1), degrees=90)


def _legend_slots(names: list[str], box: Box) -> list[tuple[float, float]]:
    """Where each entry starts, in rows above the plot."""
    if not names:
        return []
    step = SAMPLE + max(text_width(name, SMALL_FONT_SIZE) for name in names) + 6
    first = MARGIN + LINE
    rows = -(-len(names) // max(int((WIDTH - first + 6) // step), 1))
    columns = -(-len(names) // rows)
    start = max(first, min(box.left, WIDTH - columns * step + 4))
    top = box.bottom + box.height + LINE * rows - 1
    return [(start + step * (i % columns), top - LINE * (i // columns)) for i in range(len(names))]


def _legend_entry(name: str, slot: tuple[float, float], style: Style | None, joined: bool) -> Piece:
    """A solver's entry, or with no style the baseline's."""
    x, y = slot
    words = text(x + SAMPLE, y - MIDDLE, name, WIDTH - x - SAMPLE, SMALL_FONT_SIZE, "left")
    return Piece.joined([swatch(x + SAMPLE / 2 - 2, y, style, joined), words])


def swatch(x: float, y: float, style: Style | None, joined: bool = True) -> Piece:
    ends = [(x - SAMPLE / 2 + 2, y), (x + SAMPLE / 2 - 2, y)]
    if style is None:
        return Pen.of(INK, BASELINE_WIDTH, BASELINE_DASH).draw(ends)
    line = Pen.of(style.color, LINE_WIDTH, style.dash).draw(*[ends] * joined)
    return Piece.joined([line, marker_pen(style).draw([(x, y)])])
