"""The threshold search, against curves whose thresholds are known."""

import numpy as np
from benchmarks.sweep_search import simulate
from scipy.stats import norm
from tests.support import TIMES, Project, toy

from tensorsweep.sweep.planning.threshold import estimate, next_round


def test_intervals_cover_the_truth_and_beat_a_grid_of_twice_the_runs():
    covered, widths = simulate("search", runs=60, trials=60)
    assert (covered >= 0.87).all()
    assert (widths < simulate("grid", runs=120, trials=60)[1]).all()


def test_runs_that_share_a_replicate_do_not_count_as_independent():
    rng = np.random.default_rng(0)
    levels, replicates = np.tile(np.linspace(0, 1, 25), 20), np.repeat(np.arange(20), 25)
    covered = []
    for _ in range(30):
        own = rng.logistic(0.5, 0.1, 20)
        _, low, high = estimate(levels, levels > own[replicates], replicates).points[0]
        covered.append(low <= 0.5 <= high)
    assert np.mean(covered) >= 0.85


def test_a_search_finds_known_thresholds_whatever_the_workers_and_interruptions(project, tmp_path):
    search = toy(
        solvers={"mean": {}, "never": {"use": "mean", "shrink": 1}},
        grid={"noise": [0, 1]},
        success={"metric": "error", "below": 0.1},
        search={"axis": "n_samples", "from": 2, "to": 5000},
        replicates=150,
    )
    project.write(search)
    project.sweep(cores=2)
    data = project.results().data
    assert data.threshold_status.values.tolist() == [["always met", "found"], ["never met"] * 2]
    found = data.sel(solver="mean", noise=1)
    for rate in (50, 90):
        exact = (norm.ppf(0.5 + rate / 200) / 0.1) ** 2
        assert found[f"threshold_{rate}_low"] < exact < found[f"threshold_{rate}_high"]

    other = Project(tmp_path / "other")
    other.write(search | {"replicates": 37})
    other.sweep(cores=1)
    other.write(search)
    assert "148 cached" in other.sweep(cores=1)
    assert other.results().data.drop_vars(TIMES).equals(data.drop_vars(TIMES))


def test_a_grid_has_thresholds_too_and_a_falling_rate_is_understood(project):
    noise = {"from": 0.05, "to": 3, "num": 9, "log": True}
    project.write(
        toy(grid={"noise": noise}, success={"metric": "error", "below": 0.1}, replicates=40)
    )
    assert project.results().data.threshold_status.item() == "pending"
    project.sweep()
    data = project.results().data.squeeze()
    assert data.threshold_50_low < 0.1 * 10**0.5 / norm.ppf(0.75) < data.threshold_50_high
    assert data.threshold_90 < data.threshold_50


def test_a_constant_rate_has_no_threshold():
    statuses = []
    for seed in range(8):
        rng, levels = np.random.default_rng(seed), np.zeros(0)
        outcomes = rng.random(200) < 0.55
        while len(levels) < 100:
            levels = np.r_[levels, next_round(levels, outcomes[: len(levels)])]
        statuses.append(estimate(levels, outcomes[: len(levels)], np.arange(len(levels))).status)
    assert statuses.count("no trend") >= 7


def test_a_metric_that_a_solver_lacks_is_no_failure(project):
    project.write(toy(grid={"noise": [1, 2]}, success={"metric": "iterations", "below": 9}))
    project.sweep()
    assert project.results().data.threshold_status.item() == "no metric"
