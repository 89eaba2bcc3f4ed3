"""Which solver wins where, and by how much."""

import math

import numpy as np

from tensorsweep.report.analyses.analysis import (
    Analysis,
    Finding,
    comparison_columns,
    effect,
    interval_sentence,
    metric_name,
)
from tensorsweep.report.tables.table import Column, Table, axis_columns, long_frame
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.intervals import MIN_REPLICATES
from tensorsweep.results.statistics.paired import Leaders, Losses, head_to_head, leaders
from tensorsweep.results.statistics.summary import MAX_SOLVERS, median_loss, summarise
from tensorsweep.results.text import counted, listed, percent, plain, score, slug, span

MAX_WINNERS = 4
"""Those with a finding of their own. The rest share one."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched or not whole.ranked:
        return
    metric, names = whole.ranked[0], whole.solvers.names
    lead = leaders(whole, metric) if len(names) > 1 else None
    if lead is None or not lead.contested.any():
        _single_solver(found, whole, metric)
        return
    losses = Losses.of(whole, metric)
    wins = np.bincount(lead.best[lead.won], minlength=len(names))
    order = [int(solver) for solver in np.argsort(-wins, kind="stable") if wins[solver]]
    if whole.replicates >= MIN_REPLICATES and whole.grid and not lead.clear.any():
        text = "At every grid point, the best median is within chance of another solver's."
        heading = f"No solver has a clear lead in {metric_name(whole, metric)}"
        found.add_finding("result", heading, text, "winners")
    found.findings += [_winner(whole, losses, lead, solver) for solver in order[:MAX_WINNERS]]
    if rest := order[MAX_WINNERS:]:
        others = listed(f"{names[solver]} at {wins[solver]:,}" for solver in rest)
        found.add_finding("result", "Others are best at a few grid points", f"{others}.")
    if (tied := lead.contested & ~lead.won).any():
        where = f" at {tied.sum():,} of {counted(whole.points, 'grid point')}" * bool(whole.grid)
        text = f"The best median {metric_name(whole, metric)} is shared. {_region(whole, tied)}"
        found.add_finding("result", f"Solvers tie{where}", text, "winners")
    scored = ~np.isnan(median_loss(whole, metric)).reshape(len(names), -1).all(1)
    if not scored.all():
        absent = listed(np.array(names, object)[~scored])
        found.add_finding("note", f"No {metric} to compare for {absent}")
    if len(names) <= MAX_SOLVERS:
        found.tables.append(_winners_table(whole, metric, lead))


def _winner(experiment: ResultGrid, losses: Losses, lead: Leaders, solver: int) -> Finding:
    metric, names = experiment.ranked[0], experiment.solvers.names
    region = np.asarray(lead.won & (lead.best == solver))
    rival = int(np.bincount(lead.second[region]).argmax())
    paired = head_to_head(experiment, losses, solver, rival, region)
    points, clear = int(region.sum()), int(lead.clear[region].sum())
    name = metric_name(experiment, metric)
    share = "all" if points == experiment.points else f"{points:,} of"
    where = f" at {share} {experiment.points:,} grid points" * bool(experiment.grid)
    medians = summarise(experiment, metric)["median"].values[solver][region]
    size = f"Run for run, it is {effect(paired, f'the next best, {names[rival]}')}."
    if np.isinf(paired["paired_difference"]):
        size = f"The next best, {names[rival]}, fails in most of the same runs."
    elif not paired["pairs"]:
        size = f"No replicate has a value for both it and the next best, {names[rival]}."
    wins, pairs = percent(paired["win_rate"]), counted(paired["pairs"], "paired run")
    sentences = [
        _region(experiment, region),
        f"Its median is {span(medians)}. {size}",
        f"It wins {wins} of {pairs}." if paired["pairs"] > 1 else "",
        _certainty(experiment.replicates, points, clear),
    ]
    text = " ".join(filter(None, sentences))
    return Finding("result", f"{names[solver]} has the best {name}{where}", text, "winners")


def _certainty(replicates: int, points: int, clear: int) -> str:
    """At how many of its points a solver's paired intervals beat every other solver."""
    if replicates == 1 or clear == points == 1:
        return ""
    if not clear:
        return "The lead may be chance." if points == 1 else "At no single point is the lead clear."
    test = "The lead is clear" if replicates >= MIN_REPLICATES else "It leads in every replicate"
    return f"{test} at {'each' if clear == points else f'{clear:,}'} of these points."


def _region(experiment: ResultGrid, region: np.ndarray) -> str:
    """The smallest box of the grid that holds a region, in words."""
    places = [np.unique(index) for index in np.nonzero(region)] if experiment.grid else []
    limits = [
        axis.describe(kept)
        for axis, kept in zip(experiment.grid.values(), places, strict=True)
        if len(kept) < len(axis)
    ]
    if not limits:
        return ""
    is_exact = math.prod(map(len, places)) == region.sum()
    return f"{'Where' if is_exact else 'All lie within'}: {'; '.join(limits)}."


def _single_solver(found: Analysis, experiment: ResultGrid, metric: str) -> None:
    """With nothing to compare, the best and the worst cell."""
    loss, summary = median_loss(experiment, metric), summarise(experiment, metric)
    if np.isnan(loss).all():
        return

    def cell(index: np.intp) -> str:
        at = np.unravel_index(index, loss.shape)
        median, low, high = (float(summary[name][at]) for name in ("median", "low", "high"))
        interval = "" if np.isnan(low) else f" [{score(low)}, {score(high)}]"
        place = experiment.describe(list(map(int, at[1:])))
        return f"{score(median)}{interval}" + f" at {place}" * bool(place)

    known = np.flatnonzero(~np.isnan(loss))
    best, worst = known[loss.flat[known].argmin()], known[loss.flat[known].argmax()]
    solver = experiment.solvers.names[best // experiment.points]
    heading = f"{solver}: median {metric_name(experiment, metric)} {cell(best)}"
    text = f"That is the best grid point; the worst has {cell(worst)}. " * bool(best != worst)
    found.add_finding("result", heading, text + interval_sentence(experiment), "summary")


def _winners_table(experiment: ResultGrid, metric: str, lead: Leaders) -> Table:
    loss, medians = median_loss(experiment, metric), summarise(experiment, metric)["median"].values
    arrays, columns = {}, axis_columns(experiment.grid)
    for index, (key, name) in enumerate(experiment.solver_names.items()):
        value, best = f"{slug(metric)} of {name}", f"_best {key}"
        arrays[value] = medians[index]
        arrays[best] = lead.contested & (loss[index] == np.fmin.reduce(loss))
        columns.append(Column(name, value, score, bold=best))
    *_, size, wins, _ = comparison_columns(has_ratio="paired_ratio" in lead.margin)
    return Table(
        "winners",
        f"{plain(experiment.metrics[metric].label) or metric} by solver",
        "Medians, with the best in bold. The last two columns compare the best with the second, "
        f"run for run. {interval_sentence(experiment)}",
        long_frame(experiment.grid, arrays | lead.margin),
        [*columns, size, wins],
    )
