"""How much each fold, or each block of test samples, moves a run's metrics.

A run on real data has one value of each metric, and repeating it tells nothing of other data. So it
also records the jackknife: its metrics with one part of the test samples left out at a time. The
parts are the same for every solver, which makes comparisons paired, and they serve any metric,
whether or not it is a mean over samples.
"""

from collections.abc import Callable, Mapping

import numpy as np

from tensorsweep.problems.splits import TestSets

MAX_BLOCKS = 100
"""More samples or groups are dealt into this many, which gives a standard error to within 7%."""
DIGITS = 4


def jackknife(
    tests: TestSets, metrics: Callable[[np.ndarray], Mapping[str, float]]
) -> dict[str, list[float]]:
    """Each part's pseudo-value less the mean of all of them.

    `metrics` takes a mask of the test samples to keep, in the order of the test sets.
    """
    if tests.kind == "splits":
        return {}
    part = _parts(tests)
    count = int(part.max()) + 1
    if count < 2:
        return {}
    left_out = [metrics(part != number) for number in range(count)]
    found = {}
    for name in dict.fromkeys(name for values in left_out for name in values):
        values = np.array([values.get(name, np.nan) for values in left_out])
        # Where one part decides whether there is a value at all, the others understate the spread.
        if np.isfinite(values).all():
            deviations = (count - 1) * (values.mean() - values) * bool(np.ptp(values))
            found[name] = [float(f"{value:.{DIGITS}g}") for value in deviations]
    return found


def _parts(tests: TestSets) -> np.ndarray:
    if tests.kind == "folds":
        return np.repeat(np.arange(len(tests)), [len(rows) for rows in tests.rows])
    rows, groups = np.concatenate(tests.rows), tests.samples.groups
    units = np.unique(rows if groups is None else groups[rows], return_inverse=True)[1]
    # Shuffled, since a file's order may follow the classes.
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % MAX_BLOCKS
