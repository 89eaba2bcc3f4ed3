"""Each mistake is refused in one line that names the file, the key and the fix."""

import numpy as np
import pytest

from tensorsweep.errors import InputError

BASE = {
    "problem": "regression",
    "data": {"shape": [6, 5], "true_rank": 2},
    "solvers": {"tpgd": {"rank": 2}},
}
FILES = {"source": "file", "x": "x.npy"}


def refusal(project):
    with pytest.raises(InputError) as caught:
        project.plan()
    message = str(caught.value)
    assert message.startswith("sweep.yaml: ")
    assert "\n" not in message
    assert not (project.folder / "results").exists()
    return message


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"problem": "regresion"}, ["e.problem", "did you mean 'regression'"]),
        ({"solvers": {"tpdg": {}}}, ["e.solvers.tpdg", "did you mean 'tpgd'"]),
        ({"solvers": {"tpgd": {"rnak": 2}}}, ["solvers.tpgd", "did you mean 'rank'"]),
        ({"solvers": {"tpgd": {"rank": [2, 2, 2]}}}, ["solvers.tpgd", "3 entries", "2 modes"]),
        ({"solvers": {"tpgd": {"rank": {"from": 1, "to": 2}}}}, ["put it under grid"]),
        ({"solvers": {"tpgd": {"rank": {"same_as": "true_rnk"}}}}, ["did you mean 'true_rank'"]),
        ({"solvers": {"m": {"use": "absent.py:M"}}}, ["absent.py does not exist"]),
        ({"solvers": {"m": {"use": "toy.py:Meen"}}}, ["has no 'Meen'", "Mean"]),
        ({"solvers": {"m": {"use": "toy.py:Mean"}}}, ["needs a method predict()"]),
        ({"solvers": {"m": {"use": "broken.py:M"}}}, ["NameError", "broken.py, line 1"]),
        ({"grid": {"n_sample": [9]}}, ["e.grid.n_sample", "did you mean 'n_samples'"]),
        ({"grid": {"noise": []}}, ["grid.noise", "empty"]),
        ({"grid": {"noise": "0.1, 0.4"}}, ["[0.1, 0.4]"]),
        ({"grid": {"noise": [-1]}}, ["noise", "-1"]),
        ({"grid": {"true_rank": [1]}}, ["also set under data"]),
        ({"grid": {"z": {"zip": {"noise": [1, 2], "n_samples": [9]}}}}, ["noise has 2", "has 1"]),
        ({"grid": {"noise": {"from": 0, "to": 1, "num": 10**4}}, "replicates": 10**4}, ["limit"]),
        ({"grid": {"noise": [1]}, "solvers": {"m": {"use": "own.py:M"}}}, ["write data.noise"]),
        ({"replicate": 3}, ["experiments.e", "did you mean 'replicates'"]),
        ({"replicates": 0}, ["e.replicates", "greater than 0"]),
        ({"data": {"shpe": [3, 3]}}, ["e.data", "did you mean 'shape'"]),
        ({"data": FILES | {"y": "nowhere.npy"}}, ["nowhere.npy does not exist"]),
        ({"data": FILES | {"y": "short.npy"}}, ["short.npy", "20", "19"]),
        ({"data": FILES | {"x": "holes.npy", "y": "y.npy"}}, ["holes.npy", "NaN"]),
        ({"success": {"metric": "rel_eror", "below": 1}}, ["did you mean 'rel_error'"]),
        ({"search": {"axis": "n_samples", "from": 5, "to": 50}}, ["needs a criterion"]),
    ],
)
def test_a_mistake_in_an_experiment(project, keys, words):
    x = np.ones((20, 3, 2))
    np.save("x.npy", x), np.save("y.npy", np.arange(20.0)), np.save("short.npy", np.arange(19.0))
    x[3, 1, 1] = np.nan
    np.save("holes.npy", x)
    (project.folder / "broken.py").write_text("oops")
    (project.folder / "own.py").write_text("class M:\n def __init__(self, noise=0): ...")
    project.write(BASE | keys)
    message = refusal(project)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("name", ["../up", "a/b", "index", "Index", ".hidden", "a b", "$(x)", ""])
def test_a_name_that_is_no_safe_file_name(project, name):
    project.write(experiments={name: BASE})
    assert "name" in refusal(project)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("seed: 1\nseed: 2\n", 'line 2: duplicate key "seed"'),
        ("experiments:\n\te: {}\n", "not tabs"),
        ("seed:\xa01\nexperiments: {}", "non-breaking spaces"),
        ("experiments: [", "line 1"),
        ("", "should be a mapping"),
        ("experiment: {}", "did you mean 'experiments'"),
    ],
)
def test_a_malformed_file(project, content, words):
    (project.folder / "sweep.yaml").write_text(content)
    assert words in refusal(project)


def test_absent_data_skips_an_optional_experiment(project):
    project.write(BASE | {"data": FILES | {"y": "y.npy"}, "optional": True})
    assert "x.npy does not exist" in project.plan().experiments[0].meta.skipped
