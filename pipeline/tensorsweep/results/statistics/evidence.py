"""What runs say about new data of the same kind.

The unit of evidence is whatever would be drawn afresh, so more computing on the same data never
narrows an interval to zero. The variance of a mean of J values with sample variance s² is

    draws    s² / J                  each replicate has data of its own
    splits   s² (1/J + ratio)        random splits of one dataset, with ratio = test / training
    folds    the same, over all J folds of all repeats
    fixed    the jackknife's over the test samples, times (1 + ratio), plus s² / J for the repeats

The correction for splits is that of Nadeau and Bengio, "Inference for the generalization error".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from tensorsweep.results.meta import Statistic
from tensorsweep.results.statistics.intervals import (
    ALPHA,
    count,
    mean,
    median_interval,
    share,
    variance,
    wilson,
)
from tensorsweep.results.text import is_infinite

MEDIAN_VARIANCE = np.pi / 2
"""The variance of a large normal sample's median, relative to that of its mean."""


class Sampling(StrEnum):
    """How an experiment's replicates differ. A data source declares it in its `Layout`."""

    DRAWS = "draws"
    SPLITS = "splits"
    FOLDS = "folds"
    FIXED = "fixed"


@dataclass(frozen=True)
class Sample:
    """A metric's values in some cells. NaN is no observation, and infinity is a failed run."""

    values: np.ndarray
    """(*cells, replicate)."""
    sampling: np.ndarray
    test_ratio: np.ndarray
    """Both (*cells)."""
    parts: np.ndarray | None = None
    """(*cells, replicate, part): each fold's or test block's pseudo-value, less the run's value."""
    rate: bool = False

    @classmethod
    def of(
        cls, values: np.ndarray, sampling: Any = Sampling.DRAWS, test_ratio: Any = 0.0, **rest: Any
    ) -> Self:
        kinds = np.broadcast_to(np.asarray(sampling).astype("S6"), values.shape[:-1])
        return cls(values, kinds, np.broadcast_to(test_ratio, values.shape[:-1]), **rest)

    def __getitem__(self, cells: Any) -> Self:
        return replace(
            self,
            values=self.values[cells],
            sampling=np.asarray(self.sampling[cells]),
            test_ratio=np.asarray(self.test_ratio[cells]),
            parts=None if self.parts is None else self.parts[cells],
        )

    def negated(self) -> Self:
        parts = None if self.parts is None else -self.parts
        return replace(self, values=0 - self.values, parts=parts)

    def is_from(self, *kinds: Sampling) -> np.ndarray:
        return np.logical_or.reduce([self.sampling == kind.encode() for kind in kinds])

    @property
    def is_repeated(self) -> np.ndarray:
        """Where all replicates are one computation. Only whole numbers recur by chance."""
        least, greatest = np.fmin.reduce(self.values, -1), np.fmax.reduce(self.values, -1)
        return (least == greatest) & (least != np.round(least))


class Uncertainty(NamedTuple):
    """The variance of a mean, in two terms."""

    reducible: np.ndarray
    """It falls as one over the number of replicates."""
    lasting: np.ndarray
    """It belongs to the dataset."""
    freedom: np.ndarray

    @property
    def error(self) -> np.ndarray:
        """The standard error; NaN where nothing varied, since that is no proof of certainty."""
        total = self.reducible + self.lasting
        return np.sqrt(np.where(total > 0, total, np.nan))

    @property
    def half_width(self) -> np.ndarray:
        return stdtrit(self.freedom, 1 - ALPHA / 2) * self.error

    def p_value(self, estimate: np.ndarray) -> np.ndarray:
        """Of Student's two-sided test against zero."""
        with np.errstate(over="ignore"):
            return 2 * stdtr(self.freedom, -np.abs(estimate / self.error))


def uncertainty(sample: Sample) -> Uncertainty:
    runs, spread, ratio = count(sample.values), variance(sample.values), sample.test_ratio
    terms = np.array([share(spread, runs), spread * ratio, runs - 1.0])
    folded, fixed = sample.is_from(Sampling.FOLDS), sample.is_from(Sampling.FIXED)
    if sample.parts is None:
        return Uncertainty(*np.where(folded | fixed, np.nan, terms))
    if folded.any():
        folds = (sample.values[..., None] + sample.parts).reshape(*runs.shape, -1)
        spread, number = variance(folds), count(folds)
        terms = np.where(folded, [share(spread, number), spread * ratio, number - 1.0], terms)
    if fixed.any():
        blocks = mean(sample.parts, -2)
        lasting = share(variance(blocks), count(blocks)) * (1 + ratio)
        reducible = np.where(runs == 1, 0, terms[0])
        # Welch and Satterthwaite's degrees of freedom.
        scatter = reducible**2 / np.maximum(runs - 1, 1) + share(lasting**2, count(blocks) - 1)
        freedom = (reducible + lasting) ** 2 / np.where(scatter > 0, scatter, np.nan)
        terms = np.where(fixed, [reducible, lasting, freedom], terms)
    return Uncertainty(*terms)


def interval(sample: Sample, statistic: Statistic) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean or median, and the ends of its 95% interval, which are NaN if there is none."""
    if statistic == "mean" and sample.rate:
        rate = mean(sample.values)
        return rate, *wilson(rate, effective_runs(sample))
    if statistic == "mean":
        centre, half = mean(sample.values), uncertainty(sample).half_width
        return centre, centre - half, centre + half
    centre, *ends = median_interval(sample.values)
    low, high = np.where(sample.is_repeated, np.nan, ends)
    if not (drawn := sample.is_from(Sampling.DRAWS)).all():
        found = uncertainty(replace(sample, values=capped(sample.values)))
        half = found._replace(reducible=MEDIAN_VARIANCE * found.reducible).half_width
        half = np.where(is_infinite(centre), np.nan, half)
        low, high = np.where(drawn, (low, high), (centre - half, centre + half))
    return centre, low, high


def effective_runs(sample: Sample) -> np.ndarray:
    """How many independent runs would say as much; NaN if the replicates alone cannot tell."""
    runs = count(sample.values)
    varies = sample.is_from(Sampling.DRAWS, Sampling.SPLITS) & (runs > 1)
    return np.where(varies, runs / (1 + runs * sample.test_ratio), np.nan)


def capped(values: np.ndarray, symmetric: bool = False) -> np.ndarray:
    """With infinities brought in to the most extreme finite values of their row."""
    finite = np.where(is_infinite(values), np.nan, values)
    low, high = (extreme.reduce(finite, -1, keepdims=True) for extreme in (np.fmin, np.fmax))
    if symmetric:
        low, high = np.fmin(low, -high), np.fmax(high, -low)
    return np.where(np.isnan(low), values, np.clip(values, low, high))


def is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def stacked_parts(rows: Sequence[Sequence[float] | None]) -> np.ndarray | None:
    """(runs, part), padded with NaN; None if no run has parts."""
    if not any(rows):
        return None
    parts = np.full((len(rows), max(len(row or ()) for row in rows)), np.nan, np.float32)
    for padded, row in zip(parts, rows, strict=True):
        padded[: len(row or ())] = row or ()
    return parts
