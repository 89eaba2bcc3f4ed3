"""Curves, heat maps and scatter plots: those that the grid implies, or that a config asks for."""

from dataclasses import replace

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.report.analyses.analysis import Analysis, summary_words
from tensorsweep.report.analyses.charts import metric_chart
from tensorsweep.report.figures.chart import Chart
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Figure
from tensorsweep.results.statistics.averaging import averaged
from tensorsweep.results.statistics.summary import rank_solvers, summarise
from tensorsweep.results.text import in_heading, in_sentence, plain, slug
from tensorsweep.wording import listed

MAX_AXES = 5
MAX_METRICS = 6
"""With these, the implied figures stay within the views that a report saves."""
MIN_SLICE_POINTS = 1000
"""Added to each figure's share of the page, so that a small slice is never thinned."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched:
        return
    chosen = whole.meta.figures
    specs = _implied(shown) if chosen is None else chosen
    for spec in specs:
        try:
            # A slice of the grid is thinned afresh, so that it keeps the values that it names.
            part, source = shown, _keeping(whole, {spec.x, spec.y, *spec.at})
            if spec.at or source is not whole:
                part = source.select(source.locate(spec.at))
                part = part.thinned(shown.points // len(specs) + MIN_SLICE_POINTS)
            found.figures.append(_chart(part, spec))
        except InputError as error:
            if chosen is not None:
                heading = f"The figure of {spec.y} against {spec.x} was left out"
                found.add_finding("warning", heading, f"Reason: {error}.")


def _keeping(whole: ResultGrid, names: set[str]) -> ResultGrid:
    """The grid with those averaged axes back that a figure names."""
    named = [dim for dim, axis in whole.averaged.items() if names & {dim, *axis.columns}]
    if not named:
        return whole
    return averaged(ResultGrid.of(whole.results), [d for d in whole.averaged if d not in named])


def _implied(experiment: ResultGrid) -> list[Figure]:
    if not experiment.ranked:
        return []
    headline, *others = experiment.ranked
    axes = experiment.axes_by_interest[:MAX_AXES] or [""]
    figures = [Figure(x=dim, y=headline) for dim in axes]
    figures += [Figure(kind="heatmap", x=axes[0], y=dim) for dim in axes[1:2]]
    figures += [Figure(x=axes[0], y=metric) for metric in others[:MAX_METRICS]]
    if headline != experiment.time:
        figures += [Figure(kind="scatter", x=experiment.time, y=headline)]
        figures += [Figure(x=dim, y=experiment.time) for dim in axes[:1] if dim]
    if experiment.averaged:
        figures.append(Figure(x=next(iter(experiment.averaged)), y=headline))
    drawn = {(figure.kind, figure.x, figure.y) for figure in figures}
    return figures + [f for f in experiment.meta.problem_figures if (f.kind, f.x, f.y) not in drawn]


def _chart(experiment: ResultGrid, spec: Figure) -> Chart:
    metric = spec.y
    if spec.kind == "heatmap":
        metric = spec.color or experiment.headline
    experiment = _with_solvers(experiment, spec, metric)
    make_chart = {"curve": _curve, "heatmap": _heat_map, "scatter": _scatter}[spec.kind]
    chart = make_chart(experiment, spec, metric)
    held = [f"{name} = {value}" for name, value in spec.at.items()]
    return replace(
        chart,
        key=slug("-".join([chart.key, *(item.replace(" ", "") for item in held)])),
        title=plain(spec.title) if spec.title else chart.title,
        held=", ".join(held),
        log_x=chart.log_x if spec.log_x is None else spec.log_x,
        log_y=chart.log_y if spec.log_y is None else spec.log_y,
    )


def _with_solvers(experiment: ResultGrid, spec: Figure, metric: str) -> ResultGrid:
    """Only the solvers that are asked for, and that have something to draw."""
    keep = np.array([key in (spec.solvers or [key]) for key in experiment.solvers.keys])
    for name in {metric, spec.x if spec.kind == "scatter" else metric} - {"success"}:
        if name not in experiment.metrics:
            raise InputError(f"no run has {name}")
        centres = summarise(experiment, name)["centre"].values
        keep &= ~np.isnan(centres.reshape(len(keep), -1)).all(1)
    if not keep.any():
        raise InputError("no run has finished")
    return experiment if keep.all() else experiment.select({"solver": np.flatnonzero(keep)})


def _curve(experiment: ResultGrid, spec: Figure, metric: str) -> Chart:
    experiment, along = experiment.along(spec.x) if spec.x else (experiment, None)
    return metric_chart(experiment, metric, along)


def _heat_map(experiment: ResultGrid, spec: Figure, metric: str) -> Chart:
    along, across = experiment.dimension(spec.x), experiment.dimension(spec.y)
    if along == across:
        raise InputError("a heat map needs two different axes")
    chart = metric_chart(experiment, metric, along)
    labels = [in_sentence(experiment.grid[dim].label) for dim in (along, across)]
    varied = [
        i for i in rank_solvers(experiment) if all(experiment.varies(i, d) for d in (along, across))
    ]
    return replace(
        chart,
        kind="heatmap",
        key=slug(f"{metric}-map-{along}-{across}"),
        title=f"{in_heading(chart.y_label)} over {listed(labels)}",
        caption=f"{summary_words(experiment, metric)}.",
        across=across,
        band=None,
        baseline=None,
        start={"solver": int(varied[0]) if varied else 0},
    )


def _scatter(experiment: ResultGrid, spec: Figure, metric: str) -> Chart:
    # Time changes most with the data; the size of a model, with the solver's own settings.
    own = experiment.solver_axes if not spec.x.endswith("seconds") else []
    along = next(iter(own or experiment.axes_by_interest), None)
    chart, other = (metric_chart(experiment, name, along) for name in (metric, spec.x))
    each = f" A solver has a point for each {experiment.grid[along].title}." if along else ""
    return replace(
        chart,
        kind="scatter",
        key=slug(f"{metric}-vs-{spec.x}"),
        title=f"{in_heading(chart.y_label)} against {in_sentence(other.y_label)}",
        caption=chart.caption + each,
        columns=chart.columns.assign({other.y: other.columns[other.y]}),
        x=other.y,
        x_label=other.y_label,
        log_x=other.log_y,
        baseline=None,
    )
