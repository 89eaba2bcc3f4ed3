"""Who leads where, in the few sentences that the evidence supports."""

from collections.abc import Iterable

import numpy as np

from tensorsweep.report.analyses.analysis import (
    Analysis,
    Finding,
    effect,
    evidence,
    interval_sentence,
    metric_name,
    why_no_interval,
)
from tensorsweep.report.analyses.regions import how_many, spelled_out, which
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.standings import Standings, standings
from tensorsweep.results.statistics.summary import rank_solvers, summarise
from tensorsweep.results.text import plain, score, span
from tensorsweep.wording import counted, listed

MAX_WINNERS = 3
"""Those that are named with their region. The table has the rest."""
MAX_NAMED = 9


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched or not (metric := whole.headline):
        return
    table = standings(whole, metric)
    if not (whole.metrics[metric].better and table.contested.any()):
        _extremes(found, whole, metric)
        return
    wording = Wording(table)
    results = wording.tested() if table.tests else [wording.untested()]
    results[0].append(_chance(whole, metric))
    for heading, *sentences in results:
        found.add_finding("result", heading, " ".join(filter(None, sentences)), "winners")
    found.findings += wording.notes()


def _chance(experiment: ResultGrid, metric: str) -> str:
    info = experiment.metrics[metric]
    if info.better != "higher" or not experiment.has_values(baseline := info.baseline or ""):
        return ""
    levels = summarise(experiment, baseline)["centre"].values
    return f"{plain(experiment.metrics[baseline].label)} is {span(levels.flat)}."


class Wording:
    """Each method gives a heading and its sentences, or a part of one."""

    def __init__(self, table: Standings) -> None:
        self.table, self.experiment = table, table.experiment
        self.name = metric_name(self.experiment, table.metric)
        is_single = self.experiment.replicates == 1
        self.statistic = "value" if is_single else self.experiment.statistic(table.metric)
        # An average over a solver's own settings, good and bad, says little of the solver.
        self.pools = self.experiment.points > 1 and not self.experiment.solver_axes
        self.values = summarise(self.experiment, table.metric)["centre"].values
        present = ~np.isnan(self.values).reshape(len(self.values), -1).all(1)
        self.order = [int(s) for s in rank_solvers(self.experiment, table.metric) if present[s]]

    def tested(self) -> list[list[str]]:
        table = self.table
        winners = [s for s in self.order if table.alone[s].any()]
        winners.sort(key=lambda solver: -table.alone[solver].sum())
        first = self.order[0]
        is_overall = self.pools and table.beats_overall[first, self.order[1:]].all()
        if (
            is_overall
            and not table.behind[first].any()
            and table.alone[first].sum() < table.best.size
        ):
            return [self._overall(first)]
        results = [self._winner(solver) for solver in winners[:MAX_WINNERS]]
        if rest := winners[MAX_WINNERS:]:
            region = np.asarray(table.alone[rest].any(0))
            results[-1].append(
                f"Other solvers are clearly best{how_many(self.experiment, region)}."
            )
        if (undecided := table.contested & ~table.alone.any(0)).any():
            results.append(self._group(undecided, has_winner=bool(winners)))
        return results

    def _winner(self, solver: int) -> list[str]:
        region = self.table.alone[solver]
        heading = f"{self._names([solver])} has clearly the best {self.name}"
        return [
            heading + how_many(self.experiment, region),
            which(self.experiment, region),
            f"Its {self.statistic} is {self._against([solver], region)}.",
            self._paired(solver) if region.all() else "",
        ]

    def _overall(self, solver: int) -> list[str]:
        region, everywhere = self.table.alone[solver], self.table.contested
        points = how_many(self.experiment, region) if region.any() else " at no single grid point"
        return [
            f"{self._names([solver])} has clearly the best {self.name} over the grid as a whole",
            f"Its {self.statistic} is {self._against([solver], everywhere)}.",
            self._paired(solver),
            f"Point by point, its lead over all the others is clear{points}.",
            which(self.experiment, region),
        ]

    def _paired(self, solver: int) -> str:
        """Over the whole grid, since an effect taken only where a solver won would flatter it."""
        rival = next(other for other in self.order if other != solver)
        paired = self.table.overall(solver, rival) if (solver, rival) in self.table.pairs else {}
        if not np.isfinite(paired.get("paired_difference", np.nan)):
            return ""
        return f"Run for run, it is {effect(paired, f'the next best, {self._names([rival])}')}."

    def _group(self, region: np.ndarray, has_winner: bool) -> list[str]:
        """Where no solver is ahead of all the others."""
        table, where = self.table, how_many(self.experiment, region)
        present = [s for s in self.order if not np.isnan(self.values[s][region]).all()]
        leaders = [s for s in present if table.ahead[s][region].all()]
        others = [s for s in present if s not in leaders]
        place = which(self.experiment, region)
        if len(leaders) > 1 and others and table.behind[others][:, region].all():
            return [
                f"{self._names(leaders)} lead in {self.name}{where}",
                place,
                f"No difference among them is clear. Their {self.statistic}s are "
                f"{self._each(leaders, region)}.",
                f"Clearly behind: {self._each(others, region)}.",
            ]
        values = f"The {self.statistic}s are {self._each(present, region)}." * (not has_winner)
        behind = {s: int(table.behind[s][region].sum()) for s in present}
        losers = sorted((s for s in present if behind[s]), key=lambda s: -behind[s])
        cases = (
            self._names([s]) + f" at {counted(behind[s], 'grid point')}" * bool(region.sum() > 1)
            for s in losers
        )
        trailing = f"Clearly behind another solver: {listed(cases, MAX_NAMED)}." * bool(losers)
        is_whole = self.pools and not has_winner
        if is_whole and (front := self._front_group(present)):
            heading = f"{self._names(front)} lead in {self.name} over the grid as a whole"
            return [heading, "Each is clearly better than each of the rest.", values, trailing]
        heading = f"No solver has a clear lead in {self.name}{where * (not region.all())}"
        beaten = [s for s in present if table.beats_overall[:, s].any()]
        overall = f"Clearly behind over the grid as a whole: {self._names(beaten)}."
        return [
            heading,
            place,
            values,
            trailing,
            overall * bool(is_whole and {*beaten} - {*losers}),
        ]

    def _front_group(self, solvers: list[int]) -> list[int]:
        """The fewest of the best, at least two, that all beat all the rest over the grid."""
        beats = self.table.beats_overall
        sizes = (k for k in range(2, len(solvers)) if beats[np.ix_(solvers[:k], solvers[k:])].all())
        return solvers[: next(sizes, 0)]

    def untested(self) -> list[str]:
        """With no test, only what was seen."""
        table, best = self.table, f"best {self.statistic} {self.name}"
        if self.experiment.replicates == 1:
            best = f"best {self.name}"
        caveat = f"No difference can be tested: {why_no_interval(self.experiment)}."
        flat = table.leading.reshape(len(table.leading), -1)
        groups, counts = np.unique(flat[:, flat.any(0)], axis=1, return_counts=True)
        parts = []
        for group in groups.T[np.argsort(-counts, kind="stable")[:MAX_WINNERS]]:
            region = (flat == group[:, None]).all(0).reshape(table.best.shape)
            solvers = [s for s in self.order if group[s]]
            verb = "has" if len(solvers) == 1 else "share"
            parts.append((f"{self._names(solvers)} {verb}", solvers, region))
        if len(counts) == 1:
            ((subject, solvers, region),) = parts
            return [
                f"{subject} the {best}{how_many(self.experiment, region)}",
                which(self.experiment, region),
                f"It is {self._against(solvers, region)}.",
                caveat,
            ]
        sentences = [f"The {best} changes hands over the grid"]
        for subject, _, region in parts:
            named = spelled_out(self.experiment, region)
            sentences.append(
                f"{subject} it{f' at {named}' if named else how_many(self.experiment, region)}."
            )
        if rest := int(counts.sum() - np.sort(counts)[-MAX_WINNERS:].sum()):
            sentences.append(f"The table has the other {counted(rest, 'grid point')}.")
        return [*sentences, caveat]

    def notes(self) -> list[Finding]:
        experiment, table, notes = self.experiment, self.table, []
        if failed := [s for s in self.order if (table.centres[s] == np.inf).any()]:
            cases = (
                self._names([s]) + how_many(experiment, table.centres[s] == np.inf) for s in failed
            )
            heading = f"Failed runs leave no {self.statistic} {self.name}"
            notes.append(Finding("warning", heading, f"For {listed(cases, MAX_NAMED)}.", "winners"))
        if absent := sorted(set(range(len(self.values))) - set(self.order)):
            notes.append(Finding("note", f"No {self.name} to compare for {self._names(absent)}"))
        if table.tests:
            text = f"The evidence is {evidence(experiment)}."
            allowance = f", allowing for all {table.tests:,} comparisons" * (table.tests > 1)
            heading = f"“Clear” means significant at 5%{allowance}"
            notes.append(Finding("note", heading, text, "head-to-head"))
        return notes

    def _names(self, solvers: Iterable[int]) -> str:
        return listed((self.experiment.solvers.names[s] for s in solvers), MAX_NAMED)

    def _span(self, values: np.ndarray) -> str:
        scored = values[np.isfinite(values)]
        return span(scored) if scored.size else "failed"

    def _each(self, solvers: list[int], region: np.ndarray) -> str:
        parts = (f"{self._span(self.values[s][region])} for {self._names([s])}" for s in solvers)
        return listed(parts, MAX_NAMED)

    def _against(self, solvers: list[int], region: np.ndarray) -> str:
        own = self._span(self.values[solvers][:, region])
        others = [s for s in self.order if s not in solvers]
        losses = self.table.centres[others][:, region]
        if not (losses < np.inf).any():
            return own
        if len(others) == 1 or region.sum() == 1:
            scored = [s for s, row in zip(others, losses, strict=True) if (row < np.inf).any()]
            return f"{own}, against {self._each(scored, region)}"
        best = self.table.losses.sign * np.fmin.reduce(losses)
        return f"{own}, against {self._span(best)} for the best of the others"


def _extremes(found: Analysis, experiment: ResultGrid, metric: str) -> None:
    """With nothing to rank, each solver's lowest and highest cell."""
    summary = summarise(experiment, metric)
    statistic = f"{experiment.statistic(metric)} " * (experiment.replicates > 1)

    def cell(solver: int, index: np.intp) -> str:
        at = list(map(int, np.unravel_index(index, summary["centre"].shape[1:])))
        centre, low, high = (float(summary[k][solver, *at]) for k in ("centre", "low", "high"))
        interval = "" if np.isnan(low) else f" [{score(low)}, {score(high)}]"
        return f"{score(centre)}{interval}" + f" at {experiment.describe(at)}" * bool(at)

    texts = {}
    for solver, name in enumerate(experiment.solvers.names):
        values = summary["centre"].values[solver].ravel()
        if len(known := np.flatnonzero(~np.isnan(values))):
            ends = dict.fromkeys(known[[values[known].argmin(), values[known].argmax()]])
            cells = [cell(solver, index) for index in ends]
            texts[name] = f"runs from {' to '.join(cells)}" if len(cells) > 1 else f"is {cells[0]}"
    what = f"{statistic}{metric_name(experiment, metric)}"
    sentences = [f"The {what} of {name} {text}" for name, text in texts.items()][:MAX_NAMED]
    if sentences:
        rest = [f"{text}." for text in sentences[1:]] + [
            interval_sentence(experiment, summary["low"])
        ]
        found.add_finding("result", sentences[0], " ".join(rest), "summary")
