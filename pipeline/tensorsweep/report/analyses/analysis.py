"""What an analysis adds to the page, and the phrases that analyses share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from tensorsweep.report.figures.chart import Chart, Gallery
from tensorsweep.report.tables.table import Column, Table, axis_header, estimate_column, long_frame
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.evidence import Sampling
from tensorsweep.results.statistics.intervals import MIN_REPLICATES
from tensorsweep.results.text import in_sentence, number, percent
from tensorsweep.wording import counted

Severity = Literal["result", "failure", "warning", "note"]
"""In the order of the page."""
NOUNS = ("image", "dataset", "source", "site", "subject", "task")
"""Names of axes that also name their values."""
EVIDENCE = {
    Sampling.DRAWS: "{}, drawn independently",
    Sampling.SPLITS: "one dataset, allowing for the overlap of its random splits",
    Sampling.FOLDS: "one dataset, allowing for the overlap of its folds",
    Sampling.FIXED: "the test samples of one dataset",
}


@dataclass(frozen=True)
class Finding:
    severity: Severity
    heading: str
    text: str = ""
    table: str = ""
    """The key of the table that has the details."""


@dataclass
class Analysis:
    """What a page shows. The `analyse` of each module here adds to it."""

    findings: list[Finding] = field(default_factory=list)
    figures: list[Chart | Gallery] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    def add_finding(self, level: Severity, heading: str, text: str = "", table: str = "") -> None:
        self.findings.append(Finding(level, heading, text, table))


def metric_name(experiment: ResultGrid, metric: str) -> str:
    return in_sentence(experiment.metrics[metric].label) or metric


def units(experiment: ResultGrid) -> str:
    """Such as "20 replicates", "12 images" or "5 values of noise"."""
    if experiment.averaged:
        title = next(iter(experiment.averaged.values())).name
        return f"{experiment.replicates:,} " + (
            f"{title}s" if title in NOUNS else f"values of {title}"
        )
    return "up to " * bool(experiment.meta.precision) + counted(experiment.replicates, "replicate")


def summary_words(experiment: ResultGrid, metric: str) -> str:
    """Such as "Medians of 20 replicates"."""
    if experiment.replicates == 1:
        return "One replicate"
    statistic = experiment.statistic(metric).capitalize()
    return f"{statistic}s {'over' if experiment.averaged else 'of'} {units(experiment)}"


def interval_sentence(experiment: ResultGrid, ends: Any, shown_as: str = "Brackets") -> str:
    """What the intervals with these `ends` rest on, or why there are none."""
    if np.isnan(np.asarray(ends, float)).all():
        return f"There are no intervals: {why_no_interval(experiment)}."
    if experiment.samplings == [Sampling.DRAWS]:
        return f"{shown_as} are 95% intervals."
    return f"{shown_as} are 95% intervals, from {evidence(experiment)}."


def evidence(experiment: ResultGrid) -> str:
    if experiment.averaged:
        return f"the {units(experiment)}"
    if len(experiment.samplings) > 1:
        return "each grid point's data, allowing for how its replicates were made"
    return EVIDENCE[experiment.samplings[0]].format(units(experiment))


def why_no_interval(experiment: ResultGrid) -> str:
    runs, samplings = experiment.replicates, set(experiment.samplings)
    if samplings & {Sampling.FIXED, Sampling.FOLDS}:
        return "the replicates share one dataset, and do not show how its samples vary"
    if runs == 1:
        return "there is only one replicate"
    is_median = experiment.statistic(experiment.headline or "seconds") == "median"
    if runs < MIN_REPLICATES and is_median and Sampling.DRAWS in samplings:
        return f"{units(experiment)} are too few, and a median needs {MIN_REPLICATES}"
    return "too few runs have a score that varies"


def effect(comparison: Mapping[str, Any], other: str) -> str:
    """Such as "0.5 times that of b (95% interval 0.4 to 0.6)"."""
    ratio = comparison.get("paired_ratio", np.nan)
    name = "paired_ratio" if 0 < ratio < np.inf else "paired_difference"
    value, low, high = (float(comparison[name + end]) for end in ("", "_low", "_high"))
    if name == "paired_ratio":
        size = f"{number(value)} times"
    elif value < 0:
        size, low, high = f"{number(-value)} below", -high, -low
    else:
        size = f"{number(value)} above" if value else "level with"
    interval = "" if np.isnan(low) else f" (95% interval {number(low)} to {number(high)})"
    return f"{size} that of {other}{interval}"


def comparison_columns(has_ratio: bool) -> list[Column]:
    return [
        estimate_column("Difference", "paired_difference"),
        *[estimate_column("Ratio", "paired_ratio")] * has_ratio,
        estimate_column("Win rate", "win_rate", percent),
        Column("Pairs", "pairs"),
    ]


def cell_frame(
    experiment: ResultGrid, dims: Iterable[str], arrays: Mapping[Any, Any], keep: Any = True
) -> pd.DataFrame:
    """A row for each solver and position on `dims`. A broadcast solver has one, marked "any"."""
    dims = list(dims)
    axes = {dim: experiment.axes[dim] for dim in ("solver", *dims)}
    data = long_frame(axes, arrays, experiment.distinct(dims) & keep)
    for dim in dims:
        keys = [key for key, info in experiment.meta.solvers.items() if dim not in info.axes]
        if keys and (broadcast := data["solver"].isin(keys)).any():
            headers = [axis_header(name, arrays) for name in axes[dim].columns]
            for name, word in ({f"_{dim}": "any"} | dict.fromkeys(headers, "")).items():
                data[name] = data[name].astype(object).mask(broadcast, word)
    return data
