"""A plain function gets all that a problem gets, and `where` drops grid points anywhere."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from scipy import stats
from tests.support import ROOT, require, toy

import tensorsweep
from tensorsweep.errors import InputError, SweepError
from tensorsweep.sweep.planning.workload import find_workload

SIM = """
def trial(n, rng, effect=0, sigma=1.0):
    mean = rng.normal(effect, sigma, n).mean()
    if sigma == 7:
        raise ValueError("seven")
    found = {"first": float("nan"), "hit": mean > 2 * n**-0.5, "mean": mean, "n": n}
    return found | {"success": n > 5, "draw": rng.random(2)} | ({"big": 1} if n > 5 else {})
"""


@pytest.fixture
def project(project):
    (project.folder / "sim.py").write_text(SIM)
    return project


def test_the_power_study_matches_the_exact_power_through_python(project, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as a notebook's kernel does
    shutil.copy(ROOT / "config/examples/power.py", project.folder)
    config = YAML(typ="safe").load(ROOT / "config/examples/power.yaml")
    power = config["experiments"]["power"]
    power |= {"where": "solver == 't' or n + effect == 10", "replicates": 300}
    power["grid"]["n"] = np.array(power["grid"]["n"])
    results = tensorsweep.run(config, cores=1)["power"]
    printed = capsys.readouterr().out
    assert "Computed 3,000 runs" in printed and "\x1b" not in printed
    data = results.data.sel(solver="t")
    n, effect = data.n.values[:, None], data.effect.values
    cut, shifted = stats.t.ppf(0.975, n - 1), stats.nct(n - 1, effect * n**0.5)
    exact = shifted.sf(cut) + shifted.cdf(-cut)
    errors = (data.rejected.mean("replicate").values - exact) / (exact * (1 - exact) / 300) ** 0.5
    assert np.abs(errors).max() < 3 and results.meta.metrics["rejected"].rate
    assert (results.data.status.sel(solver="ranks", n=20) == "excluded").all()

    (file,) = (project.folder / "reports/power").rglob("estimate-mean.csv")
    row = pd.read_csv(file).query("n == 10 and effect == 0.5").iloc[0]
    sd, values = 10**-0.5, data["mean"].sel(n=10, effect=0.5).values
    assert row.bias == pytest.approx(values.mean() - 0.5, abs=1e-4)
    assert (
        abs(row.rmse - sd) < 3 * row.rmse_mcse and abs(row.coverage - 0.95) < 3 * row.coverage_mcse
    )
    expected = [sd / 300**0.5, sd / 600**0.5, (0.95 * 0.05 / 300) ** 0.5]
    assert [row.bias_mcse, row.rmse_mcse, row.coverage_mcse] == pytest.approx(expected, rel=0.25)


def test_python_hears_of_bad_input_failed_runs_and_unreachable_functions(project):
    def run(**keys):
        return tensorsweep.run({"experiments": {"e": {"run": "sim.py:trial"} | keys}}, cores=1)

    with pytest.raises(InputError, match="'n' has no default"):
        run()
    with pytest.raises(InputError, match="top of its file"):
        run(run=lambda: 0)
    with pytest.raises(SweepError, match="ValueError: seven"):
        run(data={"n": 3}, grid={"sigma": [1, 7]}, headline="hitt")
    assert tensorsweep.load("e").data.status.values.ravel().tolist() == ["ok", "error"]
    assert "never returned this key" in (project.folder / "reports/e.html").read_text()


def test_keys_are_metrics_and_precision_and_search_work_on_them(project):
    common = {"run": "sim.py:trial", "data": {"effect": 0.3}}
    search = {"axis": "n", "from": 4, "to": 400}
    precise = common | {"grid": {"n": [4, 50, 99]}, "where": "n < 99", "statistic": "median"}
    experiments = {
        "e": precise | {"precision": {"metric": "hit", "within": 0.1}},
        "searched": common
        | {"search": search, "success": {"metric": "hit", "above": 0.5}, "replicates": 200}
        | {"grid": {"sigma": [1, 2]}, "where": "sigma == 1 and n > 9"},
    }
    project.write(experiments=experiments)
    project.cli("run", "-c1")
    results = tensorsweep.load("e")
    data = results.data.sel(solver="trial")
    assert list(results.meta.metrics)[:3] == ["first", "hit", "mean"]
    counts = (data.status == "ok").sum("replicate").values
    assert 10 < counts[0] < counts[1] < 200 and (data.status.sel(n=99) == "excluded").all()
    first = data.isel(replicate=0).sel(n=[4, 50])
    assert first.returned_n.values.tolist() == [4, 50] and first.success.values.tolist() == [0, 1]
    assert first.big.isnull().values.tolist() == [True, False]
    assert results.estimate(solver="trial", n=4)["draw"].shape == (2,)
    searched = project.open("searched").sel(solver="trial")
    kept = searched.sel(sigma=1)
    assert kept.threshold_50_low < (2 / 0.3) ** 2 < kept.threshold_50_high and kept.n.min() > 9
    assert (searched.status.sel(sigma=2) == "excluded").all()


def test_a_functions_runs_rest_on_no_code_that_plans_or_reports(project):
    project.write({"run": "sim.py:trial", "data": {"n": 3}})
    modules = project.plan().experiments[0].meta.solvers["trial"].code
    parts = {"config", "planning", "report", "statistics", "solvers"}
    assert "sim.py" in modules and not any(parts & set(name.split(".")) for name in modules)


def test_the_comparison_with_glmnet(project, fit):
    require("Rscript")
    shutil.copy(ROOT / "config/examples/glmnet.R", project.folder)
    data = {"shape": [5, 4, 3], "true_rank": 1, "true_sparsity": 2, "n_samples": 80}
    solvers = {"glmnet": {"use": "glmnet.R:fit"}, "lasso": {}}
    glmnet, lasso = (
        k.run for k in fit({"problem": "regression", "data": data, "solvers": solvers})
    )
    assert glmnet.metrics["rel_error"] < 0.1 and lasso.metrics["rel_error"] < 0.1
    assert glmnet.chosen["lambda"] > 0
    assert "the R package glmnet" in project.plan().experiments[0].settings[0].part.files


def test_where_drops_points_before_they_are_checked_and_keeps_the_cache(project):
    keys = {
        "problem": "regression",
        "solvers": {"ridge": {}, "pgd_tucker": {"grid": {"rank": [1, 3]}}},
    }
    keys |= {"data": {"shape": [4, 3], "true_rank": 1}, "grid": {"n_samples": [0, 20, 40]}}
    project.write(keys | {"where": "n_samples >= prod(shape) * rank"})
    plan = project.plan()
    (experiment,) = plan.experiments
    assert experiment.excluded.tolist() == [[[True, True], [False, True], [False, False]]] * 2
    assert len(find_workload(plan, experiment, project.ledger()).todo) == 2 + 3
    project.write(keys | {"grid": {"n_samples": [20, 40]}})
    assert [p.part for p in project.plan().experiments[0].points] == [
        p.part for p in experiment.points
    ]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("rnak > 1", "did you mean 'rank'"),
        ("rank = 1", "cannot read"),
        ("rank + 1", "must be true or false"),
        ("rank > 5", "false at every grid point"),
        ("rank > 1 & rank < 3", "write and, or"),
        ("1 / (rank - 1) > 0", "division by zero"),
        ("open('made', 'w') == 1", "unknown function"),
        ("rank.real > 1", "without a dot"),
    ],
)
def test_a_bad_where_is_named(project, where, message):
    project.write(toy(grid={"rank": [1, 2]}, where=where))
    with pytest.raises(InputError, match=f"experiments.e.where: .*{message}"):
        project.plan()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grid": {"n": [1], "efect": [1]}}, "did you mean 'effect'"),
        ({"problem": "regression"}, "not both"),
        ({"run": "sim.py"}, "sim.py:Name"),
        ({"run": {"command": "sim --n 3"}}, "as a list"),
        ({"run": {"command": [sys.executable, {"n": None}]}}, "in quotes"),
        ({"run": {"command": [sys.executable, "{m}"]}, "grid": {}}, "'m' has no default"),
        ({"run": {"command": ["./absent"]}}, "no program"),
        ({"headline": "n"}, "returned_n"),
        ({"metrics": {"mean": {"interval": ["a", "b"]}}}, "needs the `truth`"),
        ({"solvers": {"a": {"sigma": {"tune": [1, 2]}}}}, "no validation data"),
    ],
)
def test_a_bad_run_is_named(project, keys, message):
    project.write({"run": "sim.py:trial", "grid": {"n": [1, 2]}} | keys)
    with pytest.raises(InputError, match=message):
        project.plan()
