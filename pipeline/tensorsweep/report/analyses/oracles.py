"""The best of the settings that a grid sweeps."""

from dataclasses import replace
from typing import Any

import numpy as np

from tensorsweep.report.analyses.analysis import Analysis, cell_frame, metric_name
from tensorsweep.report.analyses.charts import curve, spread_of
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.tables.table import Column, Table, axis_columns, text_column
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.oracle import Oracle, best_settings
from tensorsweep.results.text import plain, score
from tensorsweep.wording import listed

ORACLE = "It is chosen by the reported metric itself, so it flatters the solver."


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if oracles := [(key, info.oracle) for key, info in whole.meta.solvers.items() if info.oracle]:
        text = "; ".join(f"{key}: {listed(parameters)}" for key, parameters in oracles)
        found.add_finding("note", "“Oracle” marks parameters set from the truth", f"{text}.")
    ranks = whole.headline and whole.metrics[whole.headline].better
    if whole.solver_axes and ranks and not whole.meta.searched:
        oracle = best_settings(whole, whole.headline)
        _warn_of_edges(found, whole, oracle)
        found.tables.append(_oracle_table(whole, oracle))
        if whole.meta.figures is None and shown.solver_axes and shown.headline:
            found.figures.append(_oracle_chart(shown))


def _oracle_chart(experiment: ResultGrid) -> Chart:
    metric, swept, solvers = experiment.headline, experiment.solver_axes, experiment.solvers
    info, summary = experiment.metrics[metric], best_settings(experiment, metric).summary
    names = [
        experiment.meta.solver_name(key, any(experiment.varies(index, dim) for dim in swept))
        for index, key in enumerate(solvers.keys)
    ]
    axes = {"solver": replace(solvers, names=names)}
    axes |= {dim: axis for dim, axis in experiment.grid.items() if dim not in swept}
    ends, band_label, caption = spread_of(experiment, metric, summary)
    statistic = experiment.statistic(metric)
    return curve(
        f"{metric}-oracle",
        f"Oracle {metric_name(experiment, metric)}",
        axes,
        next((dim for dim in experiment.axes_by_interest if dim not in swept), None),
        caption=f"{caption} Each point has its best {listed(swept)}. {ORACLE}",
        columns=summary.drop_vars(["least", "greatest"]).rename(centre=statistic),
        y=statistic,
        y_label=info.label,
        log_y=info.log,
        band=tuple(ends) or None,
        band_label=band_label,
    )


def _oracle_table(experiment: ResultGrid, oracle: Oracle) -> Table:
    dims = [dim for dim in experiment.grid if dim not in oracle.choice]
    statistic = experiment.statistic(experiment.headline)
    arrays: dict[Any, Any] = dict(oracle.summary.rename(centre=statistic).variables)
    for name in ("low", "high", "least", "greatest"):  # A best of several has no honest interval.
        del arrays[name]
    columns = axis_columns({dim: experiment.axes[dim] for dim in ("solver", *dims)})
    for dim, choice in oracle.choice.items():
        names = np.array([*experiment.grid[dim].names, "–"], object)[choice]
        edge = oracle.at_edge[dim]
        arrays |= {f"best_{dim}": names, f"{dim}_at_edge": edge}
        arrays[f"_{dim}"] = names + np.array(["", " (edge)"], object)[edge.astype(int)]
        columns.append(text_column(f"Best {dim}", f"_{dim}"))
    label = plain(experiment.metrics[experiment.headline].label)
    columns += [
        Column(f"{label} (oracle)", statistic, score),
        Column("Runs", "runs"),
    ]
    has_choice = np.logical_or.reduce([choice >= 0 for choice in oracle.choice.values()])
    title = f"Best {listed(experiment.solver_axes)} (oracle)"
    data = cell_frame(experiment, dims, arrays, has_choice)
    caption = f"The setting with the best {statistic}. {ORACLE}"
    return Table("oracle", title, caption, data, columns, fold_above=12, keys=1 + len(dims))


def _warn_of_edges(found: Analysis, experiment: ResultGrid, oracle: Oracle) -> None:
    for dim, at_edge in oracle.at_edge.items():
        axis, choice, cases = experiment.grid[dim], oracle.choice[dim], []
        for solver in np.flatnonzero(at_edge.reshape(len(at_edge), -1).any(1)):
            ends = np.unique(choice[solver][at_edge[solver]])
            points = int((choice[solver] >= 0).sum())
            often = f", at {at_edge[solver].sum():,} of {points:,} points" * (points > 1)
            values = " or ".join(axis.names[end] for end in ends)
            cases.append(f"{experiment.solvers.names[solver]} ({values}{often})")
        if cases:
            heading = f"The best {axis.title} is at the edge of the grid"
            text = f"For {listed(cases)}. A better value may lie outside it."
            found.add_finding("warning", heading, text, "oracle")
