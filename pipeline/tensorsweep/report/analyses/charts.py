"""The curves that several analyses draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tensorsweep.report.analyses.analysis import interval_sentence
from tensorsweep.report.figures.chart import NO_AXIS, Chart
from tensorsweep.results.axis import Axis
from tensorsweep.results.grid import ResultGrid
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
    """A metric's median and quartiles along an axis, or for `success` its rate and interval."""
    if metric == "success":
        return success_chart(experiment.axes, success_rates(experiment), along)
    info, summary = experiment.metrics[metric], summarise(experiment, metric)
    ends, caption = ["q25", "q75"], f"Median and quartiles of {experiment.replicates} replicates."
    if experiment.replicates == 1 and summary["low"].notnull().any():
        ends = ["low", "high"]
        caption = "One replicate, with 95% binomial intervals on its test set."
    elif experiment.replicates == 1:
        ends, caption = [], "One replicate, so there is no spread to show."
    columns = {f"{metric}_{name}": summary[name] for name in ("median", *ends)}
    if "unmeasured" in summary:
        columns["unmeasured"] = summary["unmeasured"]
    baseline = info.baseline if info.baseline in experiment.metrics else None
    if baseline:
        columns[baseline] = summarise(experiment, baseline)["median"]
    return curve(
        metric,
        in_heading(info.label) or metric,
        experiment.axes,
        along,
        caption=caption,
        columns=xr.Dataset(columns).assign(run_counts(experiment).variables),
        y=f"{metric}_median",
        y_label=info.label,
        log_y=info.log,
        band=tuple(f"{metric}_{end}" for end in ends) or None,
        baseline=baseline,
        baseline_label=experiment.metrics[baseline].label if baseline else "",
    )


def success_chart(axes: Mapping[str, Axis], rates: xr.Dataset, along: str | None) -> Chart:
    return curve(
        "success",
        "Success rate",
        axes,
        along,
        caption="With 95% binomial intervals. A failed run is no success.",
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
    metric = experiment.ranked[0]
    y = "paired_ratio" if "paired_ratio" in columns else "paired_difference"
    kind = y.removeprefix("paired_")
    side = "Above" if experiment.sign(metric) < 0 else "Below"
    kept = {
        key: v
        for key, v in columns.items()
        if not key.startswith("win_rate_") and not np.isnan(v).all()
    }
    return curve(
        name,
        title,
        axes,
        next(iter(experiment.axes_by_interest), None),
        caption=f"The median {kind} on the same instances. {side} the line is better. "
        + interval_sentence(experiment, "Bands and bars"),
        columns=xr.Dataset({key: (tuple(axes), v) for key, v in (kept | {y: columns[y]}).items()}),
        y=y,
        y_label=literal(f"{plain(experiment.metrics[metric].label)}, paired {kind}", 60),
        log_y=y == "paired_ratio",
        band=(f"{y}_low", f"{y}_high") if f"{y}_low" in kept else None,
        level=float(y == "paired_ratio"),
    )
