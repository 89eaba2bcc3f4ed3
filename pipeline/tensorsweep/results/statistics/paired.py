"""Compare two solvers, or two versions of one, run by run on the same instances."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Statistic
from tensorsweep.results.statistics.evidence import (
    Sample,
    Sampling,
    capped,
    effective_runs,
    uncertainty,
)
from tensorsweep.results.statistics.intervals import (
    ALPHA,
    MIN_REPLICATES,
    Z,
    count,
    mean,
    median_interval,
    quantiles,
    sign_test,
    wilson,
)
from tensorsweep.results.text import is_infinite

Columns = dict[str, Any]
"""Arrays, or plain numbers for a pooled comparison."""
ROUNDING = 1e-6
"""Values closer than this, relatively, are equal: single precision gives about seven digits."""


@dataclass(frozen=True)
class Losses:
    """Some runs' losses, and those of the metric's logarithm if it is compared by ratio."""

    sign: int
    statistic: Statistic
    plain: Sample
    log: Sample | None

    @classmethod
    def of(cls, experiment: ResultGrid, metric: str, prefix: str = "") -> Self:
        plain = experiment.sample(metric, False, prefix)
        log = experiment.sample(metric, True, prefix) if experiment.by_ratio(metric) else None
        return cls(experiment.sign(metric), experiment.statistic(metric), plain, log)

    def __getitem__(self, cells: Any) -> Self:
        return replace(self, plain=self.plain[cells], log=self.log and self.log[cells])


def gap(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The difference of two losses. Two failed runs tie, as do values that differ by rounding."""
    with np.errstate(invalid="ignore"):
        difference = ours - theirs
        is_rounding = np.abs(difference) < ROUNDING * np.minimum(np.abs(ours), np.abs(theirs))
    return np.where((ours == theirs) | is_rounding, 0.0, difference)


def compare(ours: Losses, theirs: Losses, pooled: bool = False) -> Columns:
    """The `paired_difference` and `paired_ratio`, ours to theirs, and our `win_rate`.

    Each has `_low` and `_high` ends. A tie is half a win. The `p_value` is for no difference,
    and NaN where the evidence allows no test. If `pooled`, the cells are grid points and give one
    comparison: a replicate shares its data across them, so it is reduced to one value first.
    """
    gaps = _gaps(ours.plain, theirs.plain)
    ratios = ours.log and theirs.log and _gaps(ours.log, theirs.log)
    repeated = ours.plain.is_repeated | theirs.plain.is_repeated
    repeated &= _is_constant(ours.plain.values) & _is_constant(theirs.plain.values)
    wins = replace(gaps, values=(1 - np.sign(gaps.values)) / 2, parts=None)
    pairs = count(gaps.values)
    if pooled:
        pairs = np.asarray(count(_complete(gaps.values)).sum())
        gaps, wins = _pool(gaps, ours.statistic), _pool(wins, "mean")
        ratios, repeated = ratios and _pool(ratios, ours.statistic), repeated.all()
    untested = repeated & gaps.is_from(Sampling.DRAWS)

    centre, low, high, p_value = _difference(gaps, ours.statistic, ratios)
    estimates: dict[str, tuple[np.ndarray, ...]] = {"paired_difference": (centre, low, high)}
    if ratios:
        estimates["paired_ratio"] = _difference(ratios, ours.statistic)[:3]
    if ours.sign < 0:
        estimates = {name: (0 - c, 0 - hi, 0 - lo) for name, (c, lo, hi) in estimates.items()}
    if ratios:
        with np.errstate(over="ignore"):
            estimates["paired_ratio"] = tuple(np.exp(estimates["paired_ratio"]))
    # Repeats on the same test samples are not further contests.
    contests = wins.is_from(Sampling.DRAWS, Sampling.SPLITS) & (pairs > 1) & ~untested
    rate = np.where(contests, mean(wins.values), np.nan)
    trials = np.where(np.isnan(p_value), np.nan, effective_runs(wins))
    estimates["win_rate"] = (rate, *wilson(rate, trials))
    columns: Columns = {}
    for name, (value, *ends) in estimates.items():
        low, high = np.where(untested, np.nan, ends)
        columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
    columns |= {"pairs": pairs, "p_value": np.where(untested, np.nan, p_value)}
    return {name: value.item() for name, value in columns.items()} if pooled else columns


def head_to_head(experiment: ResultGrid, losses: Losses, first: int, second: int) -> Columns:
    """One comparison over the whole grid, counting no pair of runs twice."""
    distinct = experiment.distinct_pair(first, second)
    return compare(losses[first][distinct], losses[second][distinct], pooled=True)


def _gaps(ours: Sample, theirs: Sample) -> Sample:
    values = gap(ours.values, theirs.values)
    parts = None if ours.parts is None or theirs.parts is None else ours.parts - theirs.parts
    return Sample.of(values, ours.sampling, ours.test_ratio, parts=parts, rate=ours.rate)


def _is_constant(values: np.ndarray) -> np.ndarray:
    return np.fmin.reduce(values, -1) == np.fmax.reduce(values, -1)


def _complete(values: np.ndarray) -> np.ndarray:
    """(point, replicate), without the replicates that lack a point which others have."""
    missing = np.isnan(values)
    return np.where(missing[~missing.all(-1)].any(0), np.nan, values)


def _pool(sample: Sample, statistic: Statistic) -> Sample:
    values, used = _complete(sample.values), count(sample.values) > 0
    kinds = np.unique(sample.sampling[used])
    kind = kinds[0].decode() if len(kinds) == 1 else Sampling.FIXED
    parts = None
    if sample.parts is not None and len(kinds) == 1:
        present = count(mean(sample.parts[used], -2))
        parts = mean(sample.parts[used], 0) if np.ptp(present) == 0 else None
    if statistic == "median" and kind == Sampling.DRAWS:
        (reduced,) = quantiles(values.T, 0.5)
    else:
        reduced = mean(capped(values, True) if statistic == "median" else values, 0)
    rate = sample.rate and used.sum() == 1
    return Sample.of(reduced, kind, sample.test_ratio.max(), parts=parts, rate=rate)


def _difference(
    gaps: Sample, statistic: Statistic, ratios: Sample | None = None
) -> tuple[np.ndarray, ...]:
    """The centre of some gaps, its interval and a p-value. On one dataset it is always a mean."""
    drawn = gaps.is_from(Sampling.DRAWS)
    if statistic == "mean":
        return _rate_difference(gaps) if gaps.rate else _mean_difference(gaps)
    if drawn.all():
        return _median_difference(gaps, ratios or gaps)
    means = _mean_difference(replace(gaps, values=capped(gaps.values, symmetric=True)))
    return tuple(np.where(drawn, _median_difference(gaps, ratios or gaps), means))


def _mean_difference(gaps: Sample) -> tuple[np.ndarray, ...]:
    centre, spread = mean(gaps.values), uncertainty(gaps)
    half, p_value = spread.half_width, spread.p_value(centre)
    # Gaps that do not vary have only their sign to go by, and so have infinite ones.
    alike = (spread.reducible + spread.lasting == 0) | is_infinite(centre)
    by_sign = sign_test((gaps.values * np.sign(centre)[..., None] > 0).sum(-1), count(gaps.values))
    p_value = np.where(alike & gaps.is_from(Sampling.DRAWS), by_sign, p_value)
    p_value = np.where(alike & (centre == 0), 1.0, p_value)
    return centre, centre - half, centre + half, np.where(count(gaps.values), p_value, np.nan)


def _median_difference(gaps: Sample, scaled: Sample) -> tuple[np.ndarray, ...]:
    """The sign test decides at 5%, as the interval does.

    Few replicates cannot reach a corrected level by their signs alone, so below 5% Student's test
    may stand in. Taking the better of two tests doubles the p-value.
    """
    centre, low, high = median_interval(gaps.values)
    runs, direction = count(gaps.values), np.sign(centre)
    by_sign = sign_test((np.sign(gaps.values) * direction[..., None] > 0).sum(-1), runs)
    average = mean(scaled.values)
    by_size = np.where(np.sign(average) == direction, uncertainty(scaled).p_value(average), 1)
    either = np.minimum(2 * np.fmin(by_sign, by_size), ALPHA)
    p_value = np.where(by_sign <= ALPHA, either, by_sign)
    return centre, low, high, np.where(runs >= MIN_REPLICATES, p_value, np.nan)


def _rate_difference(gaps: Sample) -> tuple[np.ndarray, ...]:
    """McNemar's exact test, and Agresti and Min's interval, which adds ½ to each of four counts."""
    runs, centre = effective_runs(gaps), mean(gaps.values)
    worse, better = (
        mean(np.where(np.isnan(gaps.values), np.nan, gaps.values == g)) for g in (1, -1)
    )
    worse, better, total = worse * runs, better * runs, runs + 2
    middle = np.where(np.isfinite(centre), (worse - better) / total, np.nan)
    half = Z * np.sqrt(worse + better + 1 - (worse - better) ** 2 / total) / total
    wins, losses = (np.nan_to_num(n).round().astype(int) for n in (worse, better))
    p_value = np.where(np.isnan(middle), np.nan, sign_test(np.maximum(wins, losses), wins + losses))
    return centre, np.maximum(middle - half, -1), np.minimum(middle + half, 1), p_value
