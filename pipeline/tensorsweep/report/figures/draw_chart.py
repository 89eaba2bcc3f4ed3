"""Lay out and draw one view of a chart."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist

from tensorsweep.report.figures import marks
from tensorsweep.report.figures.canvas import Canvas, Drawing, text_width, typesettable
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.figures.marks import Box, View
from tensorsweep.report.figures.scales import Limits, Scale, tick_label
from tensorsweep.report.figures.style import (
    GRID,
    INK,
    MARGIN,
    MARKS,
    PLOT_HEIGHT,
    SMALL_FONT_SIZE,
    WIDTH,
    Style,
    heat_colors,
)
from tensorsweep.results.axis import Axis
from tensorsweep.results.text import literal

LINE = 10.5
"""The height of a line of text."""
SAMPLE = 19.0
"""The width of a legend's line, with the gap after it."""
TICK = 2.0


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


def draw_chart(chart: Chart, view: View, limits: Limits, styles: Mapping[str, Style]) -> Drawing:
    x_scale, y_scale = limits
    along, across = chart.axes[chart.along], chart.axes[chart.across]
    heat = chart.kind == "heatmap"
    value_ticks = Ticks.on(y_scale, 8)
    y_ticks = Ticks.between(across, 14) if heat else value_ticks
    left = MARGIN + LINE + y_ticks.widths.max(initial=0) + 2 * TICK + 2
    right = MARGIN + (LINE + 22 + value_ticks.widths.max(initial=0) if heat else 6)
    x_ticks = _x_ticks(chart, x_scale, WIDTH - left - right)
    upright = x_ticks.fit(WIDTH - left - right)
    depth = LINE if upright else 0.7 * x_ticks.widths.max() + 7
    x_label = chart.x_label or along.label
    bottom = MARGIN + (LINE + TICK + depth if x_label else TICK)
    box = Box(left, bottom, WIDTH - left - right, PLOT_HEIGHT)

    names = [] if heat else [literal(name) for name in across.names]
    names += [typesettable(chart.baseline_label)] * bool(chart.baseline)
    slots = _legend_slots(names, box)
    canvas = Canvas(max([y for _, y in slots], default=box.bottom + box.height) + LINE / 2 + 2)
    _draw_axes(
        canvas, box, x_ticks if x_label else Ticks(np.zeros(0), []), y_ticks, upright, not heat
    )
    canvas.add(canvas.label(left + box.width / 2, MARGIN + 4, x_label, box.width))
    _side_label(canvas, MARGIN + 4, box, across.label if heat else chart.y_label)
    if heat:
        bar = Box(left + box.width + 7, bottom, 7, box.height)
        canvas.add(*marks.cells(np.linspace(0, 1, 64)[:, None], bar, heat_colors()))
        _draw_y_ticks(canvas, bar.left + bar.width, bar, value_ticks, side=1)
        _side_label(canvas, WIDTH - MARGIN - 4, box, chart.y_label)
        canvas.add_layer("marks", marks.heat_map(view, box, y_scale))
    else:
        if chart.level is not None:
            y = bottom + box.height * y_scale.fraction(np.full(2, chart.level))
            canvas.add(marks.line([left, left + box.width], y, INK, 0.5))
        lines = [styles[key] for key in across.keys]
        canvas.add_layer("marks", marks.curves(view, lines, box, *limits, chart.joined))
        for index, (name, slot) in enumerate(zip(names, slots, strict=True)):
            style = lines[index] if index < len(lines) else None
            canvas.add_layer(
                f"legend{index}", _legend_entry(canvas, name, slot, style, chart.joined)
            )
    return canvas.finish(chart.warning, box=box, x=x_scale, y=y_scale, slots=slots)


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


def _draw_axes(
    canvas: Canvas, box: Box, x_ticks: Ticks, y_ticks: Ticks, upright: bool, ruled: bool
) -> None:
    # Plain lines and text, because an Axes and its Tick objects cost more than all the rest.
    right, top = box.left + box.width, box.bottom + box.height
    if ruled:
        y = box.bottom + box.height * y_ticks.fractions
        canvas.add(marks.line(*marks.segments(box.left, y, right, y), GRID, 0.4))
    x = box.left + box.width * x_ticks.fractions
    canvas.add(
        marks.line([box.left, box.left, right], [top, box.bottom, box.bottom], INK, 0.5),
        marks.line(*marks.segments(x, box.bottom, x, box.bottom - TICK), INK, 0.5),
    )
    _draw_y_ticks(canvas, box.left, box, y_ticks, side=-1)
    slant = {"rotation": 45, "rotation_mode": "anchor", "ha": "right"}
    y, options = (box.bottom - LINE, {"va": "baseline"}) if upright else (box.bottom - 5, slant)
    for place, label in zip(x, x_ticks.labels, strict=True):
        canvas.add(canvas.label(place, y, label, WIDTH, size=SMALL_FONT_SIZE, **options))


def _draw_y_ticks(canvas: Canvas, x: float, box: Box, ticks: Ticks, side: int) -> None:
    y = box.bottom + box.height * ticks.fractions
    canvas.add(marks.line(*marks.segments(x, y, x + side * TICK, y), INK, 0.5))
    options = {"size": SMALL_FONT_SIZE, "ha": "left" if side > 0 else "right", "va": "baseline"}
    for place, label in zip(y, ticks.labels, strict=True):
        canvas.add(canvas.label(x + 2 * side * TICK, place - 2.4, label, WIDTH, **options))


def _side_label(canvas: Canvas, x: float, box: Box, label: str) -> None:
    middle = box.bottom + box.height / 2
    room = 2 * (min(middle, canvas.height - middle) - 1)
    canvas.add(canvas.label(x, middle, label, room, rotation=90))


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


def _legend_entry(
    canvas: Canvas, name: str, slot: tuple[float, float], style: Style | None, joined: bool
) -> list[Artist]:
    """A solver's entry, or with no style the baseline's."""
    x, y = slot
    ends = ([x, x + SAMPLE - 4], [y, y])
    room = WIDTH - x - SAMPLE
    text = canvas.label(
        x + SAMPLE, y - 2.3, name, room, size=SMALL_FONT_SIZE, ha="left", va="baseline"
    )
    if style is None:
        return [marks.line(*ends, INK, **MARKS["baseline"]), text]
    sample = [marks.line(*ends, style.color, MARKS["line"], style.dash)] * joined
    return [*sample, marks.markers([np.mean(ends[0])], [y], style), text]
