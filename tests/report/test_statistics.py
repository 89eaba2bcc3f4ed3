"""The report's numbers, against numpy, scipy and cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from tests.report.fabricate import fabricate, noisy

from tensorsweep.report.analyses.runs import status_counts
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Metric, Reference
from tensorsweep.results.statistics import intervals
from tensorsweep.results.statistics.oracle import best_settings
from tensorsweep.results.statistics.paired import Losses, head_to_head
from tensorsweep.results.statistics.slopes import fit_constant, log_slope
from tensorsweep.results.statistics.standings import standings
from tensorsweep.results.statistics.summary import rank_solvers, run_counts, summarise
from tensorsweep.results.statistics.verdicts import judge
from tensorsweep.results.text import score

HIGHER = {"error": Metric(label="Score", better="higher")}


def experiment(*args, **options):
    return ResultGrid.of(fabricate(*args, **options))


def paired(study):
    return head_to_head(study, Losses.of(study, "error"), 0, 1)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1), st.integers(0, 3), st.floats(0, 1))
def test_quantiles_agree_with_numpy(values, gaps, level):
    (ours,) = intervals.quantiles(np.array([np.nan] * gaps + values), level)
    assert ours == pytest.approx(np.quantile(values, level), abs=1e-6)


@pytest.mark.parametrize("n", [6, 7, 10, 25, 100])
def test_the_median_interval_covers_at_its_nominal_rate(n):
    _, low, high = intervals.median_interval(np.random.default_rng(n).lognormal(size=(4000, n)))
    assert 0.94 < ((low <= 1) & (high >= 1)).mean() < 0.995


@pytest.mark.parametrize("n", [5, 6, 9, 21, 100])
def test_the_median_interval_is_the_sign_tests(n):
    values = np.random.default_rng(0).normal(size=n)
    expected = stats.quantile_test(values).confidence_interval()
    assert intervals.median_interval(values)[1:] == pytest.approx(expected, nan_ok=True)


def test_holm_stops_at_the_first_p_value_that_fails():
    p_values = np.array([0.04, 0.012, 0.02, 0.001, 0.045])
    assert (p_values <= intervals.holm_level(p_values, np.ones(5))).tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize("successes", [0, 3, 10])
def test_wilson_agrees_with_scipy(successes):
    expected = stats.binomtest(successes, 10).proportion_ci(method="wilson")
    assert intervals.wilson(np.array(successes / 10), np.array(10)) == pytest.approx(expected)


@pytest.mark.parametrize(("options", "median"), [({}, 3), ({"metrics": HIGHER}, 1)])
def test_failed_runs_are_the_worst_and_others_are_counted_apart(options, median):
    status = ["ok", "not_converged", "ok", "error", "timeout", "pending", "infeasible"]
    study = experiment([[1, 2, 3, 0, 0, 0, 0]], ["a"], status=status, **options)
    assert summarise(study, "error")["centre"].item() == median
    counts = {name: count.item() for name, count in run_counts(study).items()}
    assert counts == {"runs": 5, "failed": 2, "not_converged": 1, "infeasible": 1, "pending": 1}


def test_an_infinite_score_beats_a_failure_and_is_not_called_one():
    study = experiment(np.full((2, 3), np.inf), status=[["ok"], ["diverged"]])
    assert [score(value) for value in summarise(study, "error")["centre"].values] == ["∞", "failed"]
    assert paired(study)["win_rate"] == 1


def test_a_metric_that_a_solver_lacks_is_not_a_failure():
    study = experiment([[1, 1], [np.nan, 0]], status=[["ok", "ok"], ["ok", "error"]])
    assert np.isnan(summarise(study, "error")["centre"][1])


def test_a_cell_whose_scored_runs_lack_the_metric_is_not_failed():
    values, status = [[[1, 1, 1], [np.nan, np.nan, 0]]], ["ok", "ok", "error"]
    study = experiment(values, ["a"], {"n": [1, 2]}, status=status)
    assert summarise(study, "error")["centre"].values[0] == pytest.approx([1, np.nan], nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(arrays(bool, (2, 3, 8)), st.sampled_from([{}, {"metrics": HIGHER}]))
def test_a_scored_run_without_the_metric_counts_as_one_that_never_ran(lacking, options):
    values, grid = noisy(2, 3, 8), {"n": [1, 2, 3]}
    ours = experiment(np.where(lacking, np.nan, values), grid=grid, **options)
    unrun = experiment(values, grid=grid, status=np.where(lacking, "pending", "ok"), **options)
    assert not run_counts(ours)["failed"].any()
    summary = summarise(ours, "error").drop_vars("unmeasured", errors="ignore")
    assert summary.equals(summarise(unrun, "error"))
    assert not np.isinf(summary.to_array()).any()
    assert paired(ours) == pytest.approx(paired(unrun), nan_ok=True)
    assert paired(ours)["pairs"] <= (~lacking.any(0)).sum()


def test_a_missing_value_is_not_ranked_last():
    values = np.array([[2, 2, 2], [1, np.nan, np.nan], [np.nan] * 3, [3, 3, 3]])[..., None]
    assert rank_solvers(experiment(values, "abcd", {"n": [1, 2, 3]})).tolist() == [1, 0, 3, 2]


def test_two_pairs_out_of_eight_make_no_clear_lead():
    table = standings(experiment([[1, 1] + [np.nan] * 6, [2] * 8]), "error")
    assert (table.tests, table.between(0, 1)["clear"]) == (0, False)


def test_pairing_finds_a_difference_that_the_spread_hides():
    shared = np.random.default_rng(0).lognormal(0, 2, 20)
    result = paired(experiment([shared, 1.01 * shared]))
    assert [result["paired_ratio_low"], result["paired_ratio_high"]] == pytest.approx(
        [1 / 1.01] * 2
    )
    assert result["win_rate"] == 1


def test_repeating_a_grid_point_does_not_narrow_the_interval():
    values = noisy(2, 1, 12)
    once = paired(experiment(values, grid={"n": [1]}))
    repeated = paired(experiment(values.repeat(30, 1), grid={"n": list(range(30))}))
    for name in ("paired_difference_low", "paired_difference_high", "win_rate_low"):
        assert repeated[name] == pytest.approx(once[name])


def test_a_broadcast_solver_is_counted_once():
    solvers = {"a": {"axes": []}, "b": {"axes": []}, "c": {}}
    study = experiment(np.ones((3, 4, 5)), solvers, {"rank": [1, 2, 3, 4]})
    assert status_counts(study)["ok"].tolist() == [5, 5, 20]
    assert paired(study)["pairs"] == 5


def test_one_replicate_has_only_a_binomial_interval():
    assert np.isnan(paired(experiment([[1], [2]]))["paired_difference_low"])
    metrics = {"error": Metric(label="Rate", trials="n"), "n": Metric(label="n", better=None)}
    study = experiment([[0.3]], ["a"], metrics=metrics, variables={"n": 10.0})
    assert summarise(study, "error")["low"].item() == pytest.approx(0.1078, abs=1e-4)


def test_a_tie_or_a_lone_finisher_is_no_win():
    values = np.array([[1, 1, 1], [2, 1, 2]])[..., None].repeat(9, -1)
    status = np.full(values.shape, "ok", object)
    status[1, 2] = "pending"
    table = standings(experiment(values, grid={"n": [1, 2, 3]}, status=status), "error")
    assert table.alone.tolist() == [[True, False, False], [False] * 3]


def test_the_oracle_flags_only_a_strict_optimum_at_the_edge():
    values = np.array([[1, 3, 2], [2, 3, 1], [1, 1, 1]])[..., None]
    study = experiment(values, "abc", {"rank": [8, 2, 4]}, solver_axes=["rank"])
    oracle = best_settings(study, "error")
    assert oracle.choice["rank"].tolist() == [2, 1, 0]
    assert oracle.at_edge["rank"].tolist() == [True, False, False]


def test_slopes_cover_a_known_power_law():
    x = np.array([10.0, 20, 40, 80])
    y = 3 * x**1.5 * np.random.default_rng(0).lognormal(0, 0.1, (2000, 4))
    slope, low, high = log_slope(x, y, y * np.exp(-0.196), y * np.exp(0.196))
    assert slope.mean() == pytest.approx(1.5, abs=0.01)
    assert ((low < 1.5) & (high > 1.5)).mean() > 0.94
    assert np.median(fit_constant(y, x**1.5)[0]) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize(
    ("reference", "options", "verdict", "reason"),
    [
        ({"value": 1.02}, {}, "reproduced", "within 5%"),
        ({"value": 1.15}, {}, "reproduced", "inside our interval"),
        ({"value": 0.9}, {"status": ["infeasible"] * 4 + ["ok"] * 3}, "worse", "from 3 runs"),
        (
            {"value": 1.07},
            {"status": ["infeasible"] * 4 + ["ok"] * 3},
            "reproduced",
            "range of our 3",
        ),
        ({"value": 2}, {}, "better", "50% lower"),
        ({"value": 2}, {"metrics": HIGHER}, "worse", "50% lower"),
        ({"value": 0.5, "statistic": "mean"}, {}, "worse", "100% higher"),
        ({"statistic": "mean"}, {"status": ["error"] + ["ok"] * 6}, "worse", "1 of 7 runs failed"),
        ({"value": 9}, {"status": ["error"] + ["ok"] * 6}, "not comparable", "unbounded"),
        ({}, {"status": ["pending"] + ["ok"] * 6}, "not comparable", "1 run pending"),
        ({}, {"quick": True}, "not comparable", "quick"),
        ({}, {"stale": {"a.py changed": 7}}, "not comparable", "stale"),
        ({}, {"variables": {"error": [np.nan] + [1.0] * 6}}, "not comparable", "no value for 1"),
        ({"at": {}}, {}, "not comparable", "must also give n"),
        ({"at": {"n": 3}}, {}, "not comparable", "no n = 3"),
        ({"not_comparable": "other data"}, {}, "not comparable", "other data"),
    ],
)
def test_verdicts(reference, options, verdict, reason):
    values = np.linspace(0.8, 1.2, 7) * [[[1], [100]]]
    study = experiment(values, ["a"], {"n": [2, 1]}, **options)
    fields = {"source": "Paper", "solver": "a", "metric": "error", "value": 1, "at": {"n": 2.0}}
    _, outcome, why = judge(study, Reference(**fields | reference))
    assert outcome == verdict
    assert reason in why
