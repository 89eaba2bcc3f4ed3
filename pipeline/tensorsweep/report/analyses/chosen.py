"""The values that solvers chose for themselves, at each grid point."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis, cell_frame
from tensorsweep.report.tables.table import SAVED_ROWS, Column, Table, axis_columns, text_column
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.status import SCORED
from tensorsweep.results.text import value_text
from tensorsweep.wording import counted

MAX_LISTED = 8
"""More distinct numbers than this are given as their range and median."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    counted_runs = whole.has_status(*SCORED) & whole.distinct()[..., None]
    frames = []
    for variable in [str(name) for name in whole.data if str(name).startswith("chosen_")]:
        parameter, values = variable.removeprefix("chosen_"), whole.data[variable].values
        made = counted_runs & (~np.isnan(values) if values.dtype.kind == "f" else values != "")
        texts = np.full(made.shape[:-1], "", object)
        for cell in map(tuple, np.argwhere(made.any(-1))[:SAVED_ROWS]):
            texts[cell] = _describe(values[cell][made[cell]].tolist())
        arrays = {"parameter": parameter, "chosen": texts, "runs": made.sum(-1)}
        frames.append(cell_frame(whole, whole.grid, arrays, texts != ""))
        for solver in range(len(whole.solvers)):
            _warn_of_edge(found, whole, solver, parameter, values[solver][made[solver]].tolist())
    if frames and len(data := pd.concat(frames, ignore_index=True)):
        keys = [*axis_columns(whole.axes), text_column("Parameter", "parameter")]
        columns = [*keys, text_column("Chosen", "chosen", "prose"), Column("Runs", "runs")]
        caption = (
            "What validation or the solver chose from training data, with the number of runs "
            "that chose each value."
        )
        table = Table("chosen", "Chosen parameters", caption, data, columns, 0, keys=len(keys))
        found.tables.append(table)


def _describe(values: list[Any]) -> str:
    tally, is_numeric = Counter(values), isinstance(values[0], float)
    show = "{:.4g}".format if is_numeric else str
    if is_numeric and len(tally) > MAX_LISTED:
        return f"{show(min(values))} to {show(max(values))}, median {show(np.median(values))}"
    return ", ".join(f"{show(value)} ({runs:,})" for value, runs in tally.most_common())


def _warn_of_edge(
    found: Analysis, experiment: ResultGrid, solver: int, parameter: str, values: list[Any]
) -> None:
    """If validation mostly ran into the end of a list of at least three numbers."""
    key, name = experiment.solvers.keys[solver], experiment.solvers.names[solver]
    match experiment.meta.solvers[key].parameters.get(parameter):
        case {"tune": [_, _, _, *_] as options} if all(type(x) in (int, float) for x in options):
            for end in (min(options), max(options)):
                if 2 * values.count(end) > len(values):
                    heading = f"{name} mostly chose {parameter} = {value_text(end)}"
                    text = f"In {values.count(end):,} of {counted(len(values), 'run')}."
                    heading, text = f"{heading}, the edge of its list", f"{text} Try a wider list."
                    found.add_finding("warning", heading, text, "chosen")
