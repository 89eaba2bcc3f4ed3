"""The curves that several analyses draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tensorsweep.report.analyses.analysis import interval_sentence, summary_words
from tensorsweep.report.figures.chart import INTERVAL, NO_AXIS, Chart
from tensorsweep.results.axis import Axis
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.evidence import Sampling
from tensorsweep.results.statistics.summary import run_counts, success_rates, summarise
from tensorsweep.results.text import in_heading, in_sentence, literal, plain, slug


def curve(name: str, title: str, axes: Mapping[str, Axis], along: str | None, **rest: Any) -> Chart:
    """A chart along an axis, or along none. Its key and title name the axis."""
    if along is None:
        axes = {**axes, NO_AXIS.name: NO_AXIS}
        return Chart(key=slug(name), title=title, axes=axes, along=NO_AXIS.name, **rest)
    title = f"{title} against {in_sentence(axes[along].label)}"
    return Chart(key=slug(f"{name}-vs-{along}"), title=title, axes=dict(axes), along=along, **rest)


def metric_chart(experiment: ResultGrid, metric: str, along: str | None) -> Chart:
    """A metric along an axis: a median with its quartiles, or else with its interval."""
    if metric == "success":
        return success_chart(experiment, experiment.axes, success_rates(experiment), along)
    info, summary = experiment.metrics[metric], summarise(experiment, metric)
    centre = f"{metric}_{experiment.statistic(metric)}"
    ends, band_label, caption = spread_of(experiment, metric, summary)
    parts = [*ends, *(part for part in ("sd", "mcse") if part in summary)]
    columns = {centre: summary["centre"]} | {f"{metric}_{part}": summary[part] for part in parts}
    if "unmeasured" in summary:
        columns["unmeasured"] = summary["unmeasured"]
    baseline = info.baseline if info.baseline in experiment.metrics else None
    if baseline:
        columns[baseline] = summarise(experiment, baseline)["centre"]
    return curve(
        metric,
        in_heading(info.label) or metric,
        experiment.axes,
        along,
        caption=caption,
        columns=xr.Dataset(columns | dict(run_counts(experiment).variables)),
        y=centre,
        y_label=info.label,
        log_y=info.log,
        band=tuple(f"{metric}_{end}" for end in ends) or None,
        band_label=band_label,
        baseline=baseline,
        baseline_label=experiment.metrics[baseline].label if baseline else "",
    )


def spread_of(
    experiment: ResultGrid, metric: str, summary: xr.Dataset
) -> tuple[list[str], str, str]:
    """The parts of a summary that a band spans, their name, and the figure's caption."""
    words = summary_words(experiment, metric)
    if "q25" in summary and experiment.replicates > 1:
        return ["q25", "q75"], "quartiles", f"{words}, with quartiles."
    caption = f"{words}. {interval_sentence(experiment, summary['low'], 'Bands and bars')}"
    if experiment.replicates == 1 and summary["low"].isnull().all():
        caption = "One replicate, so there is no spread to show."
    return ["low", "high"] * bool(summary["low"].notnull().any()), INTERVAL, caption


def success_chart(
    experiment: ResultGrid, axes: Mapping[str, Axis], rates: xr.Dataset, along: str | None
) -> Chart:
    intervals = interval_sentence(experiment, rates["rate_low"], "Bands and bars")
    return curve(
        "success",
        "Success rate",
        axes,
        along,
        caption=f"A failed run is no success. {intervals}",
        columns=rates,
        y="rate",
        y_label="Success rate",
        band=("rate_low", "rate_high"),
        limits=(0.0, 1.0),
    )


def paired_chart(
    experiment: ResultGrid,
    name: str,
    title: str,
    axes: Mapping[str, Axis],
    columns: Mapping[str, np.ndarray],
) -> Chart:
    """The headline's paired ratio or difference along the main axis. `columns` span `axes`."""
    metric = experiment.headline
    y = "paired_ratio" if "paired_ratio" in columns else "paired_difference"
    kind = y.removeprefix("paired_")
    side = {"higher": "Above the line is better. ", "lower": "Below the line is better. ", None: ""}
    is_median = experiment.statistic(metric) == "median" and experiment.samplings == [
        Sampling.DRAWS
    ]
    centre = "median" if is_median else "geometric mean" if kind == "ratio" else "mean"
    kept = {
        key: v
        for key, v in columns.items()
        if not key.startswith(("win_rate_", "p_value")) and not np.isnan(v).all()
    }
    return curve(
        name,
        title,
        axes,
        next(iter(experiment.axes_by_interest), None),
        caption=f"The {centre} {kind} on the same instances. "
        + side[experiment.metrics[metric].better]
        + interval_sentence(experiment, columns[f"{y}_low"], "Bands and bars"),
        columns=xr.Dataset({key: (tuple(axes), v) for key, v in (kept | {y: columns[y]}).items()}),
        y=y,
        y_label=literal(f"{plain(experiment.metrics[metric].label)}, paired {kind}", 60),
        log_y=y == "paired_ratio",
        band=(f"{y}_low", f"{y}_high") if f"{y}_low" in kept else None,
        level=float(y == "paired_ratio"),
    )
