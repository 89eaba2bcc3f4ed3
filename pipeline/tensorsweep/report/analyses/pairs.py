"""Every solver against every other, on the same instances."""

from dataclasses import replace
from itertools import combinations

import pandas as pd

from tensorsweep.report.analyses.analysis import (
    Analysis,
    comparison_columns,
    interval_sentence,
    metric_name,
)
from tensorsweep.report.analyses.charts import paired_chart
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.tables.table import Table, text_columns
from tensorsweep.results.axis import Axis
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.paired import Losses, compare, head_to_head
from tensorsweep.results.statistics.summary import rank_solvers
from tensorsweep.results.text import slug

ALL_PAIRS_SOLVERS = 12
"""With more solvers, or more cells than below, only the leader is compared with the others."""
ALL_PAIRS_CELLS = 15_000
VERSUS = "compared with"
"""With a space, so that no parameter can have this name."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched or not whole.ranked:
        return
    metric, names = whole.ranked[0], whole.solvers.names
    losses, order = Losses.of(whole, metric), rank_solvers(whole)
    pairs = [(order[0], other) for other in order[1:]]
    if len(order) <= ALL_PAIRS_SOLVERS:
        pairs = list(combinations(order, 2))
    rows = []
    for first, second in pairs:
        if (paired := head_to_head(whole, losses, first, second))["pairs"]:
            rows.append({"solver": names[first], "versus": names[second]} | paired)
    if not rows:
        return
    caption = (
        f"Paired medians of {metric_name(whole, metric)} over the whole grid. A failed run "
        f"loses to any scored run, and a tie is half a win. {interval_sentence(whole)}"
    )
    data = pd.DataFrame(rows)
    columns = text_columns("solver", "versus") + comparison_columns(losses.log is not None)
    table = Table("head-to-head", "Head to head", caption, data, columns, fold_above=10)
    found.tables.append(table)
    if whole.meta.figures is None and shown.ranked:
        found.figures.append(_chart(shown))


def _chart(experiment: ResultGrid) -> Chart:
    metric, solvers = experiment.ranked[0], experiment.solvers
    order = rank_solvers(experiment)
    if len(solvers) ** 2 * experiment.points > ALL_PAIRS_CELLS:
        order = order[:1]
    losses = Losses.of(experiment, metric)
    columns = compare(losses[None], losses[order, None])
    names = [solvers.names[index] for index in order]
    axes = {VERSUS: Axis.of(VERSUS, names)} | experiment.axes
    title = f"Paired {metric_name(experiment, metric)}"
    chart = paired_chart(experiment, f"{slug(metric)}-paired", title, axes, columns)
    other = names[0] if len(names) == 1 else "the one selected"
    return replace(chart, caption=f"Each solver versus {other}. {chart.caption}")
