"""Fits and scores have separate identities: a new metric is computed from kept fits."""

import numpy as np
import pytest
from tests.support import toy

SOLVER = """
import threading, time
import numpy as np

LAST = {}

class Slow:
    def __init__(self, kind="plain"):
        self.kind = kind

    def fit(self, X, y):
        with open("fits.log", "a") as log:
            print(self.kind, file=log)
        time.sleep(0.01)
        self.coef_ = np.linalg.lstsq(X.reshape(len(X), -1), y)[0].reshape(X.shape[1:])
        LAST["coef"] = self.coef_
        if self.kind == "opaque":
            self.lock_ = threading.Lock()

    def predict(self, X):
        return np.tensordot(X, LAST["coef"] if self.kind == "global" else self.coef_, 2)
"""
METRICS = """
def largest_weight(fitted, instance):
    return np.abs(fitted.coef_).max()

def test_error(fitted, instance):
    (test,) = instance.truth
    return np.abs(fitted.predict(test.X) - test.y).mean()

def train_error(fitted, instance):
    return np.abs(fitted.predict(instance.train.X) - instance.train.y).mean()
"""


def experiment(*metrics, kinds=("plain", "opaque")):
    return {
        "problem": "regression",
        "data": {"source": "covid19", "split": "k_fold", "n_folds": 2},
        "solvers": {kind: {"use": "mine.py:Slow", "kind": kind} for kind in kinds} | {"ridge": {}},
        "metrics": {name: f"mine.py:{name}" for name in metrics},
        "replicates": 2,
    }


def fitted(project):
    """The kinds of solver that were fitted since the last call."""
    log = project.folder / "fits.log"
    kinds = sorted(log.read_text().split()) if log.exists() else []
    log.unlink(missing_ok=True)
    return kinds


def afresh(project, *metrics, **keys):
    project.write(experiment(*metrics, **keys))
    for file in project.folder.glob("results/ledger/*"):
        file.unlink()
    project.sweep()
    return project.results().data


def test_adding_and_editing_a_metric_refits_nothing(project):
    (project.folder / "mine.py").write_text(SOLVER)
    project.write(experiment())
    project.cli("run", "-c1")
    before = project.open()
    assert len(fitted(project)) == 8

    (project.folder / "mine.py").write_text(SOLVER + METRICS)
    project.write(experiment("largest_weight", "test_error"))
    assert "6 to score from kept fits" in project.cli("plan")
    assert "scored 6 runs from kept fits" in project.cli("run", "-c1")
    added = project.open()
    assert added[list(before.data_vars)].equals(before)

    project.edit("mine.py", "np.abs(fitted.coef_).max()", "2 * np.abs(fitted.coef_).max()")
    assert project.results().meta.stale == {"not yet scored by largest_weight": 6}
    project.sweep()
    edited = project.results().data
    assert not fitted(project)
    np.testing.assert_array_equal(edited.largest_weight, 2 * added.largest_weight)
    names = ["largest_weight", "test_error"]
    assert edited[names].equals(afresh(project, *names)[names])


def test_only_the_runs_whose_kept_fit_will_not_do_are_fitted_again(project):
    kinds = ("global", "plain", "opaque")
    (project.folder / "mine.py").write_text(SOLVER + METRICS)
    project.write(experiment(kinds=kinds))
    project.sweep()
    fitted(project)
    project.write(experiment("train_error", kinds=kinds))
    planned = project.cli("plan")
    assert "4 to score from kept fits" in planned
    for kind in ("opaque", "global"):
        assert f"2 to fit again: a metric needs predict of {kind}" in planned
    project.sweep()
    assert fitted(project) == ["global"] * 4 + ["opaque"] * 4
    found = project.results().data.train_error
    assert found.equals(afresh(project, "train_error", kinds=kinds).train_error)

    (project.folder / "results/fits.sqlite").write_bytes(b"damaged" * 1000)
    project.write(experiment("largest_weight", kinds=kinds))
    assert "8 to fit again: the fit was not kept" in project.cli("plan")
    project.sweep()
    assert project.results().data.largest_weight.notnull().all()


@pytest.mark.parametrize("later", [False, True])
def test_a_metric_that_fails_or_does_not_apply_costs_only_its_own_value(project, later):
    (project.folder / "extra.py").write_text(
        "def rude(fitted, instance):\n fitted.level_ = 0\n instance.train[0][:] = 0\n return 1\n"
        "def nan(fitted, instance): return float('nan')\n"
        "def none(fitted, instance): return None\n"
        "def raises(fitted, instance): return fitted.absent_\n"
        "def gap(fitted, instance): return fitted.level_ - instance.train[0].mean() + 7\n"
    )
    if later:
        project.write(toy())
        project.sweep()
    names = ("rude", "nan", "none", "raises", "gap")
    project.write(toy(metrics={name: f"extra.py:{name}" for name in names}))
    project.sweep()
    results = project.results()
    assert (results.data.status.item(), results.data.gap.item()) == ("ok", 7)
    assert results.data.error.notnull().all()
    failures = {name: next(iter(why)) for name, why in results.meta.metric_failures.items()}
    assert failures.keys() == {"nan", "raises"}
    assert "no attribute 'absent_'" in failures["raises"]
    assert "Nothing to compute" in project.sweep()


def test_experiments_that_share_fits_each_get_their_own_metrics(project):
    (project.folder / "mine.py").write_text(SOLVER + METRICS)
    names = ("largest_weight", "test_error")
    project.write(experiments={name: experiment(name, kinds=["plain"]) for name in names})
    project.sweep()
    assert len(fitted(project)) == 4
    assert "Nothing to compute" in project.sweep()
