"""Plug-ins as people really write them get the right data, parameters and identity."""

import weakref

import numpy as np
import pytest
from tests.support import toy

from tensorsweep.errors import InputError
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.datasets.writer import write_store
from tensorsweep.sweep.execution.fitting.runner import compute, make_trial

REGRESSION = {"problem": "regression", "data": {"shape": [4, 3], "true_rank": 1, "n_samples": 30}}


def planned(project, source, experiment):
    (project.folder / "mine.py").write_text(source)
    project.write(experiment)
    return project.plan().experiments[0]


def computed(project, experiment, order, point=0):
    """The runs of the settings in `order`, all on one instance."""
    store = Store(experiment.options.store)
    trial = make_trial(experiment.options, experiment.points[point], 0, project.folder, store, True)
    return [
        compute(trial, experiment.options, experiment.settings[k], ("", "", 0))[0] for k in order
    ]


@pytest.mark.parametrize("data", [REGRESSION["data"], {"source": "covid19"}])
@pytest.mark.parametrize("fit", ["y -= 5", "X *= 2", "X.shape = (len(X), -1)", "pass"])
def test_a_solver_that_works_in_place_cannot_change_the_next_run(project, data, fit):
    source = (
        f"class Rude:\n def fit(self, X, y): {fit}\n"
        " def predict(self, X):\n  X *= 0\n  return X.reshape(len(X), -1)[:, 0]"
    )
    solvers = {"rude": {"use": "mine.py:Rude"}, "pgd_tucker": {"rank": 1}}
    experiment = planned(project, source, REGRESSION | {"data": data, "solvers": solvers})
    before, rude, after = computed(project, experiment, [1, 0, 1])
    assert rude.status == "ok"
    assert after.metrics == before.metrics


@pytest.mark.parametrize("split", ["random", "k_fold"])
def test_a_run_holds_one_copy_of_large_samples_at_a_time(project, monkeypatch, split):
    data = {"source": "covid19", "split": split}
    solvers = {"ridge": {}, "pgd_tucker": {"rank": 1}}
    experiment = planned(project, "", REGRESSION | {"data": data, "solvers": solvers})
    expected = [run.metrics for run in computed(project, experiment, [0, 1])]
    copies, held = [], []

    def take_rows(array, rows):
        taken = array[rows]
        if array.ndim > 1:
            held.append(sum(len(copy()) for copy in copies if copy() is not None))
            copies.append(weakref.ref(taken))
        return taken

    monkeypatch.setattr("tensorsweep.problems.splits.take_rows", take_rows)
    monkeypatch.setattr("tensorsweep.problems.supervised.sources.base.WORKING_MEMORY", 0)
    assert [run.metrics for run in computed(project, experiment, [0, 1])] == expected
    assert len(held) >= 4 and max(held) < 100  # at most the test set of the fold before


def test_a_draw_through_a_closure_is_not_shared_between_grid_points(project):
    source = (
        "from tensorsweep.problems.api import Instance, Source\n"
        "class Scaled(Source):\n noise: float = 1\n def instance(self, context):\n"
        "  return Instance((context.draw('noise', lambda rng: self.noise * rng.random(9)),), 0)"
    )
    experiment = planned(
        project, source, toy(data={"source": "mine.py:Scaled"}, grid={"noise": [1, 9]})
    )
    write_store(project.plan(), experiment)
    low, high = (computed(project, experiment, [0], k)[0].metrics["error"] for k in (0, 1))
    assert high == pytest.approx(9 * low)


def test_the_file_that_only_names_a_solver_is_part_of_its_identity(project):
    source = "from sklearn.linear_model import Ridge as Model"
    experiment = REGRESSION | {"solvers": {"m": {"use": "mine.py:Model"}}}
    first = planned(project, source, experiment).settings[0].part.id
    assert (
        planned(project, source.replace("Ridge", "Lasso"), experiment).settings[0].part.id != first
    )


def test_keyword_arguments_that_go_to_a_parent_are_axes_too(project):
    source = (
        "from tensorsweep.solvers.regression import PGDTucker\n"
        "class Mine(PGDTucker):\n def __init__(self, **options): super().__init__(**options)"
    )
    keys = {"solvers": {"m": {"use": "mine.py:Mine"}}, "grid": {"rank": [1, 2]}}
    experiment = planned(project, source, REGRESSION | keys)
    assert [setting.parameters for setting in experiment.settings] == [{"rank": 1}, {"rank": 2}]


def test_values_keep_their_meaning_for_scikit_learn(project):
    def parameters(**given):
        solver = {"use": "sklearn.ensemble:RandomForestRegressor", **given}
        return repr(
            planned(project, "", REGRESSION | {"solvers": {"f": solver}}).settings[0].parameters
        )

    assert parameters(max_features="sqrt") == "{'max_features': 'sqrt'}"
    assert parameters(max_features=3) == "{'max_features': 3}"
    assert parameters(max_samples={"float": 1}) == "{'max_samples': 1.0}"
    with pytest.raises(InputError, match="a count or a share"):
        parameters(max_samples=1.0)


def test_a_whole_default_does_not_round_a_fractional_range(project):
    span = {"from": 0.01, "to": 1, "num": 3, "log": True}
    assert planned(project, "", toy(grid={"rank": span})).dims["rank"] == [0.01, 0.1, 1]


def test_odd_attributes_and_a_rejected_candidates_warning_do_no_harm(project):
    source = (
        "import warnings, numpy as np\nclass ConvergenceWarning(UserWarning): ...\n"
        "class Odd:\n def __init__(self, level=0): self.level_ = level\n def fit(self, values):\n"
        "  self.chosen_ = {0: np.int8(2), 'f': np.tanh}\n"
        "  self.trace_, self.n_iter_ = {'a': 1}, 'few'\n"
        "  if self.level_ > 50: warnings.warn('far', ConvergenceWarning)"
    )
    solvers = {"odd": {"use": "mine.py:Odd", "level": {"tune": [1, 99]}}}
    (run,) = computed(project, planned(project, source, toy(solvers=solvers)), [0])
    assert (run.status, run.chosen) == ("ok", {"level": 1, "0": 2, "f": repr(np.tanh)})


@pytest.mark.parametrize(
    ("data", "grid", "mean"),
    [
        ({"true_level": {"same_as": "rank"}}, {"rank": [1, 2]}, {}),
        ({"true_level": {"same_as": "r"}}, {"r": [1, 2]}, {"rank": {"same_as": "true_level"}}),
        ({}, {"z": {"zip": {"rank": [1, 2], "true_level": [1, 2]}}}, {}),
    ],
)
def test_every_way_of_telling_a_solver_the_truth_is_labelled_oracle(project, data, grid, mean):
    solvers = {"mean": mean, "blind": {"use": "mean", "rank": 2}}
    infos = planned(project, "", toy(data=data, grid=grid, solvers=solvers)).meta.solvers
    assert (infos["mean"].oracle, infos["blind"].oracle) == (["rank"], [])
