"""Every solver against every other, on the same instances."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from tensorsweep.report.axis import Axis
from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.statistics.paired import Losses, compare, head_to_head
from tensorsweep.report.statistics.summary import standings
from tensorsweep.report.tables.table import Table, text_column
from tensorsweep.report.text import slug
from tensorsweep.report.topics.charts import paired_chart
from tensorsweep.report.topics.topic import (
    Topic,
    comparison_columns,
    interval_sentence,
    metric_name,
)

ALL_PAIRS_SOLVERS = 12
"""With more solvers, or more cells than below, only the leader is compared with the others."""
ALL_PAIRS_CELLS = 15_000
VERSUS = "compared with"
"""With a space, so that no parameter can have this name."""


def topic(whole: Experiment, shown: Experiment) -> Topic:
    if whole.meta.searched or not whole.ranked or len(whole.solvers) < 2:
        return Topic()
    table = _table(whole)
    if table is None:
        return Topic()
    wanted = whole.meta.figures is None and shown.ranked
    return Topic(figures=[_chart(shown)] if wanted else [], tables=[table])


def _chart(experiment: Experiment) -> Chart:
    metric, solvers = experiment.ranked[0], experiment.solvers
    order = standings(experiment)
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


def _table(experiment: Experiment) -> Table | None:
    metric, names = experiment.ranked[0], experiment.solvers.names
    losses, order = Losses.of(experiment, metric), standings(experiment)
    pairs = [(order[0], other) for other in order[1:]]
    if len(order) <= ALL_PAIRS_SOLVERS:
        pairs = list(combinations(order, 2))
    rows = []
    for first, second in pairs:
        duel = head_to_head(experiment, losses, first, second)
        if duel["pairs"]:
            numbers = {name: np.asarray(value).item() for name, value in duel.items()}
            rows.append({"solver": names[first], "versus": names[second]} | numbers)
    if not rows:
        return None
    labels = [text_column("Solver", "solver"), text_column("Versus", "versus")]
    return Table(
        "head-to-head",
        "Head to head",
        f"Paired medians of {metric_name(experiment, metric)} over the whole grid. A failed run "
        f"loses to any scored run, and a tie is half a win. {interval_sentence(experiment)}",
        pd.DataFrame(rows),
        [*labels, *comparison_columns(losses.log is not None)],
        folded=len(rows) > 10,
    )
