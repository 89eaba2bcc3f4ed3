"""The tables that papers print: the headline by solver, mean ranks, and every metric."""

from typing import Any

import numpy as np

from tensorsweep.report.analyses.analysis import (
    Analysis,
    cell_frame,
    interval_sentence,
    metric_name,
    summary_words,
    units,
)
from tensorsweep.report.analyses.regions import how_many
from tensorsweep.report.tables.table import Column, Table, axis_columns, estimate_column, long_frame
from tensorsweep.results.grid import COSTS, ResultGrid
from tensorsweep.results.statistics.averaging import mean_ranks
from tensorsweep.results.statistics.standings import standings
from tensorsweep.results.statistics.summary import (
    MAX_SOLVERS,
    run_counts,
    success_rates,
    summarise,
)
from tensorsweep.results.text import percent, plain, score, slug
from tensorsweep.wording import listed


def by_solver(found: Analysis, whole: ResultGrid, runs: ResultGrid) -> None:
    """`runs` is the grid before any averaging."""
    if whole.meta.searched or not whole.headline or not 1 < len(whole.solvers) <= MAX_SOLVERS:
        return
    metric = whole.headline
    label = plain(whole.metrics[metric].label) or metric
    found.tables.append(_headline_table(whole, metric, "winners", f"{label} by solver"))
    if not whole.averaged:
        return
    axes = listed(axis.name for axis in whole.averaged.values())
    found.tables.append(_headline_table(runs, metric, "unaveraged", f"{label} for each {axes}", 24))
    if whole.metrics[metric].better:
        found.tables.append(_ranks_table(whole))
    if (lacking := whole.lacks_units(metric)).any():
        names = whole.solvers.names
        cases = (
            name + how_many(whole, at) for name, at in zip(names, lacking, strict=True) if at.any()
        )
        text = f"For {listed(cases)}, some have no score. An average of the rest would mislead."
        found.add_finding("warning", f"Some averages over {axes} are left out", text, "unaveraged")


def _headline_table(
    experiment: ResultGrid, metric: str, key: str, title: str, fold_above: float = np.inf
) -> Table:
    summary, table = summarise(experiment, metric), standings(experiment, metric)
    spread = "mcse" if experiment.is_rate(metric) and not experiment.averaged else "sd"
    has_spread = spread in summary and bool(summary[spread].notnull().any())
    caption = summary_words(experiment, metric)
    if has_spread:
        caption += f" ± {'standard deviation' if spread == 'sd' else 'Monte Carlo error'}"
    bold = np.zeros(table.centres.shape, bool)
    if experiment.metrics[metric].better:
        bold = table.leading & table.behind.any(0)
        caption += (
            ". Bold marks the leaders where some solver is clearly behind"
            if table.tests
            else ". The best, at the digits shown, is in bold; no difference was tested"
        )
    arrays: dict[str, np.ndarray] = {}
    columns = axis_columns(experiment.grid)
    for index, name in enumerate(experiment.solvers.names):
        value, beside = f"{slug(metric)} of {name}", f"{spread} of {name}" if has_spread else None
        arrays |= {value: summary["centre"].values[index], f"_bold {index}": bold[index]}
        arrays |= {beside: summary[spread].values[index]} if beside else {}
        columns.append(Column(name, value, score, bold=f"_bold {index}", spread=beside))
    data = long_frame(experiment.grid, arrays)
    return Table(key, title, f"{caption}.", data, columns, fold_above, keys=len(experiment.grid))


def _ranks_table(experiment: ResultGrid) -> Table:
    names, ranks = experiment.solvers.names, mean_ranks(experiment, experiment.headline)
    arrays = {f"mean rank of {name}": row for name, row in zip(names, ranks, strict=True)}
    columns = [Column(name, f"mean rank of {name}") for name in names]
    caption = (
        f"By {metric_name(experiment, experiment.headline)}, over the {units(experiment)}. "
        "The best has rank 1, and ties share their ranks."
    )
    data, keys = long_frame(experiment.grid, arrays), axis_columns(experiment.grid)
    return Table("ranks", "Mean rank", caption, data, keys + columns, keys=len(keys))


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched:
        return
    arrays: dict[Any, Any] = dict(run_counts(whole).variables)
    columns = [Column(name.replace("_", " ").capitalize(), name) for name in arrays]
    if "success" in whole.data:
        arrays |= success_rates(whole).drop_vars("runs").variables
        columns.append(estimate_column("Success", "rate", percent))
    unshown = {metric.trials for metric in whole.metrics.values()}
    unshown |= {"cpu_seconds", "seconds"} - {whole.time, whole.headline}
    labels = {name: plain(metric.label) or name for name, metric in whole.metrics.items()}
    for name, metric in whole.metrics.items():  # Several may each be called "Chance".
        if metric.baseline in labels and metric.baseline:
            labels[metric.baseline] += f" ({metric_name(whole, name)})"
    ends = []
    for name in dict.fromkeys([*whole.ranked[:1], *whole.metrics]):
        summary, centre = summarise(whole, name), f"{name}_{whole.statistic(name)}"
        present = {
            centre if part == "centre" else f"{name}_{part}": values
            for part, values in summary.variables.items()
            if not np.isnan(values.values).all() and part not in ("least", "greatest")
        }
        if name == "success" or centre not in present:
            continue
        arrays |= present
        is_judged = name in whole.ranked or (whole.is_rate(name) and name not in COSTS)
        interval = (
            (f"{name}_low", f"{name}_high") if is_judged and f"{name}_low" in present else None
        )
        ends += [0] * bool(interval)
        if name not in unshown:
            columns.append(Column(labels[name], centre, score, interval))
        if name == whole.headline and f"{name}_sd" in present:
            columns += [Column("SD", f"{name}_sd"), Column(_error_name(whole), f"{name}_mcse")]
    caption = f"{summary_words(whole, whole.headline or 'seconds')}. A failed run is the worst. "
    caption += f"{interval_sentence(whole, ends)} The CSV adds each metric's spread."
    data, keys = cell_frame(whole, whole.grid, arrays), axis_columns(whole.axes)
    table = Table("summary", "All metrics", caption, data, keys + columns, 24, keys=len(keys))
    found.tables.append(table)


def _error_name(experiment: ResultGrid) -> str:
    return "Standard error" if experiment.averaged else "Monte Carlo error"
