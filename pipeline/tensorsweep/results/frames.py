"""The report's statistics as data frames, for `Results.compare` and `Results.table`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from tensorsweep.errors import InputError
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Statistic
from tensorsweep.results.statistics.averaging import averaged, mean_ranks
from tensorsweep.results.statistics.standings import standings
from tensorsweep.results.statistics.summary import summarise
from tensorsweep.results.store import Results
from tensorsweep.wording import listed

_TABLES: dict[str | None, tuple[Statistic | None, str]] = {
    None: (None, "centre"),
    "median": ("median", "centre"),
    "mean": ("mean", "centre"),
    "sd": ("mean", "sd"),
    "mcse": ("mean", "mcse"),
    "low": (None, "low"),
    "high": (None, "high"),
    "rank": (None, "rank"),
}
"""What a table can hold: the statistic, and the part of its summary."""


def view(
    results: Results, statistic: Statistic | None, average_over: Sequence[str] | None
) -> ResultGrid:
    """The grid as the report would see it with these options in its config."""
    meta = results.meta
    if meta.skipped:
        raise InputError(f"{meta.name} was skipped: {meta.skipped}")
    if meta.searched:
        raise InputError("a search places its runs unevenly; use its threshold variables in `data`")
    if statistic:
        check_known("statistic", statistic, get_args(Statistic))
        results = replace(results, meta=meta.model_copy(update={"statistic": statistic}))
    dims = [average_over] if isinstance(average_over, str) else average_over
    return averaged(ResultGrid.of(results), dims)


def compare(experiment: ResultGrid, first: str, second: str, metric: str | None) -> pd.DataFrame:
    solvers = experiment.solvers.keys
    pair = [solvers.index(check_known("solver", name, solvers)) for name in (first, second)]
    found = standings(experiment, chosen_metric(experiment, metric)).between(*pair)
    ends = {"difference": "", "low": "_low", "high": "_high"}
    columns = {name: found[f"paired_difference{end}"] for name, end in ends.items()}
    return _by_point(experiment, columns | {"clear": found["clear"]})


def table(
    results: Results, metric: str | None, what: str | None, average_over: Sequence[str] | None
) -> pd.DataFrame:
    statistic, part = _TABLES[what and check_known("statistic", what, [*filter(None, _TABLES)])]
    experiment = view(results, statistic, average_over)
    metric = chosen_metric(experiment, metric)
    if part == "rank":
        values = mean_ranks(experiment, metric)
    else:
        values = summarise(experiment, metric, statistic)[part].values
    columns = dict(zip(experiment.solvers.keys, values, strict=True))
    return _by_point(experiment, columns).rename_axis(columns="solver")


def chosen_metric(experiment: ResultGrid, metric: str | None) -> str:
    if not (metric or experiment.headline):
        raise InputError(f"no run of {experiment.meta.name} has a score yet")
    return check_known("metric", metric or experiment.headline, experiment.metrics)


def check_known(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise InputError(f"there is no {kind} {name!r}; the choices are {listed(known, 20)}")
    return name


def _by_point(experiment: ResultGrid, columns: Mapping[str, Any]) -> pd.DataFrame:
    axes = experiment.grid | experiment.fixed
    dims = [str(dim) for dim in experiment.results.data["status"].dims if dim in axes]
    index: pd.Index | None = None
    if dims:
        index = pd.MultiIndex.from_product([axes[dim].keys for dim in dims], names=dims)
        index = index if len(dims) > 1 else index.get_level_values(0)
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index)
