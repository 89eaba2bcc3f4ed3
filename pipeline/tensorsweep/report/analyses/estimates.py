"""Convergence curves and the problem's pictures, as aggregation stored them."""

import math

import numpy as np
import xarray as xr

from tensorsweep.report.analyses.analysis import Analysis
from tensorsweep.report.figures.chart import FRAME, Chart, Gallery
from tensorsweep.results.axis import Axis
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.pictures import Panels, PictureSeries, from_dataset
from tensorsweep.results.store import TRACE_DIMS
from tensorsweep.results.text import plain, slug

STEP = TRACE_DIMS[-1]


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    stored = whole.results.figure_data
    for what, error in whole.meta.figure_errors.items():
        found.add_finding("warning", f"The {what} could not be drawn", error)
    if "convergence" in stored:
        found.figures.append(_convergence(whole, stored["convergence"]))
        if "seconds" in stored["convergence"]:
            found.figures.append(_convergence(whole, stored["convergence"], timed=True))
    if "pictures" in stored:
        found.figures += [_gallery(whole, series) for series in from_dataset(stored["pictures"])]


class Kept:
    """The part of the grid that holds some points, with the same selectors as the charts."""

    def __init__(self, whole: ResultGrid, points: list[list[int]]) -> None:
        self.axes, self.start, self.views = {}, {}, np.zeros(len(points), int)
        for (dim, axis), column in zip(whole.grid.items(), zip(*points, strict=True), strict=True):
            kept, positions = np.unique(column, return_inverse=True)
            self.axes[dim], self.start[dim] = axis.take(kept), int(positions[0])
            self.views = self.views * len(kept) + positions
        self.shape = tuple(map(len, self.axes.values()))
        self.held = ", ".join(axis.describe([0]) for axis in self.axes.values() if len(axis) == 1)
        text = f" The page holds {len(points)} of the {whole.points:,} grid points."
        self.caption = text if len(points) < whole.points else ""


def _gallery(whole: ResultGrid, series: PictureSeries) -> Gallery:
    kept, count = Kept(whole, series.points), len(series.panels) // len(series.points)
    panels: list[Panels | None] = [None] * (math.prod(kept.shape) * count)
    for number, view in enumerate(kept.views):
        panels[view * count : (view + 1) * count] = series.panels[number * count :][:count]
    contrasts = [first.images[0].std() for first in series.panels[:count]]
    caption = f"From the first replicate, clipped to one colour scale.{kept.caption}"
    if count < series.frames:
        caption += f" It shows {count} of the {series.frames:,} frames, evenly spaced."
    if series.panels[0].box:
        caption += " The box marks the magnified part."
    frames = Axis(FRAME, "", list(range(count)), [""] * count, {})
    return Gallery(
        key=slug(plain(series.title).lower()),
        title=plain(series.title),
        caption=caption,
        axes=kept.axes | {FRAME: frames},
        start=kept.start | {FRAME: int(np.argmax(contrasts))},
        held=kept.held,
        panels=panels,
    )


def _convergence(whole: ResultGrid, traces: xr.Dataset, timed: bool = False) -> Chart:
    kept, steps = Kept(whole, traces.attrs["points"]), traces.sizes[STEP]
    x, columns = "seconds" if timed else "iteration", {}
    for name, stored in (x, x), ("loss", "timed_loss" if timed else "loss"):
        values = np.full((math.prod(kept.shape), *traces[stored].shape[1:]), np.nan)
        values[kept.views] = traces[stored].values
        columns[name] = ((*kept.axes, "solver", STEP), values.reshape(*kept.shape, -1, steps))
    return Chart(
        key="convergence-in-time" if timed else "convergence",
        title="Convergence in time" if timed else "Convergence",
        caption="Each solver's own training loss in the first replicate; their scales may differ."
        + (" It has all searches and restarts, of the solvers that time them." if timed else "")
        + kept.caption,
        axes={
            **kept.axes,
            "solver": whole.solvers.take(list(map(whole.solvers.keys.index, traces.solvers))),
            STEP: Axis(STEP, "", list(range(steps)), [""] * steps, {}),
        },
        start=kept.start,
        held=kept.held,
        columns=xr.Dataset(columns),
        along=STEP,
        x=x,
        x_label="Seconds" if timed else "Iteration",
        log_x=timed or traces.attrs["log_x"],
        y="loss",
        y_label="Training loss",
        log_y=True,
    )
