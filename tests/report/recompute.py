"""The report's statistics written again in the plainest way, with scipy, one cell at a time."""

from functools import cached_property
from itertools import combinations, product

import numpy as np
from scipy import stats

from tensorsweep.results.text import number

FAILED = ["error", "timeout"]


class Recomputed:
    """From a dataset whose one metric is `error`. Points are tuples of labels."""

    def __init__(self, results, ratio=0.0):
        self.data, self.ratio, meta = results.data, ratio, results.meta
        self.solvers = self.data["solver"].values.tolist()
        self.unit = next(iter(meta.average_over), None)
        self.statistic = meta.statistic or ("mean" if self.unit else "median")
        self.sign = -1 if meta.metrics["error"].better == "higher" else 1
        self.log = meta.metrics["error"].log
        self.axes = {k: self.data[k].values.tolist() for k in meta.axes if k != self.unit}
        self.points = list(product(*self.axes.values()))
        self.values = {}
        failed = np.isin(self.data["status"].values.astype(object), FAILED)
        values = self.data["error"].where(~failed, self.sign * np.inf)
        values = values.mean("replicate") if self.unit else values
        for solver, point in product(self.solvers, self.points):
            self.values[solver, point] = values.sel(solver=solver, **self.at(point)).values
        self.units = len(self.values[solver, point])

    def at(self, point):
        return dict(zip(self.axes, point, strict=True))

    def centre(self, solver, point):
        return getattr(np, self.statistic)(self.values[solver, point])

    def gaps(self, first, second, points, log=False):
        """One for each unit: first minus second."""
        ours, theirs = (np.array([self.values[k, p] for p in points]) for k in (first, second))
        with np.errstate(all="ignore"):
            gaps = np.where(ours == theirs, 0, np.log(ours / theirs) if log else ours - theirs)
        return (np.mean if self.uses_mean else np.median)(gaps, axis=0)

    @property
    def uses_mean(self):
        return self.statistic == "mean" or self.ratio > 0

    def effect(self, gaps):
        """The centre and the ends of its interval."""
        if not self.uses_mean:
            return np.median(gaps), *stats.quantile_test(gaps).confidence_interval()
        half = stats.t.ppf(0.975, len(gaps) - 1) * self._error(gaps)
        return gaps.mean(), gaps.mean() - half, gaps.mean() + half

    def _error(self, gaps):
        return gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + self.ratio)

    def _student(self, gaps):
        return 2 * stats.t.sf(abs(gaps.mean()) / self._error(gaps), len(gaps) - 1)

    def p_value(self, first, second, points):
        gaps = self.gaps(first, second, points)
        if len(gaps) < (2 if self.uses_mean else 6):
            return None
        if not gaps.any():
            return 1.0
        if self.uses_mean:
            return self._student(gaps)
        side = np.sign(np.median(gaps))
        by_sign = 2 * stats.binom.sf((side * np.sign(gaps) > 0).sum() - 1, len(gaps), 0.5)
        scaled = self.gaps(first, second, points, self.log)
        agrees = np.isfinite(scaled).all() and np.sign(scaled.mean()) == side
        by_size = self._student(scaled) if agrees else 1
        return min(2 * min(by_sign, by_size), 0.05) if by_sign <= 0.05 else min(by_sign, 1)

    @cached_property
    def family(self):
        regions = [(point,) for point in self.points] + [tuple(self.points)] * (
            len(self.points) > 1
        )
        tests = product(combinations(self.solvers, 2), regions)
        found = [(self.p_value(*pair, points), pair, points) for pair, points in tests]
        return [test for test in found if test[0] is not None]

    @cached_property
    def clear(self):
        """(winner, loser, points), by Holm's steps, with a weight of 1 for each point."""
        wins, weight = set(), sum(len(points) for *_, points in self.family)
        for p, pair, points in sorted(self.family, key=lambda test: test[0] / len(test[2])):
            if p > 0.05 * len(points) / weight:
                break
            weight -= len(points)
            if any(
                number(self.centre(pair[0], k)) != number(self.centre(pair[1], k)) for k in points
            ):
                first_wins = self.sign * self.effect(self.gaps(*pair, points))[0] < 0
                wins.add((*(pair if first_wins else pair[::-1]), points))
        return wins

    def beats(self, first, second, point):
        if np.isinf(self.centre(first, point)):
            return False
        return (first, second, (point,)) in self.clear or np.isinf(self.values[second, point]).all()

    def behind(self, solver, point):
        return any(self.beats(other, solver, point) for other in self.solvers)

    def alone(self, solver):
        """The points where it beats every other solver."""
        others = [other for other in self.solvers if other != solver]
        return [p for p in self.points if all(self.beats(solver, other, p) for other in others)]

    def best(self, point):
        """The solvers whose centres show as the best."""
        centres = {solver: self.centre(solver, point) for solver in self.solvers}
        top = number(self.sign * min(self.sign * centre for centre in centres.values()))
        return {solver for solver, centre in centres.items() if number(centre) == top}

    def span(self, values):
        scored = [value for value in values if np.isfinite(value)]
        ends = [number(min(scored)), number(max(scored))] if scored else ["failed"]
        return " to ".join(dict.fromkeys(ends))
