"""Success rates, the phase-transition map and its thresholds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import xarray as xr

from tensorsweep.report.axis import Axis
from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.statistics.summary import rates, success_rates
from tensorsweep.report.statistics.verdicts import threshold_sign
from tensorsweep.report.tables.table import Table, axis_columns, estimate_column, text_column
from tensorsweep.report.text import counted, listed, number, percent, slug, span
from tensorsweep.report.topics.charts import success_chart
from tensorsweep.report.topics.topic import Finding, Topic, cell_frame

BINS = 14
"""A search's runs are gathered into at most this many bins along its axis."""


def topic(whole: Experiment, shown: Experiment) -> Topic:
    success = whole.meta.success
    if not success or "success" not in whole.data or whole.data["success"].isnull().all():
        return Topic()
    bound = f"below {success.below:g}" if success.above is None else f"above {success.above:g}"
    criterion = f"{success.metric} {bound}"
    if not has_thresholds(whole) or not success.axis:
        chart = success_chart(
            shown.axes, success_rates(shown), next(iter(shown.axes_by_interest), None)
        )
        return Topic([_overall(whole, criterion)], [chart])
    axes, cube = (
        _binned(shown, success.axis) if whole.meta.searched else (shown.axes, success_rates(shown))
    )
    chart = success_chart(axes, cube, success.axis if success.axis in axes else None)
    chart = replace(chart, caption=f"Success is {criterion}. {chart.caption}")
    figures = [_map(shown, chart), chart] if chart.along == success.axis else [chart]
    return Topic([_finding(whole, criterion)], [*figures], [_table(whole, criterion)])


def has_thresholds(experiment: Experiment) -> bool:
    return "threshold_50" in experiment.data


def other_axes(experiment: Experiment) -> list[str]:
    """The axes along which there is a threshold for each value."""
    return [dim for dim in experiment.grid if dim in experiment.data["threshold_50"].dims]


def _binned(experiment: Experiment, name: str) -> tuple[dict[str, Axis], xr.Dataset]:
    places, outcomes = experiment.data[name].values, experiment.data["success"].values
    tried = ~np.isnan(places + outcomes)
    levels = np.unique(places[tried])
    centres, edges = levels, (levels[1:] + levels[:-1]) / 2
    if len(levels) > BINS:
        space = np.geomspace if levels[0] > 0 and levels[-1] > 7 * levels[0] else np.linspace
        points = space(levels[0], levels[-1], 2 * BINS + 1)
        centres, edges = points[1::2], points[2:-1:2]
        digits = 3 if levels[-1] < 3 * levels[0] else 2
        rounded = np.array([float(f"{centre:.{digits}g}") for centre in centres])
        centres = rounded if len(set(rounded)) == BINS else centres
    member = (np.digitize(places, edges)[..., None] == np.arange(len(centres))) & tried[..., None]
    used = member.reshape(-1, len(centres)).any(0)
    member = member[..., used]
    axis = Axis.of(name, centres[used].tolist(), labels=experiment.problem.labels)
    successes = (member & (outcomes == 1)[..., None]).sum(-2)
    return experiment.axes | {name: axis}, rates(
        (*experiment.dims, name), successes, member.sum(-2)
    )


def _map(experiment: Experiment, chart: Chart) -> Chart:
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


def _overall(experiment: Experiment, criterion: str) -> Finding:
    cube, distinct = success_rates(experiment), experiment.distinct()
    shares = []
    for solver, name in enumerate(experiment.solvers.names):
        won, runs = (
            int(cube[k].values[solver][distinct[solver]].sum()) for k in ("successes", "runs")
        )
        shares += [f"{name} in {percent(won / runs)} of {counted(runs, 'run')}"] if runs else []
    return Finding(
        "result", f"Success means {criterion}", f"It is met by {listed(shares, 12)}.", "summary"
    )


def _finding(experiment: Experiment, criterion: str) -> Finding:
    """Each solver's 50% point, best first."""
    assert experiment.meta.success
    axis, dims = experiment.meta.success.axis, other_axes(experiment)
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
        lead = f"No solver crosses {criterion} in the range of {axis}"
        return Finding("result", lead, misses.strip(), "thresholds")
    best, *others = (text for _, text in sorted(reached))
    rest = f"It takes {listed(others, 8)}. " * bool(others)
    spread = f"Ranges are over {listed(dims)}." if dims else "Brackets are 95% intervals."
    lead = f"Half of the runs have {criterion} at {axis} = {best}"
    return Finding("result", lead, rest + spread + misses, "thresholds")


def _table(experiment: Experiment, criterion: str) -> Table:
    assert experiment.meta.success
    dims = other_axes(experiment)
    arrays = {
        name: array for name, array in experiment.data.items() if str(name).startswith("threshold_")
    }
    return Table(
        "thresholds",
        f"Thresholds in {experiment.meta.success.axis}",
        f"Where 50% and 90% of runs have {criterion}, with 95% intervals. "
        "A dash is beyond the range.",
        cell_frame(experiment, dims, {name: arrays[name] for name in sorted(map(str, arrays))}),
        [
            *axis_columns({dim: experiment.axes[dim] for dim in ("solver", *dims)}),
            estimate_column("50% point", "threshold_50"),
            estimate_column("90% point", "threshold_90"),
            text_column("Status", "threshold_status"),
        ],
    )
