"""Intervals rest on what would be drawn afresh: through real splits, scoring and aggregation."""

import json
from pathlib import Path

import numpy as np
import pytest
from benchmarks.conclusions import CASES, SOLVER, any_clear, run_in_process, trial
from scipy import stats
from tests.report.fabricate import fabricate, noisy, sampled

from tensorsweep.errors import InputError
from tensorsweep.report.build import build_report
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Metric
from tensorsweep.results.statistics import standings as standings_module
from tensorsweep.results.statistics.standings import standings
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution.fitting import runner
from tensorsweep.sweep.planning.planner import make_plan

RNG = np.random.default_rng(0)
X = RNG.standard_normal((120, 2, 5))
Y = X.sum(2) @ [1.5, 1] + RNG.standard_normal(120)
SCORE = {"error": Metric(label="Score", better="higher")}
METRIC = "def mse(fit, instance):\n    (test,) = instance.truth\n"
METRIC += "    return ((fit.predict(test.X) - test.y) ** 2).mean()\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(replicates, y=Y, problem="regression", options=(), **data):
    arrays = {"x": X, "y": y, **{k: v for k, v in data.items() if isinstance(v, np.ndarray)}}
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    experiment = {
        "problem": problem,
        "data": {"source": "file"} | data | {name: f"{name}.npy" for name in arrays},
        "solvers": {k: {"use": f"{SOLVER}:RowRidge", "row": i} for i, k in enumerate("ab")},
        "replicates": replicates,
    }
    Path("study.yaml").write_text(json.dumps({"experiments": {"e": experiment | dict(options)}}))
    return run_in_process(Path("study.yaml"))


def squared_errors(replicate):
    """For each fold: (solver, test sample), from fits made afresh."""
    plan = make_plan(Path("study.yaml"))
    (e,) = plan.experiments
    made = runner.make_trial(e.options, e.points[0], replicate, plan.folder, Store("none"), False)
    solver = runner.resolve(e.settings[0].solver)
    for fold in made.instance.folds():
        (test,) = fold.truth
        fits = [solver(row).fit(fold.train.X, fold.train.y) for row in (0, 1)]
        yield np.array([(fit.predict(test.X) - test.y) ** 2 for fit in fits])


def half_width(frame):
    return (frame["high"] - frame["low"]).item() / 2


def corrected(differences, ratio):
    count = len(differences)
    return stats.t.ppf(0.975, count - 1) * np.std(differences, ddof=1) * np.sqrt(1 / count + ratio)


def test_random_splits_take_nadeau_and_bengios_interval():
    results = study(30)
    differences = -np.diff(results.data["test_r2"].values, axis=0)[0]
    found = results.compare("a", "b", "test_r2")
    assert found["difference"].item() == pytest.approx(differences.mean())
    assert half_width(found) == pytest.approx(corrected(differences, 1 / 3))


def test_k_fold_counts_every_fold_of_every_repeat():
    Path("metric.py").write_text(METRIC)
    results = study(3, split="k_fold", options={"metrics": {"mse": "metric.py:mse"}})
    folds = np.array([errors.mean(1) for k in range(3) for errors in squared_errors(k)])
    expected = corrected(folds[:, 0] - folds[:, 1], 1 / 4)
    assert half_width(results.compare("a", "b", "mse")) == pytest.approx(expected, rel=1e-3)
    assert half_width(results.compare("a", "b", "test_r2")) == pytest.approx(
        expected / Y.var(), rel=0.15
    )


def test_repeats_of_a_given_split_add_nothing_to_its_test_samples(tmp_path):
    test = np.arange(120) < 60
    once, often = (study(n, test=test) for n in (1, 20))
    (errors,) = squared_errors(0)
    resampled = stats.bootstrap(
        tuple(errors),
        lambda a, b, axis: np.sqrt(a.mean(axis)) - np.sqrt(b.mean(axis)),
        paired=True,
        random_state=0,
        n_resamples=2000,
    )
    width = half_width(once.compare("a", "b", "test_rmse"))
    assert half_width(often.compare("a", "b", "test_rmse")) == pytest.approx(width)
    assert width == pytest.approx(
        stats.t.ppf(0.975, 59) * resampled.standard_error * 2**0.5, rel=0.1
    )
    assert "Win rate" not in build_report(often, tmp_path).read_text()


def test_groups_are_the_evidence_where_there_are_any():
    results = study(1, split="leave_one_out", groups=np.arange(120) // 12)
    assert results.details["parts of test_r2"].shape == (2, 1, 10)


@pytest.mark.parametrize("split", ["k_fold", "leave_one_out"])
def test_a_classifiers_rates_have_intervals_within_their_bounds(split):
    results = study(1, (Y > 0).astype(int), "classification", split=split)
    for metric in ("accuracy", "auc"):
        low, middle, high = (results.table(metric, k).to_numpy() for k in ("low", None, "high"))
        assert ((low > 0.3) & (low < middle) & (middle < high) & (high <= 1)).all()


def test_a_metric_with_no_value_by_test_sample_has_no_interval():
    Path("metric.py").write_text(METRIC)
    results = study(8, test=np.arange(120) < 60, options={"metrics": {"mse": "metric.py:mse"}})
    assert results.compare("a", "b", "mse").isna().to_numpy().tolist() == [[0, 1, 1, 0]]
    assert not results.compare("a", "b", "mse")["clear"].item()


@pytest.mark.parametrize(
    ("name", "least", "most"), [("Random splits, 50", 0, 2), ("Power: random splits, 50", 11, 12)]
)
def test_the_simulation_in_small(name, least, most):
    (case,) = (case for case in CASES if case.name == name)
    assert least <= sum(any_clear(trial(case, seed)) for seed in range(12)) <= most


@pytest.mark.parametrize("statistic", ["median", "mean"])
def test_equal_solvers_on_a_grid_seldom_get_a_clear_difference(statistic):
    def has_finding(seed):
        values = np.random.default_rng(seed).lognormal(size=(4, 6, 12))
        results = fabricate(values, "abcd", {"n": list(range(6))}, statistic=statistic)
        table = standings(ResultGrid.of(results), "error")
        return table.behind.any() or table.beats_overall.any()

    assert sum(map(has_finding, range(60))) <= 5


def test_comparing_only_with_the_best_finds_no_more_than_all_pairs(monkeypatch):
    results = fabricate(noisy(4, 3, 12), "abcd", {"n": [1, 2, 3]})
    every = standings(ResultGrid.of(results), "error").behind
    monkeypatch.setattr(standings_module, "MAX_PAIRS", 1)
    fewer = standings(ResultGrid.of(results), "error").behind
    assert fewer.any()
    assert not (fewer & ~every).any()


def test_identical_replicates_and_rounding_errors_are_no_evidence():
    same = fabricate(np.array([[0.31], [0.42]]).repeat(20, 1)).compare("a", "b")
    assert np.isnan(same["low"].item())
    assert not same["clear"].item()
    values = 30 + noisy(1, 20)[0]
    assert not fabricate([values, values + 2.5e-6]).compare("a", "b")["clear"].item()


def test_one_failed_split_does_not_hide_a_clear_difference():
    values, status = noisy(2, 30) + np.array([[0], [3]]), np.full((2, 30), "ok", object)
    status[1, 0] = "error"
    results = fabricate(values, status=status, variables=sampled("splits", 1 / 3, values.shape))
    assert results.compare("a", "b")["clear"].item()
    assert results.compare("a", "b")["high"].item() < 0


def test_means_come_with_their_deviation_and_monte_carlo_error():
    values = noisy(2, 3, 9)
    results = fabricate(values, grid={"n": [3, 1, 2]}, statistic="mean", metrics=SCORE)
    ordered = values[:, [1, 2, 0]]
    expected = {
        "mean": ordered.mean(-1),
        "sd": ordered.std(-1, ddof=1),
        "mcse": stats.sem(ordered, -1),
    }
    for name, table in (
        expected | {None: expected["mean"], "median": np.median(ordered, -1)}
    ).items():
        assert results.table("error", name).to_numpy() == pytest.approx(table.T)
    assert results.table().index.tolist() == [1, 2, 3]
    found, test = results.compare("b", "a"), stats.ttest_rel(ordered[1], ordered[0], axis=-1)
    assert list(found) == ["difference", "low", "high", "clear"]
    assert (
        pytest.approx(np.array(test.confidence_interval())) == found[["low", "high"]].to_numpy().T
    )


def test_rates_take_wilsons_interval_and_mcnemars_test():
    values = np.array([[0] * 40, [1] * 5 + [0] * 35])
    results = fabricate(values, metrics={"error": Metric(label="Rejected", better=None)})
    assert results.table().to_numpy().tolist() == [[0, 0.125]]
    wilson = stats.binomtest(0, 40).proportion_ci(method="wilson")
    assert results.table("error", "high")["a"].item() == pytest.approx(wilson.high)
    table = standings(ResultGrid.of(results), "error")
    assert table.between(0, 1)["p_value"] == pytest.approx(stats.binomtest(0, 5).pvalue)
    assert half_width(results.compare("a", "a")) > 0.04


def test_images_are_the_evidence_of_an_average():
    values, grid = (
        noisy(2, 2, 7, 3),
        {"noise": [1, 2], "image": [f"set/{k}.png" for k in "abcdefg"]},
    )
    results = fabricate(values, grid=grid, metrics=SCORE, average_over=["image"])
    means = values.mean(-1)
    assert results.table().to_numpy() == pytest.approx(means.mean(-1).T)
    assert results.table(average_over=[]).shape == (14, 2)
    assert results.table(average_over=["noise", "image"]).to_numpy()[0] == pytest.approx(
        values.mean((1, 2, 3))
    )
    ranks = stats.rankdata(-means, axis=0).mean(-1)
    assert results.table(statistic="rank").to_numpy() == pytest.approx(ranks.T)
    interval = stats.ttest_rel(*means, axis=-1).confidence_interval()
    assert results.compare("a", "b")["low"].to_numpy() == pytest.approx(interval.low)


def test_an_average_that_lacks_an_image_is_left_out():
    status = np.full((2, 3, 1), "ok", object)
    status[1, 0] = "infeasible"
    results = fabricate(noisy(2, 3, 1), grid={"image": list("xyz")}, status=status)
    assert results.table(average_over=["image"]).isna().to_numpy().tolist() == [[False, True]]


def test_plot_gives_ordinary_axes():
    from matplotlib.figure import Figure

    values = noisy(2, 3, 2, 5)
    results = fabricate(values, grid={"n": [10, 20, 30], "noise": [0.1, 0.4]})
    ax = results.plot("n", "error", Figure().subplots(), at={"noise": 0.4})
    assert [line.get_label() for line in ax.lines] == ["a", "b"]
    assert ax.lines[1].get_ydata() == pytest.approx(np.median(values[1, :, 1], -1))
    assert ax.get_yscale() == "log"
    assert results.plot(ax=Figure().subplots()).lines[3].get_label() == "b, noise = 0.4"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.compare("a", "c"), "no solver 'c'; the choices are a and b"),
        (lambda r: r.table("psnr"), "no metric 'psnr'"),
        (lambda r: r.table(statistic="mode"), "no statistic 'mode'"),
        (lambda r: r.table(average_over=["image"]), "no axis 'image'"),
        (lambda r: r.plot("m"), "m is not an axis"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(fabricate(noisy(2, 2, 3), grid={"n": [1, 2]}))


def test_an_unconverged_run_keeps_its_solvers_reason():
    solvers = {"a": {"use": "cp_logistic", "rank": 1, "max_iter": 1}}
    results = study(1, (Y > 0).astype(int), "classification", {"solvers": solvers})
    assert "raise max_iter" in results.details["message"].item()


OWN_SOURCE = """
import numpy as np
from tensorsweep.data.files import DataFile
from tensorsweep.problems.api import Instance, Layout, Source
from tensorsweep.problems.splits import Samples, Subsets, TestSets
class Own(Source):
    fresh: str = ""
    used: int = 120
    standardise: bool = False
    split: str = "random"
    file: DataFile | None = None
    declared: str | None = None
    def layout(self, context):
        return Layout((2, 5), sampling=self.declared)
    def instance(self, context):
        rng, same = context.rng("split"), np.random.default_rng(0)
        X = (rng if "X" in self.fresh else same).normal(size=(120, 2, 5))
        y = X.sum((1, 2)) + (rng if "y" in self.fresh else same).normal(size=120)
        rows = np.arange(120) if self.split == "given" else rng.permutation(120)[: self.used]
        test, train = np.split(rows, [self.used // 4])
        if self.standardise:
            X = (X - X[train].mean(0)) / X[train].std(0)
        if self.split == "k_fold":
            every, tests = Samples(X, y), np.split(rows, 5)
            trains = Subsets(every, [np.setdiff1d(rows, test) for test in tests])
            return Instance(trains, TestSets(every, tests), pooled=True)
        tests = TestSets(Samples(X[test], y[test]), [np.arange(len(test))])
        return Instance(Samples(X[train], y[train]), tests)
"""


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({}, ("splits", 1 / 3)),
        ({"used": 40}, ("splits", 1 / 3)),
        ({"standardise": True}, ("splits", 1 / 3)),
        ({"used": 40, "standardise": True, "file": "large.npy"}, ("splits", 1 / 3)),
        ({"split": "k_fold"}, ("folds", 1 / 4)),
        ({"split": "given"}, ("fixed", 1 / 3)),
        ({"fresh": "Xy"}, None),
        ({"fresh": "y"}, None),
        ({"fresh": "Xy", "file": "small.npy"}, None),
        ({"declared": "draws"}, None),
    ],
)
def test_a_users_source_that_reuses_its_samples_counts_as_one_dataset(data, expected):
    Path("own.py").write_text(OWN_SOURCE)
    np.save("large.npy", X), np.save("small.npy", X[0])
    solvers = {k: {"use": f"{SOLVER}:RowRidge", "row": i} for i, k in enumerate("ab")}
    experiment = {"problem": "regression", "data": {"source": "own.py:Own"} | data}
    experiment |= {"solvers": solvers, "replicates": 10}
    Path("study.yaml").write_text(json.dumps({"experiments": {"e": experiment}}))
    results = run_in_process(Path("study.yaml"))
    if expected is None:
        assert "run sampling" not in results.details
        return
    found = [results.details[name].values.flat[0] for name in ("run sampling", "test ratio")]
    assert found == [expected[0], pytest.approx(expected[1], abs=1e-4)]
    width = half_width(results.compare("a", "b", "test_r2"))
    assert np.isnan(width) == (expected[0] == "fixed")
    if expected[0] == "splits":
        differences = np.diff(results.data["test_r2"].values, axis=0)[0]
        assert width == pytest.approx(corrected(differences, 1 / 3), rel=1e-3)
