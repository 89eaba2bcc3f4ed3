"""The threshold search beside a uniform grid, on simulated success curves.

Run `python -m benchmarks.sweep_search` for coverage and interval widths.
"""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from benchmarks.harness import Row, timed
from tensorsweep.sweep.planning.threshold import RATES, estimate, next_round

GRID_LEVELS = 15
SHAPES = (stats.logistic, stats.norm, stats.gumbel_r, stats.gamma(4, -3.7), stats.t(4))
"""The estimator knows the first and the third."""


def simulate(design: str, runs: int, trials: int) -> tuple[np.ndarray, np.ndarray]:
    """For the 50% and 90% points: how often the interval holds the truth, and its median width.

    Each curve rises or falls from 10% to 90% over between 4% and 30% of the range.
    """
    covered, widths = [], []
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        shape, sign = SHAPES[trial % len(SHAPES)], rng.choice([-1, 1])
        middle = rng.uniform(0.3, 0.7)
        scale = (
            sign * np.exp(rng.uniform(np.log(0.04), np.log(0.3))) / np.ptp(shape.ppf([0.1, 0.9]))
        )
        levels, outcomes = np.zeros(0), np.zeros(0, bool)
        while len(levels) < runs:
            if design == "grid":
                new = np.resize(np.linspace(0, 1, GRID_LEVELS), runs)
            else:
                new = next_round(levels, outcomes)[: runs - len(levels)]
            won = rng.random(len(new)) < shape.cdf((new - middle) / scale)
            levels, outcomes = np.r_[levels, new], np.r_[outcomes, won]
        points = np.array(estimate(levels, outcomes, np.arange(runs)).points)
        low, high = np.nan_to_num(points[:, 1], nan=0), np.nan_to_num(points[:, 2], nan=1)
        truth = middle + scale * shape.ppf(RATES)
        covered.append((low <= truth) & (truth <= high))
        widths.append(high - low)
    return np.mean(covered, axis=0), np.median(widths, axis=0)


def rows(large: bool) -> Iterator[Row]:
    runs = 600 if large else 60
    ours, grid = (timed(lambda d=d: simulate(d, runs, 3)) / 3 for d in ("search", "grid"))
    yield Row("placing a search's runs", f"{runs} runs", ours, "fitting a grid's", grid)


if __name__ == "__main__":
    for design, runs in [("search", 60), ("grid", 180), ("search", 100), ("grid", 300)]:
        covered, widths = simulate(design, runs, 300)
        print(f"{design}, {runs} runs: coverage {covered.round(3)}, width {widths.round(4)}")
