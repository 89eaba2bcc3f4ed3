"""What an analysis adds to the page, and the phrases that analyses share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from tensorsweep.report.figures.chart import Chart, Gallery
from tensorsweep.report.tables.table import Column, Table, axis_header, estimate_column, long_frame
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.intervals import MIN_REPLICATES
from tensorsweep.results.statistics.summary import summarise
from tensorsweep.results.text import in_sentence, number, percent

Severity = Literal["result", "failure", "warning", "note"]
"""In the order of the page."""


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


def interval_sentence(experiment: ResultGrid, shown_as: str = "Brackets") -> str:
    if experiment.replicates == 1:
        return "One replicate gives no interval."
    if experiment.replicates < MIN_REPLICATES:
        return f"{shown_as} span all {experiment.replicates} replicates."
    sentence = f"{shown_as} are 95% bootstrap intervals over replicates"
    if any("unmeasured" in summarise(experiment, metric) for metric in experiment.ranked):
        return f"{sentence}, or their range where fewer than {MIN_REPLICATES} have a value."
    return f"{sentence}."


def effect(comparison: Mapping[str, Any], other: str) -> str:
    """Such as "0.5 times that of b (95% interval 0.4 to 0.6)"."""
    ratio = comparison.get("paired_ratio", np.nan)
    name = "paired_ratio" if 0 < ratio < np.inf else "paired_difference"
    value, low, high = (comparison[name + end] for end in ("", "_low", "_high"))
    if name == "paired_ratio":
        size = f"{number(value)} times"
    elif value < 0:
        size, low, high = f"{number(-value)} below", -high, -low
    else:
        size = f"{number(value)} above" if value else "level with"
    kind = "95% interval" if comparison["replicates"] >= MIN_REPLICATES else "range over replicates"
    interval = "" if np.isnan(low) else f" ({kind} {number(low)} to {number(high)})"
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
        broadcast = data["solver"].isin(keys)
        if broadcast.any():
            headers = [axis_header(name, arrays) for name in axes[dim].columns]
            for name, word in ({f"_{dim}": "any"} | dict.fromkeys(headers, "")).items():
                data[name] = data[name].astype(object).mask(broadcast, word)
    return data
