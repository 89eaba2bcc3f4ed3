"""What a topic adds to the page, and the phrases that topics share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Selectable
from tensorsweep.report.statistics.intervals import ENOUGH
from tensorsweep.report.tables.table import Column, Table, axis_header, estimate_column, long_frame
from tensorsweep.report.text import in_sentence, number, percent

Tone = Literal["result", "failure", "warning", "note"]
"""In the order of the page."""


@dataclass(frozen=True)
class Finding:
    tone: Tone
    lead: str
    text: str = ""
    table: str | None = None
    """The key of the table that has the details."""


@dataclass
class Topic:
    findings: list[Finding] = field(default_factory=list)
    figures: list[Selectable] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def metric_name(experiment: Experiment, metric: str) -> str:
    return in_sentence(experiment.metrics[metric].label) or metric


def interval_sentence(experiment: Experiment, shown_as: str = "Brackets") -> str:
    if experiment.replicates == 1:
        return "One replicate gives no interval."
    if experiment.replicates < ENOUGH:
        return f"{shown_as} span all {experiment.replicates} replicates."
    return f"{shown_as} are 95% bootstrap intervals over replicates."


def effect(comparison: Mapping[str, Any], other: str) -> str:
    """Such as "0.5 times that of b (95% interval 0.4 to 0.6)"."""
    ratio = float(comparison.get("paired_ratio", np.nan))
    name = "paired_ratio" if 0 < ratio < np.inf else "paired_difference"
    value, low, high = (float(comparison[name + end]) for end in ("", "_low", "_high"))
    if name == "paired_ratio":
        size = f"{number(value)} times"
    elif value < 0:
        size, low, high = f"{number(-value)} below", -high, -low
    else:
        size = f"{number(value)} above" if value else "level with"
    kind = "95% interval" if comparison["replicates"] >= ENOUGH else "range over replicates"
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
    experiment: Experiment, dims: Iterable[str], arrays: Mapping[Any, Any], keep: Any = True
) -> pd.DataFrame:
    """A row for each solver and position on `dims`. A broadcast solver has one, marked "any"."""
    dims = list(dims)
    axes = {dim: experiment.axes[dim] for dim in ("solver", *dims)}
    data = long_frame(axes, arrays, experiment.distinct(dims) & keep)
    for dim in dims:
        keys = experiment.solvers.keys
        broadcast = data["solver"].isin(
            [k for i, k in enumerate(keys) if not experiment.varies(i, dim)]
        )
        if broadcast.any():
            headers = [axis_header(name, arrays) for name in axes[dim].columns]
            for name, word in ({f"_{dim}": "any"} | dict.fromkeys(headers, "")).items():
                data[name] = data[name].astype(object).mask(broadcast, word)
    return data
