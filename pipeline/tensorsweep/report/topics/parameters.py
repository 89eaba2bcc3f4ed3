"""The best swept settings, and the values that solvers chose for themselves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.statistics.oracle import Oracle, best_settings
from tensorsweep.report.tables.table import Column, Table, axis_columns, text_column
from tensorsweep.report.text import counted, listed, percent, plain, score, value_text
from tensorsweep.report.topics.charts import curve
from tensorsweep.report.topics.topic import Finding, Topic, cell_frame, metric_name
from tensorsweep.results.status import SCORED

ORACLE = "It is chosen by the reported metric itself, so it flatters the solver."


def topic(whole: Experiment, shown: Experiment) -> Topic:
    found = _chosen(whole)
    if told := [(key, info.oracle) for key, info in whole.meta.solvers.items() if info.oracle]:
        text = "; ".join(f"{key}: {listed(parameters)}" for key, parameters in told)
        found.findings.append(
            Finding("note", "“Oracle” marks parameters set from the truth", f"{text}.")
        )
    if whole.solver_axes and whole.ranked and not whole.meta.searched:
        oracle = best_settings(whole, whole.ranked[0])
        found.findings += _edges(whole, oracle)
        found.tables.insert(0, _oracle_table(whole, oracle))
        if whole.meta.figures is None and shown.solver_axes and shown.ranked:
            found.figures.append(_oracle_chart(shown))
    return found


def _data_axes(experiment: Experiment) -> list[str]:
    return [dim for dim in experiment.grid if dim not in experiment.solver_axes]


def _oracle_chart(experiment: Experiment) -> Chart:
    metric, swept, solvers = experiment.ranked[0], experiment.solver_axes, experiment.solvers
    info, summary = experiment.metrics[metric], best_settings(experiment, metric).summary
    names = [
        f"{key} (oracle)" if any(experiment.varies(index, dim) for dim in swept) else name
        for index, (key, name) in enumerate(zip(solvers.keys, solvers.names, strict=True))
    ]
    axes = {"solver": replace(solvers, names=names)}
    axes |= {dim: experiment.grid[dim] for dim in _data_axes(experiment)}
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


def _oracle_table(experiment: Experiment, oracle: Oracle) -> Table:
    dims = _data_axes(experiment)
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
    return Table(
        "oracle",
        title,
        f"The setting with the best median. {ORACLE}",
        data,
        columns,
        folded=len(data) > 12,
    )


def _edges(experiment: Experiment, oracle: Oracle) -> Iterator[Finding]:
    for dim, at_edge in oracle.at_edge.items():
        axis, choice, cases = experiment.grid[dim], oracle.choice[dim], []
        for solver in np.flatnonzero(at_edge.reshape(len(at_edge), -1).any(1)):
            ends = np.unique(choice[solver][at_edge[solver]])
            points = int((choice[solver] >= 0).sum())
            often = f", at {at_edge[solver].sum():,} of {points:,} points" * (points > 1)
            values = " or ".join(axis.names[end] for end in ends)
            cases.append(f"{experiment.solvers.names[solver]} ({values}{often})")
        if cases:
            lead = f"The best {axis.title} is at the edge of the grid"
            text = f"For {listed(cases)}. A better value may lie outside it."
            yield Finding("warning", lead, text, "oracle")


def _chosen(experiment: Experiment) -> Topic:
    """How often each value was chosen, and whether validation ran into the end of its list."""
    found, rows = Topic(), []
    counts = experiment.has_status(*SCORED) & experiment.distinct()[..., None]
    for variable in [str(name) for name in experiment.data if str(name).startswith("chosen_")]:
        parameter = variable.removeprefix("chosen_")
        for solver, key in enumerate(experiment.solvers.keys):
            values = pd.Series(experiment.data[variable].values[solver][counts[solver]])
            tally = values[values != ""].value_counts()
            if tally.empty:
                continue
            name, total = experiment.solvers.names[solver], int(tally.sum())
            rows.append(
                {
                    "solver": name,
                    "parameter": parameter,
                    "chosen": _gist(values, tally),
                    "runs": total,
                }
            )
            ends = _list_ends(experiment.meta.solvers[key].parameters.get(parameter))
            for end in (end for end in ends if 2 * tally.get(end, 0) > total):
                lead = f"{name} mostly chose {parameter} = {value_text(end)}, the edge of its list"
                text = f"In {tally[end]:,} of {counted(total, 'run')}. Try a wider list."
                found.findings.append(Finding("warning", lead, text, "chosen"))
    if rows:
        columns = [
            text_column(name.capitalize(), name) for name in ("solver", "parameter", "chosen")
        ]
        caption = "What validation or the solver chose from training data, over the whole grid."
        found.tables.append(
            Table(
                "chosen",
                "Chosen parameters",
                caption,
                pd.DataFrame(rows),
                [*columns, Column("Runs", "runs")],
                folded=True,
            )
        )
    return found


def _gist(values: pd.Series, tally: pd.Series) -> str:
    """The range of many numbers, or else the commonest values."""
    show = "{:.4g}".format if values.dtype.kind == "f" else str
    if values.dtype.kind == "f" and len(tally) > 8:
        return f"{show(values.min())} to {show(values.max())}, median {show(values.median())}"
    return ", ".join(f"{show(v)} ({percent(n / tally.sum())})" for v, n in tally.head(3).items())


def _list_ends(written: object) -> list[float]:
    """The least and greatest of a list of at least three numbers to tune over."""
    options = written.get("tune") if isinstance(written, dict) else None
    if (
        isinstance(options, list)
        and len(options) > 2
        and all(type(x) in (int, float) for x in options)
    ):
        return [min(options), max(options)]
    return []
