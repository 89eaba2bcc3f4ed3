"""Success rates, the phase-transition map and its thresholds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import xarray as xr

from tensorsweep.report.analyses.analysis import Analysis, Finding, cell_frame
from tensorsweep.report.analyses.charts import metric_chart, success_chart
from tensorsweep.report.analyses.runs import count_runs
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.tables.table import Table, axis_columns, estimate_column, text_column
from tensorsweep.results.axis import LOG_AXIS_RATIO, Axis
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.summary import rates, success_rates
from tensorsweep.results.statistics.verdicts import threshold_sign
from tensorsweep.results.text import counted, listed, number, percent, slug, span

BINS = 14
"""A search's runs are gathered into at most this many bins along its axis."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    success = whole.meta.success
    if not success or "success" not in whole.data or whole.data["success"].isnull().all():
        return
    bound = f"below {success.below:g}" if success.above is None else f"above {success.above:g}"
    criterion = f"{success.metric} {bound}"
    if "threshold_50" not in whole.data or not success.axis:
        along = next(iter(shown.axes_by_interest), None)
        found.figures.append(metric_chart(shown, "success", along))
        _overall(found, whole, criterion)
        return
    axes, counts = shown.axes, success_rates(shown)
    if whole.meta.searched:
        axes, counts = _binned(shown, success.axis)
    chart = success_chart(axes, counts, success.axis if success.axis in axes else None)
    chart = replace(chart, caption=f"Success is {criterion}. {chart.caption}")
    found.figures += [_map(shown, chart), chart] if chart.along == success.axis else [chart]
    found.findings.append(_finding(whole, success.axis, criterion))
    found.tables.append(_table(whole, success.axis, criterion))


def other_axes(experiment: ResultGrid) -> list[str]:
    """The axes along which there is a threshold for each value."""
    return [dim for dim in experiment.grid if dim in experiment.data["threshold_50"].dims]


def _binned(experiment: ResultGrid, name: str) -> tuple[dict[str, Axis], xr.Dataset]:
    places, outcomes = experiment.data[name].values, experiment.data["success"].values
    tried = ~np.isnan(places + outcomes)
    levels = np.unique(places[tried])
    centres, edges = levels, (levels[1:] + levels[:-1]) / 2
    if len(levels) > BINS:
        is_wide = 0 < LOG_AXIS_RATIO * levels[0] < levels[-1]
        space = np.geomspace if is_wide else np.linspace
        points = space(levels[0], levels[-1], 2 * BINS + 1)
        centres, edges = points[1::2], points[2:-1:2]
        digits = 3 if levels[-1] < 3 * levels[0] else 2
        rounded = np.array([float(f"{centre:.{digits}g}") for centre in centres])
        centres = rounded if len(set(rounded)) == BINS else centres
    member = (np.digitize(places, edges)[..., None] == np.arange(len(centres))) & tried[..., None]
    used = member.reshape(-1, len(centres)).any(0)
    member = member[..., used]
    axis = Axis.of(name, centres[used].tolist(), labels=experiment.meta.labels)
    successes = (member & (outcomes == 1)[..., None]).sum(-2)
    binned = rates((*experiment.dims, name), successes, member.sum(-2))
    return experiment.axes | {name: axis}, binned


def _map(experiment: ResultGrid, chart: Chart) -> Chart:
    across = next((dim for dim in experiment.axes_by_interest if dim != chart.along), "solver")
    binned = " A search's runs are binned, and white cells have none." * experiment.meta.searched
    return replace(
        chart,
        kind="heatmap",
        key=slug(f"phase-transition-{chart.along}-{across}"),
        title="Phase transition",
        caption=f"The share of runs that succeed. The line is the 50% contour.{binned}",
        columns=chart.columns.assign(threshold_50=experiment.data["threshold_50"]),
        across=across,
        band=None,
        contour="threshold_50",
    )


def _overall(found: Analysis, experiment: ResultGrid, criterion: str) -> None:
    outcomes = experiment.data["success"].values
    won, runs = count_runs(experiment, outcomes == 1), count_runs(experiment, ~np.isnan(outcomes))
    shares = (f"{k} in {percent(won[k] / n)} of {counted(n, 'run')}" for k, n in runs.items() if n)
    text = f"It is met by {listed(shares, 12)}."
    found.add_finding("result", f"Success means {criterion}", text, "summary")


def _finding(experiment: ResultGrid, axis: str, criterion: str) -> Finding:
    """Each solver's 50% point, best first."""
    dims = other_axes(experiment)
    distinct, sign = experiment.distinct(dims), threshold_sign(experiment) or 1
    tried = experiment.results.data[axis].values
    reached, missed = [], []
    for solver, name in enumerate(experiment.solvers.names):
        statuses, middle, low, high = (
            experiment.data[f"threshold_{part}"].values[solver, ...][distinct[solver]]
            for part in ("status", "50", "50_low", "50_high")
        )
        found = ~np.isnan(middle)
        for status, count in Counter(statuses[~found].tolist()).items():
            often = f" at {counted(count, 'grid point')}" * (len(middle) > 1)
            missed.append(f"{name} ({status}{often})")
        if found.any():
            ends = (
                f"<{np.nanmin(tried):g}" if np.isnan(low[0]) else number(low[0], 3),
                f">{np.nanmax(tried):g}" if np.isnan(high[0]) else number(high[0], 3),
            )
            interval = f" [{', '.join(ends)}]" * (len(middle) == 1)
            text = f"{span(middle, 3)}{interval} for {name}"
            reached.append((sign * np.median(middle[found]), text))
    misses = f" There is no threshold for {listed(missed)}." * bool(missed)
    if not reached:
        heading = f"No solver crosses {criterion} in the range of {axis}"
        return Finding("result", heading, misses.strip(), "thresholds")
    best, *others = (text for _, text in sorted(reached))
    rest = f"It takes {listed(others, 8)}. " * bool(others)
    ranges = f"Ranges are over {listed(dims)}." if dims else "Brackets are 95% intervals."
    heading = f"Half of the runs have {criterion} at {axis} = {best}"
    return Finding("result", heading, rest + ranges + misses, "thresholds")


def _table(experiment: ResultGrid, axis: str, criterion: str) -> Table:
    dims = other_axes(experiment)
    names = sorted(name for name in map(str, experiment.data) if name.startswith("threshold_"))
    data = cell_frame(experiment, dims, {name: experiment.data[name] for name in names})
    columns = axis_columns({dim: experiment.axes[dim] for dim in ("solver", *dims)})
    columns += [estimate_column(f"{rate}% point", f"threshold_{rate}") for rate in (50, 90)]
    columns.append(text_column("Status", "threshold_status"))
    caption = f"Where 50% and 90% of runs have {criterion}, with 95% intervals."
    caption += " A dash is beyond the range."
    return Table("thresholds", f"Thresholds in {axis}", caption, data, columns)
