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
from tensorsweep.results.axis import LOG_AXIS_RATIO, Axis, evenly_spaced
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.evidence import Sampling
from tensorsweep.results.statistics.summary import rates, success_rates
from tensorsweep.results.statistics.verdicts import threshold_sign
from tensorsweep.results.text import number, percent, slug
from tensorsweep.wording import counted, listed

BINS = 14
"""A search's runs are gathered into at most this many bins along its axis."""
MAX_PLACES = 3
"""The points of the other axes whose thresholds a finding gives."""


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
    chart = success_chart(shown, axes, counts, success.axis if success.axis in axes else None)
    chart = replace(chart, caption=f"Success is {criterion}. {chart.caption}")
    found.figures += [_map(shown, chart), chart] if chart.along == success.axis else [chart]
    found.findings.append(_finding(whole, success.axis, criterion))
    found.tables.append(_table(whole, success.axis, criterion))


def other_axes(experiment: ResultGrid) -> list[str]:
    """The axes along which there is a threshold for each value."""
    return [dim for dim in experiment.grid if dim in experiment.data["threshold_50"].dims]


def interval_words(experiment: ResultGrid) -> str:
    """A threshold's model takes replicates as independent, which splits of one dataset are not."""
    if experiment.samplings == [Sampling.DRAWS]:
        return "95% intervals"
    return "ranges for this dataset alone, which are too narrow for new data"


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
    if experiment.samplings != [Sampling.DRAWS]:
        binned = binned.assign({end: binned[end] * np.nan for end in ("rate_low", "rate_high")})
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
    shares = (f"{k} in {won[k]:,} of {counted(n, 'run')}" for k, n in runs.items() if n)
    text = f"It is met by {listed(shares, 12)}."
    found.add_finding("result", f"Success means {criterion}", text, "summary")


def _finding(experiment: ResultGrid, axis: str, criterion: str) -> Finding:
    """Each solver's 50% point and its interval, at a few points of the other axes."""
    dims = other_axes(experiment)
    statuses, middles = (experiment.data[f"threshold_{part}"].values for part in ("status", "50"))
    crossed = np.argwhere(~np.isnan(middles).all(0))
    if not len(crossed):
        cases = Counter(statuses[experiment.distinct(dims)].tolist()).most_common()
        text = f"The thresholds are {listed(f'{status} ({n:,})' for status, n in cases)}."
        heading = f"No solver crosses {criterion} in the range of {axis}"
        return Finding("result", heading, text, "thresholds")
    sign, sentences = threshold_sign(experiment) or 1, []
    for at in crossed[evenly_spaced(len(crossed), MAX_PLACES)].tolist():
        cell = (slice(None), *at)
        order = np.argsort(sign * middles[cell], kind="stable")
        names = experiment.solvers.names
        reached = [s for s in order if not np.isnan(middles[cell][s])]
        missed = [
            f"{names[s]} ({_why_none(experiment, (s, *at))})" for s in order if s not in reached
        ]
        texts = (f"{_threshold_text(experiment, axis, (s, *at))} for {names[s]}" for s in reached)
        place = ", ".join(experiment.grid[d].describe([i]) for d, i in zip(dims, at, strict=True))
        sentence = f"At {place}, it is" if dims else "It is"
        sentences.append(f"{sentence} {listed(texts, 8)}")
        sentences[-1] += f"; there is none for {listed(missed)}." if missed else "."
    sentences.append(f"Brackets are {interval_words(experiment)}.")
    if (points := middles[0].size) > (named := min(len(crossed), MAX_PLACES)):
        sentences.append(f"The table has the other {counted(points - named, 'setting')}.")
    heading = f"The {axis} at which half of the runs have {criterion}"
    return Finding("result", heading, " ".join(sentences), "thresholds")


def _why_none(experiment: ResultGrid, cell: tuple[int, ...]) -> str:
    """A threshold's status. Mixed outcomes may be nearly all successes, or nearly none."""
    status = str(experiment.data["threshold_status"].values[cell])
    if status not in ("no trend", "unresolved"):
        return status
    outcomes = experiment.data["success"].transpose("solver", *other_axes(experiment), ...)
    return f"{status}; {percent(float(np.nanmean(outcomes.values[cell])))} succeed"


def _threshold_text(experiment: ResultGrid, axis: str, cell: tuple[int, ...]) -> str:
    """Such as "40 [36, 44]", or "64 [<60, 86]" if the interval leaves the range."""
    middle, low, high = (
        float(experiment.data[f"threshold_50{end}"].values[cell]) for end in ("", "_low", "_high")
    )
    tried = experiment.results.data[axis].values
    start = f"<{np.nanmin(tried):g}" if np.isnan(low) else number(low, 3)
    end = f">{np.nanmax(tried):g}" if np.isnan(high) else number(high, 3)
    return f"{number(middle, 3)} [{start}, {end}]"


def _table(experiment: ResultGrid, axis: str, criterion: str) -> Table:
    dims = other_axes(experiment)
    names = sorted(name for name in map(str, experiment.data) if name.startswith("threshold_"))
    data = cell_frame(experiment, dims, {name: experiment.data[name] for name in names})
    columns = axis_columns({dim: experiment.axes[dim] for dim in ("solver", *dims)})
    columns += [estimate_column(f"{rate}% point", f"threshold_{rate}") for rate in (50, 90)]
    columns.append(text_column("Status", "threshold_status"))
    caption = f"Where 50% and 90% of runs have {criterion}, with {interval_words(experiment)}."
    caption += " A dash, or an end marked open, is beyond the range."
    return Table("thresholds", f"Thresholds in {axis}", caption, data, columns, keys=1 + len(dims))
