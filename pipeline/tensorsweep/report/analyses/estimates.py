"""Convergence curves and the problem's pictures, as aggregation stored them."""

import numpy as np
import xarray as xr

from tensorsweep.report.analyses.analysis import Analysis
from tensorsweep.report.figures.chart import Chart, Gallery
from tensorsweep.results.axis import Axis
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.pictures import PictureSeries, from_dataset
from tensorsweep.results.store import TRACE_DIMS
from tensorsweep.results.text import plain, slug

POINT, _, STEP = TRACE_DIMS
FRAME = "frame"


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    stored = whole.results.figure_data
    for what, error in whole.meta.figure_errors.items():
        found.add_finding("warning", f"The {what} could not be drawn", error)
    if "convergence" in stored:
        found.figures.append(_convergence(whole, stored["convergence"]))
    if "pictures" in stored:
        found.figures += [_gallery(whole, series) for series in from_dataset(stored["pictures"])]


def _coverage(whole: ResultGrid, points: list[str]) -> str:
    text = f" The page holds {len(points)} of the {whole.points:,} grid points."
    return text if len(points) < whole.points else ""


def _gallery(whole: ResultGrid, series: PictureSeries) -> Gallery:
    count = len(series.panels) // len(series.points)
    contrasts = [panels.images[0].std() for panels in series.panels[series.start * count :][:count]]
    return Gallery(
        key=slug(plain(series.title).lower()),
        title=plain(series.title),
        caption="From the first replicate, clipped to one colour scale."
        + _coverage(whole, series.points),
        axes={POINT: Axis.of(POINT, series.points), FRAME: Axis.of(FRAME, range(1, count + 1))},
        start={POINT: series.start, FRAME: int(np.argmax(contrasts))},
        panels=series.panels,
    )


def _convergence(whole: ResultGrid, traces: xr.Dataset) -> Chart:
    steps = traces.sizes[STEP]
    return Chart(
        key="convergence",
        title="Convergence",
        caption="Each solver's own training loss in the first replicate; their scales may differ."
        + _coverage(whole, traces.attrs["points"]),
        axes={
            POINT: Axis.of(POINT, traces.attrs["points"]),
            "solver": whole.solvers.take(list(map(whole.solvers.keys.index, traces.solvers))),
            STEP: Axis(STEP, "", list(range(steps)), [""] * steps, {}),
        },
        start={POINT: traces.attrs["start"]},
        columns=traces[["iteration", "loss"]],
        along=STEP,
        x="iteration",
        x_label="Iteration",
        log_x=traces.attrs["log_x"],
        y="loss",
        y_label="Training loss",
        log_y=True,
    )
