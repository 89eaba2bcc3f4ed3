"""Read the findings of random experiments, and recompute every number and quantifier in them.

Each sentence must match one of `Reader`'s patterns, so a new kind of sentence needs its check.
"""

import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from tests.report.fabricate import fabricate, sampled
from tests.report.recompute import FAILED, Recomputed

from tensorsweep.report.analyse import analyse_experiment
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Metric, Origin, Precision, Reference, Success
from tensorsweep.results.text import number

AXES = {"n": [10, 20, 40, 80], "noise": [0.1, 0.5], "image": list("uvwxyz")}
WHERE = r"((?: at (?:both|all \d+|\d+ of \d+) grid points)?)"
SPAN = r"(?:failed|\S+(?: to \S+)?)"
PATTERNS = {}


def reads(pattern):
    return lambda method: PATTERNS.setdefault(pattern, method)


def items(text):
    return re.split(r", | and ", text)


def random_results(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    grid = {k: AXES[k] for k in pick([], ["n"], ["n", "noise"], ["n", "noise"], ["noise", "image"])}
    solvers, replicates = "abcde"[: pick(1, 2, 2, 3, 3, 4, 5)], pick(1, 3, 8, 20, 20, 30)
    shape = (len(solvers), *map(len, grid.values()), replicates)
    levels = [size if rng.random() < 0.5 else 1 for size in shape[1:-1]]
    effects = rng.integers(0, 3, (len(solvers), *levels, 1)) * pick(0, 0.15, 1, 1)
    if "n" in grid and len(solvers) > 3 and rng.random() < 0.3:  # Each takes a turn at the ends.
        turns = np.subtract.outer(range(len(solvers)), range(4)) % len(solvers)
        effects = turns.reshape(*turns.shape, *[1] * len(grid))
    values = np.exp(effects + 0.2 * rng.normal(size=shape))
    if len(solvers) > 2 and rng.random() < 0.3:
        values[1] = values[0]
    options = {"statistic": pick(None, None, "mean"), "average_over": ["image"] * ("image" in grid)}
    better = pick("lower", "lower", "higher", "higher", None)
    options["metrics"] = {"error": Metric(label="error", better=better, log=better == "lower")}
    ratio = pick(0, 0, 0.25) * ("image" not in grid)
    variables = sampled("splits", ratio, shape, grid) if ratio else {}
    status = np.where(rng.random(shape) < pick(0, 0.05), "not_converged", "ok").astype(object)
    if better and not (ratio or options["statistic"] or "image" in grid) and len(solvers) > 1:
        status[-1][rng.random(shape[1:]) < pick(0, 0, 0.25, 0.7)] = pick(*FAILED)
        status[-1, ..., 0] = "ok"
    variables |= {"message": rng.choice(["Too slow", "Rank 3 is too high"], shape)}
    variables |= {"cpu_seconds": pick(0.7, 0.7, 0.1)}
    if rng.random() < 0.3:
        options["success"] = Success(metric="error", below=2, axis="n" if "n" in grid else None)
        variables["success"] = ((values < 2) & ~np.isin(status, FAILED)).astype(float)
        variables |= thresholds(rng, solvers, grid) if "n" in grid else {}
    if rng.random() < 0.3 and better and not np.isin(status, FAILED).any() and "image" not in grid:
        variables |= {
            "previous_error": values * rng.lognormal(0.1, 0.1, shape),
            "previous_status": "ok",
        }
    if options["statistic"] and replicates > 1 and "image" not in grid and rng.random() < 0.5:
        options["precision"] = Precision(metric="error", within=pick(0.2, 5))
    if not grid and better and rng.random() < 0.5:
        options["references"] = [
            Reference(source="Paper", solver="a", metric="error", value=value, tolerance=0)
            for value in (1e-3, float(np.median(values[0])), 1e3)
        ]
    if "n" in grid and better and rng.random() < 0.3:
        options["solver_axes"] = ["n"]
    if better == "higher" and rng.random() < 0.3:
        error = Metric(label="error", better=better, baseline="chance")
        options["metrics"] = {"error": error, "chance": Metric(label="Chance", better=None)}
        variables["chance"] = 0.25
    if rng.random() < 0.2:
        solvers = {k: {"parameters": {"alpha": {"tune": [1, 2, 3]}}} for k in solvers}
        variables["chosen_alpha"] = rng.choice([1.0, 2, 3, 3], shape)
    if better and not np.isin(status, FAILED).any() and "image" not in grid:
        solvers = solvers if isinstance(solvers, dict) else {k: {} for k in solvers}
        add_study(np.random.default_rng([seed, 1]), values, solvers, grid, variables, options)
    results = fabricate(values, solvers, grid, status=status, variables=variables, **options)
    return results, ratio


def add_study(rng, values, solvers, grid, variables, options):
    """At random: a baseline of covariates, shuffles, a known truth, variants, a failing metric."""
    if len(solvers) > 1 and rng.random() < 0.4:
        solvers["b"]["use"] = "tensorsweep:CovariatesRegressor"
    if rng.random() < 0.3:
        null = rng.lognormal(1, 0.5, (*values.shape[:-1], 39))
        sign = 1 if options["metrics"]["error"].better == "lower" else -1
        extreme = (sign * null <= sign * values.mean(-1, keepdims=True)).sum(-1)
        variables["shuffled error"] = (("solver", *grid, "shuffle"), null)
        variables["p_value_error"] = (("solver", *grid), (1 + extreme) / 40)
    if rng.random() < 0.2:
        options["truths"] = {"error": "theta"}
        options["metrics"]["error_error"] = Metric(label="Its error", better=None)
        variables |= {"error_error": values - 2, "error_covered": 1.0 * (values < 2)}
        variables |= {"error_width": values}
    if rng.random() < 0.2:
        options["origins"] = {"a": Origin(citation="A paper", departure="It starts at zero.")}
    if rng.random() < 0.2:
        options["metric_failures"] = {"own": {"Too large": int(rng.integers(1, 9)), "NaN": 4}}


def thresholds(rng, solvers, grid):
    dims = ("solver", *(dim for dim in grid if dim != "n"))
    middle = rng.uniform(20, 40, (len(solvers), *(len(grid[dim]) for dim in dims[1:])))
    middle[1:][rng.random(middle[1:].shape) < 0.3] = np.nan
    found = {"threshold_status": (dims, np.where(np.isnan(middle), "never met", "found"))}
    for (rate, factor), (end, width) in product(
        ((50, 1), (90, 1.5)), (("", 1), ("_low", 0.8), ("_high", 1.2))
    ):
        found[f"threshold_{rate}{end}"] = (dims, middle * factor * width)
    return found


class Reader:
    """Keeps what a finding has said so far: whom it is about, and at which points."""

    def __init__(self, results, ratio):
        self.results, self.truth = results, Recomputed(results, ratio)
        self.statuses = results.data["status"].values.astype(object)
        self.subject, self.points, self.won, self.denied = [], [], set(), False
        self.named, self.reasons = [], None

    def read(self, finding):
        self.reasons = None
        text = finding.text.replace(" (our variant)", "")
        heading = finding.heading.replace(" (our variant)", "")
        for sentence in [heading, *re.split(r"(?<=\.) (?=[A-Z“]|[a-e][ ,])", text)]:
            sentence = sentence.removesuffix(".")
            matches = [(m, f) for p, f in PATTERNS.items() if (m := re.fullmatch(p, sentence))]
            assert matches or not sentence, f"nothing checks: {sentence}"
            for match, check in matches[:1]:
                check(self, *match.groups())
                yield match.re.pattern

    def counts(self, where, points):
        total = len(self.truth.points)
        share = f"{len(points)} of {total}" if len(points) < total else f"all {total}"
        assert points
        assert where == f" at {share} grid points".replace("all 2 ", "both ") * (total > 1)
        self.points = points

    def values(self, text):
        """Checks "1 to 2 for a and 3 for b", and gives the solvers."""
        named = dict(item.split(" for ")[::-1] for item in items(text))
        for solver, span in named.items():
            assert span == self.truth.span(self.truth.centre(solver, p) for p in self.points)
        return set(named)

    def others(self):
        return set(self.truth.solvers) - set(self.subject)

    def undecided(self):
        alone = {point for solver in self.truth.solvers for point in self.truth.alone(solver)}
        assert len(self.won) == min(3, sum(bool(self.truth.alone(k)) for k in self.truth.solvers))
        return [point for point in self.truth.points if point not in alone]

    def size(self, gaps, value, side, low, high):
        expected = np.array(self.truth.effect(gaps) if len(gaps) > 1 else [gaps[0], np.nan, np.nan])
        expected = {"times": np.exp(expected), "above": expected, "below": -expected[[0, 2, 1]]}[
            side
        ]
        assert [value, low or "–", high or "–"] == list(map(number, expected))

    @reads(rf"(\w) has clearly the best error{WHERE}")
    def winner(self, solver, where):
        assert not self.denied
        self.subject, self.won = [solver], self.won | {solver}
        self.counts(where, self.truth.alone(solver))

    @reads(rf"Other solvers are clearly best{WHERE}")
    def other_winners(self, where):
        self.counts(
            where, [p for k in set(self.truth.solvers) - self.won for p in self.truth.alone(k)]
        )

    @reads(r"(\w) has clearly the best error over the grid as a whole")
    def overall(self, solver):
        self.subject, self.points = [solver], self.truth.points
        assert all((solver, k, tuple(self.points)) in self.truth.clear for k in self.others())

    @reads(
        "Point by point, its lead over all the others is clear"
        rf"(?:{WHERE}| at no single grid point)"
    )
    def pointwise(self, where):
        if where or self.truth.alone(*self.subject):
            self.counts(where, self.truth.alone(*self.subject))

    @reads(r"That is at (.+)")
    def region(self, text):
        named = []
        for box in text.split("; and at "):
            axes = dict(self.truth.axes)
            for part in box.split(" with "):
                axis, _, rest = part.partition(" ")
                if ends := re.fullmatch(r"from (\S+) to (\S+)", rest):
                    axes[axis] = [v for v in axes[axis] if float(ends[1]) <= v <= float(ends[2])]
                else:
                    axes[axis] = list(map(float, items(rest.removeprefix("= "))))
            named += product(*axes.values())
        assert sorted(named) == sorted(self.points)

    @reads(rf"(?:Its (median|mean)|It) is ({SPAN})(?:, against (.+))?")
    def own_values(self, statistic, own, against):
        truth = self.truth
        assert statistic in (None, truth.statistic)
        assert own == truth.span(truth.centre(k, p) for k in self.subject for p in self.points)
        scored = {k for k in self.others() for p in self.points if np.isfinite(truth.centre(k, p))}
        if against and against.endswith(" for the best of the others"):
            choose = min if truth.sign > 0 else max
            best = (choose(truth.centre(k, p) for k in self.others()) for p in self.points)
            assert against.startswith(f"{truth.span(best)} for")
        else:
            assert (self.values(against) if against else set()) == scored

    @reads(
        r"Run for run, it is (\S+) (\w+) that of the next best, (\w)"
        r" \(95% interval (\S+) to (\S+)\)"
    )
    def paired(self, value, side, rival, low, high):
        truth = self.truth
        gaps = truth.gaps(*self.subject, rival, truth.points, log=side == "times")
        self.size(gaps, value, side, low, high)
        losses = np.array(
            [[truth.sign * truth.centre(k, p) for p in truth.points] for k in truth.solvers]
        )
        ranks = dict(
            zip(truth.solvers, losses.argsort(0, kind="stable").argsort(0).mean(1), strict=True)
        )
        assert ranks[rival] == pytest.approx(min(ranks[k] for k in self.others()))

    @reads(rf"(\w(?:, \w)* and \w) lead in error{WHERE}")
    def group(self, names, where):
        self.subject = items(names)
        self.counts(where, self.undecided())
        assert all(
            self.truth.beats(*case) for case in product(self.subject, self.others(), self.points)
        )

    @reads(r"(\w(?:, \w)* and \w) lead in error over the grid as a whole")
    def front_group(self, names):
        self.subject, self.points = items(names), self.truth.points

    @reads(r"Each is clearly better than each of the rest")
    def front_group_wins(self):
        assert set(product(self.subject, self.others(), [tuple(self.points)])) <= self.truth.clear

    @reads(r"No difference among them is clear")
    def level(self):
        assert not any(self.truth.behind(k, p) for k in self.subject for p in self.points)

    @reads(r"(Their|The) (median|mean|value)s are (.+)")
    def each(self, whose, statistic, text):
        assert statistic == self.truth.statistic
        assert self.values(text) == set(self.subject if whose == "Their" else self.truth.solvers)

    @reads(r"Clearly behind: (.+)")
    def rest(self, text):
        assert self.values(text) == self.others()

    @reads(rf"No solver has a clear lead in error{WHERE}")
    def no_lead(self, where):
        self.points, self.denied = self.undecided(), True
        if where or self.points != self.truth.points:
            self.counts(where, self.points)

    @reads(r"Clearly behind another solver: (.+)")
    def behind(self, text):
        said = {item[0]: int((re.findall(r"\d+", item) or [1])[0]) for item in items(text)}
        found = Counter(
            k for k in self.truth.solvers for p in self.points if self.truth.behind(k, p)
        )
        assert said == found

    @reads(r"Clearly behind over the grid as a whole: (.+)")
    def behind_overall(self, text):
        assert set(items(text)) == {
            loser for _, loser, points in self.truth.clear if len(points) > 1
        }

    @reads(
        rf"(\w(?:(?:, \w)* and \w)?) (?:has|share) (?:it|the best (?:median |mean )?error){WHERE}"
    )
    def untested(self, names, where):
        self.subject = items(names)
        self.counts(
            where, [p for p in self.truth.points if self.truth.best(p) == set(self.subject)]
        )

    @reads(r"(\w(?:(?:, \w)* and \w)?) (?:has|share) it at ((?:n|noise) .+)")
    def untested_region(self, names, region):
        self.points = [p for p in self.truth.points if self.truth.best(p) == set(items(names))]
        self.named += self.points
        self.region(region)

    @reads(r"The table has the other (\d+) grid points?")
    def unnamed(self, count):
        assert int(count) == len(self.truth.points) - len(self.named)

    @reads(r"The best (?:median |mean )?error changes hands over the grid")
    def changes_hands(self):
        assert len({frozenset(self.truth.best(point)) for point in self.truth.points}) > 1

    @reads(r"(?:No difference can be tested|There are no intervals): (.+)")
    def no_test(self, reason):
        assert not self.truth.family
        few = f"{self.truth.units} replicates are too few, and a median needs 6"
        assert reason == ("there is only one replicate" if self.truth.units == 1 else few)

    @reads(r"“Clear” means significant at 5%(?:, allowing for all (\d+) comparisons)?")
    def family(self, size):
        assert int(size or 1) == len(self.truth.family)

    @reads(r"(?:The evidence is|Brackets are 95% intervals, from) (.+)")
    def evidence(self, text):
        truth = self.truth
        expected = f"the {truth.units} images" if truth.unit else f"{truth.units} replicates"
        assert ("one dataset" if truth.ratio else expected) in text

    @reads(r"Failed runs leave no median error")
    def failed_heading(self):
        assert self.truth.statistic == "median"

    @reads(rf"For (\w){WHERE}")
    def failed(self, solver, where):
        self.counts(where, [p for p in self.truth.points if np.isinf(self.truth.centre(solver, p))])

    @reads(r"The (?:median |mean )?error of (\w) (?:is|runs from) (?!.* that of )(.+)")
    def extremes(self, solver, text):
        truth = self.truth
        ordered = sorted(truth.points, key=lambda point: truth.centre(solver, point))
        for cell, point in zip(
            text.split(" to "), dict.fromkeys([ordered[0], ordered[-1]]), strict=True
        ):
            values, centre = truth.values[solver, point], truth.centre(solver, point)
            ends = truth.effect(values)[1:] if len(values) > 1 else [np.nan]
            if truth.ratio and truth.statistic == "median" and len(values) > 1:
                growth = (np.pi / 2 / len(values) + truth.ratio) / (1 / len(values) + truth.ratio)
                ends = centre + np.array([-1, 1]) * np.ptp(ends) / 2 * growth**0.5
            ends = np.maximum(ends, 0 if truth.log else -np.inf)
            interval = f" [{', '.join(map(number, ends))}]" * (not np.isnan(ends[0]))
            place = ", ".join(f"{axis} = {value}" for axis, value in truth.at(point).items())
            assert cell == number(centre) + interval + f" at {place}" * bool(place)

    @reads(r"(?:All )?(\d[\d,]*) runs? finished without a failure")
    def healthy(self, runs):
        assert runs == f"{(self.statuses == 'ok').sum():,}" == f"{self.statuses.size:,}"

    @reads(r"(\d+) of (\d[\d,]*) runs? (did not converge|raised an error|timed out)")
    def troubled(self, runs, total, words):
        status = {"d": "not_converged", "r": "error", "t": "timeout"}[words[0]]
        self.runs = self.statuses == status
        assert (int(runs), total) == (self.runs.sum(), f"{self.statuses.size:,}")

    @reads(r"(\d[\d,]*) runs? gave warnings")
    def warned(self, runs):
        self.runs = (self.statuses == "ok") & (self.results.details["message"].values != "")
        assert runs == f"{self.runs.sum():,}"

    @reads(r"Most often: (.+)")
    def commonest(self, message):
        messages = self.results.details["message"].values
        counts = self.reasons or Counter(messages[self.runs].tolist())
        assert counts[message] == max(counts.values())

    @reads(r"In (\w \(.+)")
    def by_solver(self, text):
        counts = zip(self.truth.solvers, self.runs.reshape(len(self.runs), -1).sum(1), strict=True)
        assert items(text) == [f"{solver} ({count:,})" for solver, count in counts if count]

    @reads(r"(?:Reason|The reason in (\d+) of them): (.+)")
    def reason(self, runs, message):
        counts = Counter(self.results.details["message"].values[self.runs].tolist())
        assert counts[message] == int(runs or self.runs.sum()) == max(counts.values())

    @reads(r"The fits took (\S+) (s|min) by the clock, for (\S+) (s|min) of CPU time")
    def waiting(self, *words):
        for name, value, unit in zip(
            ("seconds", "cpu_seconds"), words[::2], words[1::2], strict=True
        ):
            seconds = float(self.results.data[name].sum())
            assert value == (f"{seconds / 60:.1f}" if unit == "min" else f"{seconds:.0f}")

    @reads(r"It is met by (.+)")
    def success(self, text):
        outcomes = self.results.data["success"].values.reshape(len(self.truth.solvers), -1)
        for item, solver, own in zip(items(text), self.truth.solvers, outcomes, strict=True):
            assert item.startswith(f"{solver} in {own.sum():,.0f} of {len(own):,} run")

    @reads(r"(?:At noise = (\S+), it|It) is (\S+ \[.+?)(?:; there is none for (.+))?")
    def threshold(self, noise, found, missing):
        data = self.results.data.sel({"noise": float(noise)} if noise else {})
        assert bool(noise) == ("noise" in self.truth.axes)
        said = re.findall(r"(\S+) \[(\S+), (\S+)\] for (\w)", found)
        for *numbers, solver in said:
            ends = (data[f"threshold_50{end}"].sel(solver=solver) for end in ("", "_low", "_high"))
            assert numbers == [number(float(end), 3) for end in ends]
        absent = set(self.truth.solvers) - {solver for *_, solver in said}
        assert set(items(missing) if missing else ()) == {f"{k} (never met)" for k in absent}
        assert data["threshold_50"].sel(solver=sorted(absent)).isnull().all()

    @reads(r"Brackets are (95% intervals|ranges for this dataset alone, .+)")
    def threshold_brackets(self, kind):
        assert kind.startswith("95%") == (not self.truth.ratio)

    @reads(r"The log-log slope is (.+)")
    def slopes(self, text):
        for value, solver in re.findall(r"(\S+)(?: \(.+?\))? for (\w)", text):
            points = np.log(self.results.data["threshold_50"].sel(solver=solver).values)
            assert value == number(np.polyfit(np.log(AXES["noise"]), points, 1)[0])

    @reads(r"(\w) moved from its previous version")
    def moved(self, solver):
        sides = self.results.data["error"], self.results.details["previous_error"]
        self.now, self.before = (
            a.sel(solver=solver).values.reshape(-1, self.truth.units) for a in sides
        )

    @reads(
        r"Its error is (\S+) (\w+) that of the previous version"
        r"(?: \(95% interval (\S+) to (\S+)\))?"
    )
    def change(self, value, side, low, high):
        gaps = np.log(self.now / self.before) if side == "times" else self.now - self.before
        self.size(
            (np.mean if self.truth.uses_mean else np.median)(gaps, axis=0), value, side, low, high
        )

    @reads(r"Of (\d+) runs?, (\d+) got better and (\d+) worse")
    def tally(self, *counts):
        gaps = self.truth.sign * (self.now - self.before)
        assert list(map(int, counts)) == [gaps.size, (gaps < 0).sum(), (gaps > 0).sum()]

    @reads(rf"(Every interval gives|The intervals do not give) the error to within ±(\S+?){WHERE}")
    def precision(self, verb, within, where):
        truth = self.truth

        def half(solver, point):
            _, low, high = truth.effect(truth.values[solver, point])
            return (high - (max(low, 0) if truth.log else low)) / 2

        wide = [p for p in truth.points if any(half(k, p) > float(within) for k in truth.solvers)]
        if wide or verb != "Every interval gives":
            self.counts(where, wide)

    @reads(r"Chance is (\S+)")
    def chance(self, level):
        assert level == number(float(self.results.data["chance"].mean()))

    @reads(r"For (\w \(.+)")
    def edges(self, text):
        truth, expected = self.truth, []
        rests = sorted({point[1:] for point in truth.points})
        for solver in truth.solvers:
            rows = [[truth.sign * truth.centre(solver, (n, *r)) for n in AXES["n"]] for r in rests]
            rows = [row for row in rows if np.isfinite(row).any()]
            ends = [
                AXES["n"][end]
                for row, (end, inner) in product(rows, ((0, 1), (3, 2)))
                if np.argmin(row) == end and row[end] < row[inner]
            ]
            often = f", at {len(ends)} of {len(rows)} points" * (len(rows) > 1)
            expected += [f"{solver} ({' or '.join(map(str, sorted(set(ends))))}{often})"] * bool(
                ends
            )
        assert re.findall(r"\w \(.+?\)", text) == expected

    @reads(r"(\w) mostly chose alpha = ([13]), the edge of its list")
    def chose(self, solver, value):
        own = self.results.data.sel(solver=solver)
        chosen = own["chosen_alpha"].values[own["error"].notnull().values]
        self.choices = [(chosen == int(value)).sum(), len(chosen)]
        assert self.choices[0] > self.choices[1] / 2

    @reads(r"In (\d+) of (\d+) runs?")
    def choices_counted(self, *counts):
        assert list(map(int, counts)) == self.choices

    @reads(r"That took (\d+) replicates")
    def replicates(self, count):
        assert int(count) == self.truth.units

    @reads(r"Of 3 published figures: (.+)")
    def references(self, text):
        assert sorted(items(text)) == ["1 better", "1 reproduced", "1 worse"]

    @reads(r"Worse: a \((\S+) against (\S+)\)")
    def worse(self, ours, published):
        assert ours == number(np.median(self.truth.values["a", ()]))
        assert self.truth.sign * (float(ours) - float(published)) > 0

    @reads(r"We have no interval for (\d) of those called better or worse")
    def unsure(self, count):
        assert count == "2"
        assert self.truth.units < (2 if self.truth.ratio else 6)

    @reads(r"The tensors add to the covariates with (.+)|No solver clearly adds anything to .+")
    def adding(self, names):
        truth = self.truth
        expected = [k for k in truth.solvers if any(truth.beats(k, "b", p) for p in truth.points)]
        assert (items(names) if names else []) == expected

    @reads(
        r"(At best, the|The) error of (\w) is (?:(\S+) (\w+)|level with) that of the covariates"
        r" alone(?: \(95% interval (\S+) to (\S+)\))?"
    )
    def added(self, opening, solver, value, side, low, high):
        truth = self.truth
        cells = list(product(sorted(set(truth.solvers) - {"b"}), truth.points))
        centre = np.mean if truth.uses_mean else np.median
        gaps = min(
            (truth.gaps(k, "b", [p]) for k, p in cells), key=lambda g: truth.sign * centre(g)
        )
        assert (opening == "The") == (len(cells) == 1)
        assert any(np.array_equal(gaps, truth.gaps(solver, "b", [p])) for p in truth.points)
        self.size(gaps, value, side, low, high) if value else np.testing.assert_equal(gaps, 0)

    @reads(r"Against shuffled responses, p ≤ 0.05 in (\d+) of (\d+) tests?")
    def shuffled(self, below, tests):
        uses = {key: info.use for key, info in self.results.meta.solvers.items()}
        p = self.results.data["p_value_error"]
        self.tests = [(v, k) for k in uses if uses[k] == k for v in p.sel(solver=k).values.flat]
        assert int(tests) == len(self.tests)
        assert int(below) == sum(value <= 0.05 for value, _ in self.tests)

    @reads(r"By error, in (\d+) permutations: (.+?)(?: and (\d+) more)?")
    def p_values(self, shuffles, text, more):
        said = [item.split(" p = ") for item in items(text)]
        assert int(shuffles) == self.results.data.sizes["shuffle"]
        assert len(said) + int(more or 0) == len(self.tests)
        assert [p for _, p in said] == [number(p) for p, _ in sorted(self.tests)[: len(said)]]
        assert {tuple(item) for item in said} <= {(k, number(p)) for p, k in self.tests}

    @reads(r"Each stands alone; for the best of them, multiply it by (\d+)")
    def multiplied(self, tests):
        assert int(tests) == len(self.tests)

    @reads(r"It has bias (.+), RMSE (.+), coverage (.+)")
    def estimator(self, *spans):
        errors, covered = (self.results.data[f"error_{k}"].values for k in ("error", "covered"))
        measures = errors.mean(-1), np.sqrt(np.mean(errors**2, -1)), covered.mean(-1)
        assert list(spans) == [self.truth.span(values.flat) for values in measures]

    @reads(r"The metric own failed in (\d+) runs")
    def metric_failed(self, runs):
        self.reasons = Counter(self.results.meta.metric_failures["own"])
        assert int(runs) == self.reasons.total()

    @reads(
        r"Every solver's score includes what the covariates predict|error as an estimate of theta"
        r"|“Our variant” marks a solver that is not its paper's algorithm|a: It starts at zero"
        r"|These runs keep their status, and this metric's statistics leave them out"
        r"|Their scores count|They count as worse than any scored run"
        r"|From Paper"
        r"|Solvers are compared by CPU time, without any waiting|Where depends on n and noise"
        r"|Success means error below 2|The n at which half of the runs have error below 2"
        r"|How the 50% point scales with noise"
        r"|Raise `replicates`, unless runs failed or are pending"
        r"|Replicates of one dataset narrow an interval only so far|Try a wider list"
        r"|The best n is at the edge of the grid|A better value may lie outside it"
    )
    def fixed_words(self):
        """These hold no claim that varies."""


def patterns_checked(seed):
    results, ratio = random_results(seed)
    reader = Reader(results, ratio)
    findings = analyse_experiment(ResultGrid.of(results)).findings
    try:
        return {pattern for finding in findings for pattern in reader.read(finding)}
    except AssertionError as error:
        error.add_note("\n".join([f"Seed {seed}:", *(f"{f.heading}. {f.text}" for f in findings)]))
        raise


def test_every_number_and_quantifier_is_true():
    checked = set().union(*map(patterns_checked, range(120)))
    assert set(PATTERNS) - checked == set()
