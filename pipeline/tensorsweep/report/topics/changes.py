"""What moved since each solver's previous version in the ledger."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.statistics.paired import Losses, compare, gap
from tensorsweep.report.tables.table import Column, Table, text_column
from tensorsweep.report.text import counted
from tensorsweep.report.topics.charts import paired_chart
from tensorsweep.report.topics.topic import (
    Finding,
    Tone,
    Topic,
    comparison_columns,
    effect,
    interval_sentence,
    metric_name,
)


def topic(whole: Experiment, shown: Experiment) -> Topic:
    found, rows, changed = Topic(), [], []
    metrics = [name for name in whole.ranked if f"previous_{name}" in whole.data]
    distinct = whole.distinct()
    for metric in metrics:
        now, before = Losses.of(whole, metric), Losses.of(whole, metric, "previous_")
        for solver, key in enumerate(whole.solvers.keys):
            runs = (solver, distinct[solver])
            gaps = gap(now.plain[runs], before.plain[runs])
            if np.isnan(gaps).all():
                continue
            change = compare(now[runs], before[runs], pooled=True)
            row: dict[str, Any] = {"solver": whole.solvers.names[solver], "metric": metric}
            row |= {name: np.asarray(value).item() for name, value in change.items()}
            signs = {"better": gaps < 0, "worse": gaps > 0, "same": gaps == 0}
            rows.append(row | {name: int(mask.sum()) for name, mask in signs.items()})
            if metric == metrics[0]:
                found.findings.append(_finding(whole, key, rows[-1]))
                changed += [key] * (rows[-1]["same"] < rows[-1]["pairs"])
    if not rows:
        return found
    data = pd.DataFrame(rows)
    difference, *ratio, _, _ = comparison_columns("paired_ratio" in data)
    labels = [text_column("Solver", "solver"), text_column("Metric", "metric")]
    counts = [Column(name.capitalize(), name) for name in ("better", "worse", "same")]
    caption = f"Now against before, run for run, over the whole grid. {interval_sentence(whole)}"
    title = "Change from the previous version"
    found.tables.append(
        Table("changes", title, caption, data, [*labels, difference, *ratio, *counts])
    )
    drawn = [index for index, key in enumerate(shown.solvers.keys) if key in changed]
    if (
        drawn
        and not whole.meta.searched
        and (part := shown.select({"solver": drawn})).ranked[:1] == metrics[:1]
    ):
        columns = compare(Losses.of(part, metrics[0]), Losses.of(part, metrics[0], "previous_"))
        found.figures.append(
            replace(paired_chart(part, "change", title, part.axes, columns), title=title)
        )
    return found


def _finding(experiment: Experiment, key: str, row: dict[str, Any]) -> Finding:
    name, reason = metric_name(experiment, row["metric"]), experiment.meta.solvers[key].changed
    cause = f"Cause: {reason}. " if reason else ""
    if row["same"] == row["pairs"]:
        text = f"{cause}Its {name} is identical in {counted(row['pairs'], 'run')}."
        return Finding(
            "note", f"{row['solver']} did not move from its previous version", text, "changes"
        )
    text = (
        f"{cause}Its {name} is {effect(row, 'the previous version')}. Of "
        f"{counted(row['pairs'], 'run')}, {row['better']:,} got better and {row['worse']:,} worse."
    )
    tone: Tone = "warning" if row["worse"] > row["better"] else "result"
    return Finding(tone, f"{row['solver']} moved from its previous version", text, "changes")
