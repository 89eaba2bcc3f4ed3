"""What moved since each solver's previous version in the ledger."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.report.analyses.analysis import (
    Analysis,
    comparison_columns,
    effect,
    interval_sentence,
    metric_name,
)
from tensorsweep.report.analyses.charts import paired_chart
from tensorsweep.report.tables.table import Column, Table, text_columns
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.paired import Losses, compare, gap
from tensorsweep.wording import counted


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    rows, changed = [], []
    metrics = [k for k in whole.ranked if f"previous_{k}" in whole.data and whole.metrics[k].better]
    distinct = whole.distinct()
    for metric in metrics:
        now, before = Losses.of(whole, metric), Losses.of(whole, metric, "previous_")
        for solver, key in enumerate(whole.solvers.keys):
            runs = (solver, distinct[solver])
            gaps = gap(now.plain.values[runs], before.plain.values[runs])
            if np.isnan(gaps).all():
                continue
            change = compare(now[runs], before[runs], pooled=True)
            row: dict[str, Any] = {"solver": whole.solvers.names[solver], "metric": metric}
            signs = {"better": gaps < 0, "worse": gaps > 0, "same": gaps == 0}
            counts = {name: int(mask.sum()) for name, mask in signs.items()}
            rows.append(row | change | counts | {"pairs": sum(counts.values())})
            if metric == metrics[0]:
                _add_finding(found, whole, key, rows[-1])
                changed += [key] * (rows[-1]["same"] < rows[-1]["pairs"])
    if not rows:
        return
    data = pd.DataFrame(rows)
    difference, *ratio, _, _ = comparison_columns("paired_ratio" in data)
    tallies = [Column(name.capitalize(), name) for name in ("better", "worse", "same")]
    columns = [*text_columns("solver", "metric"), difference, *ratio, *tallies]
    caption = "Now against before, run for run, over the whole grid. "
    caption += interval_sentence(whole, data["paired_difference_low"])
    title = "Change from the previous version"
    found.tables.append(Table("changes", title, caption, data, columns, keys=2))
    drawn = [index for index, key in enumerate(shown.solvers.keys) if key in changed]
    part = shown.select({"solver": drawn})
    if not whole.meta.searched and part.ranked[:1] == metrics[:1]:
        changes = compare(Losses.of(part, metrics[0]), Losses.of(part, metrics[0], "previous_"))
        chart = paired_chart(part, "change", title, part.axes, changes)
        found.figures.append(replace(chart, title=title))


def _add_finding(found: Analysis, experiment: ResultGrid, key: str, row: dict[str, Any]) -> None:
    name, reason = metric_name(experiment, row["metric"]), experiment.meta.solvers[key].changed
    cause = f"Cause: {reason}. " if reason else ""
    runs = counted(row["pairs"], "average" if experiment.averaged else "run")
    if row["same"] == row["pairs"]:
        heading = f"{row['solver']} did not move from its previous version"
        found.add_finding("note", heading, f"{cause}Its {name} is identical in {runs}.", "changes")
        return
    heading = f"{row['solver']} moved from its previous version"
    size = f"Its {name} is {effect(row, 'the previous version')}. "
    text = cause + size * bool(np.isfinite(row["paired_difference"]))
    text += f"Of {runs}, {row['better']:,} got better and {row['worse']:,} worse."
    is_worse = row["worse"] > row["better"]
    found.add_finding("warning" if is_worse else "result", heading, text, "changes")
