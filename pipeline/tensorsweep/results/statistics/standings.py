"""Which differences between solvers are clear, given all that were looked at.

One metric's comparisons form a family: each pair of solvers, at each grid point and over the whole
grid. Holm's procedure keeps the chance that any of them is wrongly called clear at 5%. A
comparison over the whole grid weighs as much as those at all its points together.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.intervals import ALPHA, holm_level
from tensorsweep.results.statistics.paired import Columns, Losses, compare, head_to_head
from tensorsweep.results.statistics.summary import centre_loss, rank_solvers
from tensorsweep.results.text import shown_alike

MAX_PAIRS, MAX_PAIRED_RUNS = 120, 5_000_000
"""Beyond either, solvers meet only the best, at Bonferroni's level for all pairs."""


@dataclass(frozen=True, eq=False)
class Standings:
    """Masks have the dimensions `solver` and the grid's."""

    experiment: ResultGrid
    metric: str

    @cached_property
    def losses(self) -> Losses:
        return Losses.of(self.experiment, self.metric)

    @cached_property
    def centres(self) -> np.ndarray:
        return centre_loss(self.experiment, self.metric)

    @cached_property
    def best(self) -> np.ndarray:
        """The solver with the best mean or median at each grid point."""
        return np.asarray(self.centres.argsort(0, kind="stable")[0])

    @cached_property
    def contested(self) -> np.ndarray:
        """The grid points where two solvers have runs, and not all of them failed."""
        tried = (~np.isnan(self.centres)).sum(0)
        return np.asarray((tried > 1) & (self.centres < np.inf).any(0))

    @cached_property
    def _all_pairs(self) -> bool:
        solvers = len(self.centres)
        runs = self.losses.plain.values.size * (solvers - 1) / 2
        return solvers * (solvers - 1) / 2 <= MAX_PAIRS and runs <= MAX_PAIRED_RUNS

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs that are compared over the whole grid, the better solver first."""
        order = rank_solvers(self.experiment, self.metric).tolist()
        if self._all_pairs:
            return list(combinations(order, 2))
        return [(order[0], other) for other in order[1:]]

    @cached_property
    def _at_points(self) -> list[tuple[np.ndarray, Any, Columns]]:
        """Comparisons as (first solver, second solver, columns), the first by grid point."""
        if self._all_pairs:
            return [
                (np.full(self.best.shape, i), j, compare(self.losses[i], self.losses[j]))
                for i, j in np.array(self.pairs, int).reshape(-1, 2)
            ]
        best = self.losses[self.best, *np.indices(self.best.shape)]
        return [(self.best, j, compare(best, self.losses[j])) for j in np.arange(len(self.centres))]

    @cached_property
    def _overall(self) -> dict[tuple[int, int], Columns]:
        return {pair: head_to_head(self.experiment, self.losses, *pair) for pair in self.pairs}

    @cached_property
    def _family(self) -> np.ndarray:
        """The p-value and weight of each distinct comparison, in two rows."""
        found = [np.zeros((2, 0))]
        for pair, (*_, columns) in zip(self.pairs, self._at_points, strict=True):
            p_values = np.asarray(columns["p_value"])[self.experiment.distinct_pair(*pair)]
            found.append(np.array([p_values, np.ones_like(p_values)]))
            if len(p_values) > 1:
                found.append(np.array([[self._overall[pair]["p_value"]], [len(p_values)]]))
        family = np.concatenate(found, axis=1)
        return family[:, ~np.isnan(family[0])]

    @cached_property
    def tests(self) -> int:
        """The size of the family; 0 if the evidence allows no test."""
        if self._all_pairs:
            return self._family.shape[1]
        if all(np.isnan(columns["p_value"]).all() for *_, columns in self._at_points):
            return 0
        solvers, points = len(self.centres), self.experiment.points
        return solvers * (solvers - 1) // 2 * (points + (points > 1))

    @cached_property
    def level(self) -> float:
        """For a p-value over its weight."""
        if self._all_pairs:
            return holm_level(*self._family)
        solvers, points = len(self.centres), self.experiment.points
        return ALPHA / (solvers * (solvers - 1) / 2 * points * (1 + (points > 1)))

    def _judged(self, columns: Columns, weight: int = 1) -> Columns:
        """A comparison of this family, with whether it is `clear`."""
        low, high = columns["paired_difference_low"], columns["paired_difference_high"]
        holds_zero = np.logical_and(low <= 0, high >= 0)
        return columns | {"clear": (columns["p_value"] / weight <= self.level) & ~holds_zero}

    def between(self, first: int, second: int) -> Columns:
        return self._judged(compare(self.losses[first], self.losses[second]))

    def overall(self, first: int, second: int) -> Columns:
        """For one of `pairs`."""
        return self._judged(
            self._overall[first, second], int(self.experiment.distinct_pair(first, second).sum())
        )

    def _first_wins(self, columns: Columns) -> np.ndarray:
        """1 where the first solver is clearly better, −1 where the second is, and otherwise 0."""
        direction = -self.losses.sign * np.sign(columns["paired_difference"])
        return np.where(columns["clear"], direction, 0)

    @cached_property
    def _outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """How many solvers each one clearly beats, and whether any beats it.

        A difference beyond the digits that a table shows makes no lead. A solver whose runs all
        failed needs no test.
        """
        beats, beaten = np.zeros(self.centres.shape, int), np.zeros(self.centres.shape, bool)
        points, scored = tuple(np.indices(self.best.shape)), self.centres < np.inf
        hopeless = (self.centres == np.inf) & ~(self.losses.plain.values < np.inf).any(-1)
        for first, second, columns in self._at_points:
            ours: Any = (first, *points)
            wins = self._first_wins(self._judged(columns))
            wins = wins * ~shown_alike(self.centres[ours], self.centres[second])
            won = scored[ours] & ~np.isnan(self.centres[second]) & ((wins > 0) | hopeless[second])
            lost = scored[second] & ~np.isnan(self.centres[ours]) & ((wins < 0) | hopeless[ours])
            beats[ours] += won
            beats[second] += lost
            beaten[ours] |= lost
            beaten[second] |= won
        return beats, beaten

    @cached_property
    def behind(self) -> np.ndarray:
        """Where a solver is clearly worse than another; with no test, where it shows as worse."""
        if self.tests:
            return self._outcomes[1]
        return ~np.isnan(self.centres) & ~shown_alike(self.centres, np.fmin.reduce(self.centres))

    @cached_property
    def leading(self) -> np.ndarray:
        return (self.centres < np.inf) & ~self.behind & self.contested

    @cached_property
    def ahead(self) -> np.ndarray:
        """Where a solver leads and beats all that do not, and is not merely unbeaten."""
        if not self.tests:
            return self.leading
        return self.leading & (
            self._outcomes[0] == (~np.isnan(self.centres) & ~self.leading).sum(0)
        )

    @cached_property
    def alone(self) -> np.ndarray:
        """Where a solver is ahead of every other that has runs."""
        return self.ahead & (self.leading.sum(0) == 1)

    @cached_property
    def beats_overall(self) -> np.ndarray:
        """(solver, solver): whether the first is clearly better over the grid as a whole."""
        beats = np.zeros((len(self.centres),) * 2, bool)
        for first, second in self.pairs:
            differ = ~shown_alike(self.centres[first], self.centres[second])
            wins = self._first_wins(self.overall(first, second)) * differ.any()
            beats[first, second], beats[second, first] = wins > 0, wins < 0
        return beats


def standings(experiment: ResultGrid, metric: str) -> Standings:
    return experiment.cache.setdefault(("standings", metric), Standings(experiment, metric))
