"""Which solver wins where, and by how much."""

import math

import numpy as np

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.statistics.intervals import ENOUGH
from tensorsweep.report.statistics.paired import Leaders, Losses, head_to_head, leaders
from tensorsweep.report.statistics.summary import median_loss, summarise
from tensorsweep.report.tables.table import Column, Table, axis_columns, long_frame
from tensorsweep.report.text import counted, listed, percent, plain, score, slug, span
from tensorsweep.report.topics.topic import (
    Finding,
    Topic,
    comparison_columns,
    effect,
    interval_sentence,
    metric_name,
)

MOST_WINNERS = 4
MOST_COLUMNS = 16


def topic(whole: Experiment, shown: Experiment) -> Topic:
    if whole.meta.searched or not whole.ranked:
        return Topic()
    metric, names = whole.ranked[0], whole.solvers.names
    lead = leaders(whole, metric) if len(names) > 1 else None
    if lead is None or not lead.contested.any():
        return Topic(findings=_alone(whole, metric))
    losses = Losses.of(whole, metric)
    wins = np.bincount(lead.best[lead.won], minlength=len(names))
    order = [int(solver) for solver in np.argsort(-wins, kind="stable") if wins[solver]]
    findings = [_winner(whole, losses, lead, solver) for solver in order[:MOST_WINNERS]]
    if whole.replicates >= ENOUGH and whole.grid and not lead.clear.any():
        text = "At every grid point, the best median is within chance of another solver's."
        heading = f"No solver has a clear lead in {metric_name(whole, metric)}"
        findings.insert(0, Finding("result", heading, text, "winners"))
    if rest := order[MOST_WINNERS:]:
        others = listed(f"{names[solver]} at {wins[solver]:,}" for solver in rest)
        findings.append(Finding("result", "Others are best at a few grid points", f"{others}."))
    if (tied := lead.contested & ~lead.won).any():
        where = f" at {tied.sum():,} of {counted(whole.points, 'grid point')}" * bool(whole.grid)
        text = f"The best median {metric_name(whole, metric)} is shared. {_region(whole, tied)}"
        findings.append(Finding("result", f"Solvers tie{where}", text, "winners"))
    scored = ~np.isnan(median_loss(whole, metric)).reshape(len(names), -1).all(1)
    if not scored.all():
        absent = listed(np.array(names, object)[~scored])
        findings.append(Finding("note", f"No {metric} to compare for {absent}"))
    tables = [_winners_table(whole, metric, lead)] if len(names) <= MOST_COLUMNS else []
    return Topic(findings, tables=tables)


def _winner(experiment: Experiment, losses: Losses, lead: Leaders, solver: int) -> Finding:
    metric, names = experiment.ranked[0], experiment.solvers.names
    region = np.asarray(lead.won & (lead.best == solver))
    rival = int(np.bincount(lead.second[region]).argmax())
    duel = head_to_head(experiment, losses, solver, rival, region)
    points, clear = int(region.sum()), int(lead.clear[region].sum())
    name = metric_name(experiment, metric)
    share = "all" if points == experiment.points else f"{points:,} of"
    where = f" at {share} {experiment.points:,} grid points" * bool(experiment.grid)
    medians = summarise(experiment, metric)["median"].values[solver][region]
    size = f"Run for run, it is {effect(duel, f'the next best, {names[rival]}')}."
    if np.isinf(duel["paired_difference"]):
        size = f"The next best, {names[rival]}, fails in most of the same runs."
    wins, pairs = percent(float(duel["win_rate"])), counted(int(duel["pairs"]), "paired run")
    sentences = [
        _region(experiment, region),
        f"Its median is {span(medians)}. {size}",
        f"It wins {wins} of {pairs}." if duel["pairs"] > 1 else "",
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
    test = "The lead is clear" if replicates >= ENOUGH else "It leads in every replicate"
    return f"{test} at {'each' if clear == points else f'{clear:,}'} of these points."


def _region(experiment: Experiment, region: np.ndarray) -> str:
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


def _alone(experiment: Experiment, metric: str) -> list[Finding]:
    """With nothing to compare, the best and the worst cell."""
    loss, summary = median_loss(experiment, metric), summarise(experiment, metric)
    if np.isnan(loss).all():
        return []

    def cell(index: np.intp) -> str:
        at = np.unravel_index(index, loss.shape)
        median, low, high = (float(summary[name][at]) for name in ("median", "low", "high"))
        interval = "" if np.isnan(low) else f" [{score(low)}, {score(high)}]"
        place = experiment.describe(dict(zip(experiment.grid, map(int, at[1:]), strict=True)))
        return f"{score(median)}{interval}" + f" at {place}" * bool(place)

    known = np.flatnonzero(~np.isnan(loss))
    best, worst = known[loss.flat[known].argmin()], known[loss.flat[known].argmax()]
    solver = experiment.solvers.names[best // experiment.points]
    lead = f"{solver}: median {metric_name(experiment, metric)} {cell(best)}"
    text = f"That is the best grid point; the worst has {cell(worst)}. " * bool(best != worst)
    return [Finding("result", lead, text + interval_sentence(experiment), "summary")]


def _winners_table(experiment: Experiment, metric: str, lead: Leaders) -> Table:
    loss, medians = median_loss(experiment, metric), summarise(experiment, metric)["median"].values
    arrays, columns = {}, axis_columns(experiment.grid)
    for index, (key, name) in enumerate(
        zip(experiment.solvers.keys, experiment.solvers.names, strict=True)
    ):
        value, best = f"{slug(metric)} of {name}", f"_best {key}"
        arrays[value] = medians[index]
        arrays[best] = lead.contested & (loss[index] == np.fmin.reduce(loss))
        columns.append(Column(name, value, score, bold=best))
    size, *_, wins, _ = comparison_columns(has_ratio=False)
    if "paired_ratio" in lead.lead:
        size = comparison_columns(has_ratio=True)[1]
    return Table(
        "winners",
        f"{plain(experiment.metrics[metric].label) or metric} by solver",
        "Medians, with the best in bold. The last two columns compare the best with the second, "
        f"run for run. {interval_sentence(experiment)}",
        long_frame(experiment.grid, arrays | lead.lead),
        [*columns, size, wins],
    )
