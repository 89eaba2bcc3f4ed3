"""The best swept settings, and the values that solvers chose for themselves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis, cell_frame, metric_name
from tensorsweep.report.analyses.charts import curve
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.tables.table import Column, Table, axis_columns, text_column, text_columns
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.oracle import Oracle, best_settings
from tensorsweep.results.status import SCORED
from tensorsweep.results.text import counted, listed, percent, plain, score, value_text

ORACLE = "It is chosen by the reported metric itself, so it flatters the solver."


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if oracles := [(key, info.oracle) for key, info in whole.meta.solvers.items() if info.oracle]:
        text = "; ".join(f"{key}: {listed(parameters)}" for key, parameters in oracles)
        found.add_finding("note", "“Oracle” marks parameters set from the truth", f"{text}.")
    if whole.solver_axes and whole.ranked and not whole.meta.searched:
        oracle = best_settings(whole, whole.ranked[0])
        _warn_of_edges(found, whole, oracle)
        found.tables.append(_oracle_table(whole, oracle))
        if whole.meta.figures is None and shown.solver_axes and shown.ranked:
            found.figures.append(_oracle_chart(shown))
    _chosen(found, whole)


def _oracle_chart(experiment: ResultGrid) -> Chart:
    metric, swept, solvers = experiment.ranked[0], experiment.solver_axes, experiment.solvers
    info, summary = experiment.metrics[metric], best_settings(experiment, metric).summary
    names = [
        f"{key} (oracle)" if any(experiment.varies(index, dim) for dim in swept) else name
        for index, (key, name) in enumerate(experiment.solver_names.items())
    ]
    axes = {"solver": replace(solvers, names=names)}
    axes |= {dim: axis for dim, axis in experiment.grid.items() if dim not in swept}
    return curve(
        f"{metric}-oracle",
        f"Oracle {metric_name(experiment, metric)}",
        axes,
        next((dim for dim in experiment.axes_by_interest if dim not in swept), None),
        caption=f"Median and quartiles at the best {listed(swept)} for each point. {ORACLE}",
        columns=summary,
        y="median",
        y_label=info.label,
        log_y=info.log,
        band=("q25", "q75"),
    )


def _oracle_table(experiment: ResultGrid, oracle: Oracle) -> Table:
    dims = [dim for dim in experiment.grid if dim not in oracle.choice]
    arrays: dict[Any, Any] = dict(oracle.summary.variables)
    columns = axis_columns({dim: experiment.axes[dim] for dim in ("solver", *dims)})
    for dim, choice in oracle.choice.items():
        names = np.array([*experiment.grid[dim].names, "–"], object)[choice]
        edge = oracle.at_edge[dim]
        arrays |= {f"best_{dim}": names, f"{dim}_at_edge": edge}
        arrays[f"_{dim}"] = names + np.array(["", " (edge)"], object)[edge.astype(int)]
        columns.append(text_column(f"Best {dim}", f"_{dim}"))
    label = plain(experiment.metrics[experiment.ranked[0]].label)
    columns += [
        Column(f"{label} (oracle)", "median", score, ("low", "high")),
        Column("Runs", "runs"),
    ]
    has_choice = np.logical_or.reduce([choice >= 0 for choice in oracle.choice.values()])
    title = f"Best {listed(experiment.solver_axes)} (oracle)"
    data = cell_frame(experiment, dims, arrays, has_choice)
    caption = f"The setting with the best median. {ORACLE}"
    return Table("oracle", title, caption, data, columns, fold_above=12)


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


def _chosen(found: Analysis, experiment: ResultGrid) -> None:
    """How often each value was chosen, and whether validation ran into the end of its list."""
    rows = []
    counts = experiment.has_status(*SCORED) & experiment.distinct()[..., None]
    for variable in [str(name) for name in experiment.data if str(name).startswith("chosen_")]:
        parameter = variable.removeprefix("chosen_")
        for solver, (key, name) in enumerate(experiment.solver_names.items()):
            values = pd.Series(experiment.data[variable].values[solver][counts[solver]])
            tally = values[values != ""].value_counts()
            if tally.empty:
                continue
            total = int(tally.sum())
            rows.append((name, parameter, _describe_choices(values, tally), total))
            ends = _list_ends(experiment.meta.solvers[key].parameters.get(parameter))
            for end in (end for end in ends if 2 * tally.get(end, 0) > total):
                heading = (
                    f"{name} mostly chose {parameter} = {value_text(end)}, the edge of its list"
                )
                text = f"In {tally[end]:,} of {counted(total, 'run')}. Try a wider list."
                found.add_finding("warning", heading, text, "chosen")
    if rows:
        data = pd.DataFrame(rows, columns=["solver", "parameter", "chosen", "runs"])
        columns = [*text_columns("solver", "parameter", "chosen"), Column("Runs", "runs")]
        caption = "What validation or the solver chose from training data, over the whole grid."
        title = "Chosen parameters"
        found.tables.append(Table("chosen", title, caption, data, columns, fold_above=0))


def _describe_choices(values: pd.Series, tally: pd.Series) -> str:
    """The range of many numbers, or else the commonest values."""
    show = "{:.4g}".format if values.dtype.kind == "f" else str
    if values.dtype.kind == "f" and len(tally) > 8:
        return f"{show(values.min())} to {show(values.max())}, median {show(values.median())}"
    return ", ".join(f"{show(v)} ({percent(n / tally.sum())})" for v, n in tally.head(3).items())


def _list_ends(written: object) -> list[float]:
    """The least and greatest of a list of at least three numbers to tune over."""
    match written:
        case {"tune": [_, _, _, *_] as options} if all(type(x) in (int, float) for x in options):
            return [min(options), max(options)]
    return []
