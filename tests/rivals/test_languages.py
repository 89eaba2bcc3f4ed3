"""Functions in R, Octave and another Python give what the same function gives in this process."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from tests.rivals.agreement import check_least_squares_agree
from tests.support import require

from tensorsweep.errors import InputError
from tensorsweep.sweep.planning.workload import find_workload

TENSORS = {"shape": [2, 4, 3], "true_rank": 2, "n_samples": 60}
REGRESSION = {"problem": "regression", "data": TENSORS}
CLASSES = {"problem": "classification", "data": TENSORS}
FRAMES = {"shape": [2, 4, 3], "true_rank": 1, "true_frame_rank": 1, "ratio": 2}
CASES = {
    "regression": (REGRESSION, "least_squares"),
    "regression by predict": (REGRESSION, "nearest"),
    "classification": (CLASSES, "least_squares"),
    "classification by predict": (CLASSES, "nearest"),
    "phase retrieval": ({"problem": "phase_retrieval", "data": FRAMES}, "backproject"),
    "dictionary": ({"problem": "dictionary", "data": {"shape": [4, 3]}}, "first_samples"),
    "denoising": ({"problem": "denoising", "data": {"source": "chelsea", "crop": 24}}, "darken"),
}


@pytest.mark.parametrize("case", CASES)
def test_every_problem_agrees_with_python(fit, foreign, case):
    experiment, name = CASES[case]
    solvers = {"there": foreign(name), "here": {"use": f"rivals.py:{name}"}}
    there, here = fit(experiment | {"solvers": solvers})
    assert (
        (there.run.status, there.run.message) == (here.run.status, here.run.message) == ("ok", "")
    )
    assert there.run.metrics == pytest.approx(here.run.metrics, rel=1e-4)
    for key, array in here.estimate().items():
        np.testing.assert_allclose(there.estimate()[key], array, rtol=1e-4, atol=1e-4)
    if case == "regression":
        assert there.run.metrics["rel_error"] < 0.05
        assert there.fits()[0].corner_ == here.fits()[0].corner_


def test_least_squares_agrees_in_r_octave_and_python(project):
    check_least_squares_agree(project)


def test_a_run_gets_its_parameters_and_a_seed_for_each_replicate(fit, foreign):
    solvers = {"a": foreign("draw"), "b": foreign("draw", shift=2)}
    data = {"n": 5, "shift": 0, "label": "é \"'", "sizes": [1, 2, 3]}
    experiment = {"run": "rivals.py:draw", "data": data, "solvers": solvers}
    (a, b), (again, _), (other, _) = (fit(experiment, replicate) for replicate in (0, 0, 1))
    assert a.run.metrics.keys() == {"mean", "positive"}
    assert (a.run.metrics["positive"], b.run.metrics["positive"]) == (False, True)
    assert b.run.metrics["mean"] == pytest.approx(a.run.metrics["mean"] + 2)
    assert a.run.metrics == again.run.metrics != other.run.metrics
    assert a.run.chosen == {"label": "é \"'"}
    assert a.estimate()["table"].tolist() == [[11, 21, 31], [12, 22, 32]]


def test_cpu_time_covers_an_interpreter_and_what_it_starts(fit):
    busy = "import time\nend = time.process_time() + 0.1\nwhile time.process_time() < end: pass\n"
    source = (
        f"import subprocess, sys\nBUSY = {busy!r}\nkept = []\ndef own():\n exec(BUSY, {{}})\n"
        " subprocess.run([sys.executable, '-SEc', BUSY])\n"
        " words = [sys.executable, '-SEuc', BUSY + 'print(); input()']\n"
        " kept.append(subprocess.Popen(words, stdin=-1, stdout=-1, stderr=-3))\n"
        " return {'read': len(kept[-1].stdout.readline())}"
    )
    (found,) = fit({"run": {"use": "own.py:own", "interpreter": sys.executable}}, own_py=source)
    assert found.run.cpu_seconds > 0.28  # 0.1 s each: itself, an ended child and a living one


def test_errors_and_warnings_keep_their_own_traceback(fit, foreign):
    faults = {"grid": {"fault": ["error", "warning", "crash", ""]}}
    found = fit(REGRESSION | {"solvers": {"s": foreign("least_squares", **faults)}})
    error, warning, crash, healthy = (one.run for one in found)
    statuses = [run.status for run in (error, warning, crash, healthy)]
    assert statuses == ["error", "ok", "crashed", "ok"]
    place = {"R": "helper.R, line 3", "Octave": "helper.m, line 4", "Python": "helper.py, line 8"}
    assert "something is amiss" in error.message.splitlines()[0]
    assert place[foreign.language] in error.message and "in least_squares" in error.message
    assert "something is amiss" in warning.message and "helper" in warning.message
    assert "serve" not in error.message + warning.message
    assert "SIGKILL" in crash.message and healthy.message == ""


def test_a_hang_a_crash_and_edits_in_a_real_sweep(project, foreign):
    def stale():
        plan = project.plan()
        return find_workload(plan, plan.experiments[0], project.ledger()).stale

    (project.folder / "metric.py").write_text(
        "def first(fit, instance): return fit.predict(instance.train.X)[0] - instance.train.y[0]"
    )
    faulty = foreign("least_squares", grid={"fault": ["hang", "crash", ""]})
    solvers = {"s": faulty, "near": foreign("nearest"), "ridge": {}}
    keys = {"solvers": solvers, "timeout": 2, "metrics": {"first": "metric.py:first"}}
    project.write(REGRESSION | keys)
    project.sweep(status=1)
    data = project.results().data.isel(replicate=0)
    assert data.status.sel(solver="s").values.tolist() == ["timeout", "crashed", "ok"]
    assert (data["first"].sel(solver="near") == 0).all()
    assert 0 < data.cpu_seconds.sel(solver="s", fault="") < 0.2  # without the interpreter's start
    assert not stale()

    suffix = {"R": "R", "Octave": "m", "Python": "py"}[foreign.language]
    project.edit(
        f"helper.{suffix}",
        "shrinkage = 1".replace("=", "<-" if suffix == "R" else "="),
        "shrinkage = 0.5",
    )
    assert any(f"helper.{suffix}" in reason for reason in stale())
    solvers["s"] = foreign("least_squares", fault="")
    project.write(REGRESSION | keys)
    project.sweep()
    assert project.results().data.rel_error.sel(solver="s").item() == pytest.approx(0.5, abs=0.02)
    script = solvers["s"]["use"].partition(":")[0]
    project.edit(script, "* scale", "* 2 * scale")
    assert any(script in reason for reason in stale())


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("a.R:fit", "library(absent)\nfit <- function(X, y) 0", "absent"),
        ("a.R:fit", "fit <- function(X, y) absent::f(X)", "R package absent is not installed"),
        ("a.R:fit", "fit <- function(X, y) {\nrequire(absent)\n}", "absent is not installed"),
        ("a.R:fit", "fit <- function(X, y) {", "unexpected end of input"),
        ("a.R:fit", "fitt <- function(X, y) 0", "no function fit; it defines fitt"),
        ("a.R", "", "also name the function"),
        ("a.R:fit", "fit <- function(X, y, lambda) 0", "'lambda' has no default"),
        ("a.m", "function r = a(X, y, p)\npkg load absent\nend", "package absent is not installed"),
        ("a.m", "function r = a(X, y, p)\nr = (;\nend", "parse error"),
        ("a.m", "function [coef, b] = a(X, y)\nend", "return one struct"),
        ("a.m", "function r = a(X)\nend", r"must take \(X, y, parameters\)"),
    ],
)
def test_plan_names_what_is_missing(project, file, text, message):
    require("Rscript" if ".R" in file else "octave-cli")
    (project.folder / file.partition(":")[0]).write_text(text)
    project.write(REGRESSION | {"solvers": {"s": {"use": file}}})
    with pytest.raises(InputError, match=message):
        project.plan()


def test_habits_of_interactive_code_do_not_stop_an_interpreter(fit):
    require("Rscript")
    require("octave-cli")
    tidy, stuck, closing = fit(
        {"run": "tidy.m", "solvers": {"a": {}, "b": {"use": "stuck.m"}, "c": {"use": "a.R:f"}}},
        tidy_m="\ufeff% é\r\nfunction r = tidy()\r\nclear all; fclose('all'); r.a = 1;\r\nend",
        stuck_m="function r = stuck()\nkeyboard\nend",
        a_R="\ufeff# é\r\nf <- function() {closeAllConnections(); c(a = 1)}\r\ng <- \\() absent::h",
    )
    assert tidy.run.metrics == closing.run.metrics == {"a": 1}
    assert "keyboard cannot be used" in stuck.run.message


def test_plan_names_a_misspelt_parameter_or_a_missing_interpreter(project, foreign, monkeypatch):
    project.write(REGRESSION | {"solvers": {"s": foreign("least_squares", scalle=2)}})
    with pytest.raises(InputError, match="did you mean 'scale'"):
        project.plan()
    project.write(REGRESSION | {"solvers": {"s": foreign("nearest") | {"interpreter": "no/such"}}})
    with pytest.raises(InputError, match="no/such is no program"):
        project.plan()
    if foreign.language != "Python":
        monkeypatch.setenv("PATH", "")
        project.write(REGRESSION | {"solvers": {"s": foreign("nearest")}})
        with pytest.raises(InputError, match=f"{foreign.language} is needed"):
            project.plan()


def test_a_class_runs_in_an_environment_that_has_only_numpy(project, fit, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    (site,) = Path("bare").glob("lib/*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).glob("numpy*"):
        (site / package.name).symlink_to(package)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = (
        "import importlib.util, rivals\n"
        "class Model:\n def __init__(self, scale: float = 1, random_state=None):\n"
        "  self.chosen_ = {'seed': random_state, 'scale': type(scale).__name__}\n"
        " def fit(self, X, y):\n  self.coef_ = rivals.least_squares(X, y)['coef']\n"
        "  self.n_iter_ = 2 + bool(importlib.util.find_spec('scipy'))\n"
        " def predict(self, X): return X.reshape(len(X), -1) @ self.coef_.ravel()\n"
    )
    here = {"use": "own.py:Model", "scale": 2}
    solvers = {"apart": here | {"interpreter": "bare/bin/python"}, "here": here}
    apart, here = (one.run for one in fit(REGRESSION | {"solvers": solvers}, own_py=source))
    assert (apart.iterations, here.iterations) == (2, 3)
    assert (apart.metrics, apart.chosen) == (here.metrics, here.chosen)
    solvers = {"s": {"use": "sklearn.svm:SVR", "interpreter": "bare/bin/python"}}
    with pytest.raises(InputError, match="No module named 'sklearn'"):
        fit(REGRESSION | {"solvers": solvers})


def test_a_scikit_learn_classifier_works_in_another_interpreter(fit):
    here = {"use": "sklearn.linear_model:LogisticRegression"}
    solvers = {"apart": here | {"interpreter": sys.executable}, "here": here}
    apart, here = (one.run for one in fit(CLASSES | {"solvers": solvers}))
    assert apart.metrics == pytest.approx(here.metrics) and "cosine" in apart.metrics


PROGRAM = """
import json, sys
print("starting {")
if sys.argv[1] == "fail": sys.exit("it cannot be")
if sys.argv[1] != "mute":
    print(json.dumps({"seed": int(sys.argv[2]), "said": sys.argv[1]}, indent=1))
"""


def test_a_command_gets_its_words_as_they_are(fit):
    words = ["fail", "mute", "$HOME; `id` {n}", [1, True]]
    command = [sys.executable, "program.py", "{word}", "{seed}"]
    experiment = {"run": {"command": command}, "grid": {"word": words}}
    fail, mute, odd, listed = (one.run for one in fit(experiment, program_py=PROGRAM))
    assert fail.status == mute.status == "error"
    assert "status 1: it cannot be" in fail.message and "one JSON object" in mute.message
    assert (odd.chosen["said"], json.loads(listed.chosen["said"])) == (words[2], words[3])
    assert odd.metrics == listed.metrics != fit(experiment, 1)[2].run.metrics
