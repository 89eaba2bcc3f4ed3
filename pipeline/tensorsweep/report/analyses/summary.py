"""Every metric in every cell."""

from typing import Any

import numpy as np

from tensorsweep.report.analyses.analysis import Analysis, cell_frame, interval_sentence
from tensorsweep.report.tables.table import Column, Table, axis_columns, estimate_column
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.summary import run_counts, success_rates, summarise
from tensorsweep.results.text import percent, plain, score


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched:
        return
    arrays: dict[Any, Any] = dict(run_counts(whole).variables)
    columns = [Column(name.replace("_", " ").capitalize(), name) for name in arrays]
    if "success" in whole.data:
        arrays |= success_rates(whole).drop_vars("runs").variables
        columns.append(estimate_column("Success", "rate", percent))
    trials = {metric.trials for metric in whole.metrics.values()}
    for name, metric in whole.metrics.items():
        summary = summarise(whole, name)
        present = {
            f"{name}_{part}": values
            for part, values in summary.variables.items()
            if not np.isnan(values).all()
        }
        arrays |= present
        if present and name not in trials:
            has_interval = f"{name}_low" in present and name in whole.ranked
            interval = (f"{name}_low", f"{name}_high") if has_interval else None
            columns.append(Column(plain(metric.label) or name, f"{name}_median", score, interval))
    caption = "Medians, counting a failed run as the worst. The CSV adds quartiles. "
    if whole.replicates == 1 and any(column.interval for column in columns):
        caption += "With one replicate, the only intervals are binomial ones on proportions."
    else:
        caption += interval_sentence(whole)
    data = cell_frame(whole, whole.grid, arrays)
    columns = [*axis_columns(whole.axes), *columns]
    found.tables.append(Table("summary", "All metrics", caption, data, columns, fold_above=24))
