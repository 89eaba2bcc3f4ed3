"""Every solver against every other, on the same instances."""

from dataclasses import replace

import numpy as np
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
from tensorsweep.results.statistics.paired import Losses, compare
from tensorsweep.results.statistics.standings import standings
from tensorsweep.results.statistics.summary import rank_solvers
from tensorsweep.results.text import slug

ALL_PAIRS_CELLS = 15_000
"""With more, the figure compares only the leader with the others."""
VERSUS = "compared with"
"""With a space, so that no parameter can have this name."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched or not (metric := whole.headline):
        return
    table, names, rows = standings(whole, metric), whole.solvers.names, []
    for first, second in table.pairs:
        if (paired := table.overall(first, second))["pairs"]:
            clear = (
                "untested" if np.isnan(paired["p_value"]) else "yes" if paired["clear"] else "no"
            )
            rows.append({"solver": names[first], "versus": names[second], **paired, "clear": clear})
    if not rows:
        return
    data = pd.DataFrame(rows)
    *effects, wins, pairs = comparison_columns(table.losses.log is not None)
    caption = f"Paired {metric_name(whole, metric)}" + " over the whole grid" * bool(whole.grid)
    if whole.metrics[metric].better and data["win_rate"].notna().any():
        effects.append(wins)
        caption += ". A failed run loses to any scored run, and a tie is half a win"
    else:
        data = data.drop(columns=[name for name in data if str(name).startswith("win_rate")])
    caption += f". {interval_sentence(whole, data['paired_difference_low'])}"
    caption += f" “Clear” allows for all {table.tests:,} comparisons." * (table.tests > 1)
    columns = [*text_columns("solver", "versus"), *effects, *text_columns("clear"), pairs]
    found.tables.append(Table("head-to-head", "Head to head", caption, data, columns, 10, keys=2))
    if whole.meta.figures is None and shown.headline == metric:
        found.figures.append(_chart(shown))


def _chart(experiment: ResultGrid) -> Chart:
    metric, solvers = experiment.headline, experiment.solvers
    order = rank_solvers(experiment)
    if len(solvers) ** 2 * experiment.points > ALL_PAIRS_CELLS:
        order = order[:1]
    losses = Losses.of(experiment, metric)
    versus, own = np.meshgrid(order, np.arange(len(solvers)), indexing="ij")
    columns = compare(losses[own], losses[versus])
    names = [solvers.names[index] for index in order]
    axes = {VERSUS: Axis.of(VERSUS, names)} | experiment.axes
    title = f"Paired {metric_name(experiment, metric)}"
    chart = paired_chart(experiment, f"{slug(metric)}-paired", title, axes, columns)
    other = names[0] if len(names) == 1 else "the one selected"
    held = f"{VERSUS} {other}" * (len(names) == 1)
    return replace(chart, caption=f"Each solver versus {other}. {chart.caption}", held=held)
