"""The grid language, read through the planner."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support import toy

from tensorsweep.sweep.config.values import canonical, expand, text
from tensorsweep.sweep.planning.run_table import make_run_table


def planned(project, **keys):
    project.write(toy(**keys))
    return project.plan().experiments[0]


def keys_of(project):
    return {key for _, key, _ in make_run_table(project.plan().experiments[0], project.ledger())}


def parameter(experiment, name):
    values = [setting.parameters.get(name) for setting in experiment.settings]
    return np.array(values, object)[experiment.setting_of].tolist()


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ({"from": 300, "to": 1100, "step": 400}, [300, 700, 1100]),
        ({"from": 0, "to": 0.3, "step": 0.1}, [0, 0.1, 0.2, 0.3]),
        ({"from": -0.3, "to": 0.1, "step": 0.1}, [-0.3, -0.2, -0.1, 0, 0.1]),
        ({"from": 0, "to": 1, "num": 3}, [0, 0.5, 1]),
        ({"from": 1e-3, "to": 1, "num": 4, "log": True}, [0.001, 0.01, 0.1, 1]),
    ],
)
def test_ranges_hold_the_values_that_a_person_would_type(written, values):
    assert expand(written) == values


@given(st.integers(-(10**9), 10**9))
def test_a_whole_float_is_its_integer(number):
    assert text(canonical([float(number)])) == text(canonical((number,)))


def test_a_log_range_of_counts_is_rounded(project):
    span = {"from": 10, "to": 100, "num": 3, "log": True}
    experiment = planned(project, grid={"n_samples": span, "noise": span})
    assert experiment.dims["n_samples"] == [10, 32, 100]
    assert experiment.dims["noise"][1] == pytest.approx(1000**0.5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_means_what_was_meant(project, encoding):
    (project.folder / "sweep.yaml").write_text(
        "experiments:\r\n  1.10:\r\n    problem: toy.py:PROBLEM\r\n"
        "    grid: {noise: [0, 0.0, 1e-3], n_samples: [010, 1e2]}\r\n"
        "    solvers:\r\n      mean: {shrink: 1, robust: no}\r\n      no: {use: mean}\r\n",
        encoding,
    )
    experiment = project.plan().experiments[0]
    assert experiment.name == "1.10"
    assert experiment.dims == {
        "solver": ["mean", "no"],
        "noise": [0, 0.001],
        "n_samples": [10, 100],
    }
    assert repr(experiment.settings[0].parameters) == "{'robust': False, 'shrink': 1.0}"


def test_a_solvers_value_overrides_the_axis_and_is_broadcast(project):
    solvers = {"mean": {}, "fixed": {"use": "mean", "rank": 4}}
    experiment = planned(project, grid={"rank": [2, 3]}, solvers=solvers)
    assert parameter(experiment, "rank") == [[2, 3], [4, 4]]
    assert experiment.meta.solvers["fixed"].axes == []
    assert len(keys_of(project)) == 3


def test_zipped_axes_share_a_dimension(project):
    zipped = {"zip": {"shape": [[5, 5], [6, 7]], "rank": [2, 3]}}
    experiment = planned(project, grid={"size": zipped})
    data = project.results().data
    assert data["size"].values.tolist() == ["5x5", "6x7"]
    assert data["rank"].dims == ("size",)
    assert parameter(experiment, "rank") == [[2, 3]]
    assert [point.shape for point in experiment.points] == [(5, 5), (6, 7)]


def test_own_axes_are_dimensions_along_which_others_are_broadcast(project):
    solvers = {
        "a": {"use": "mean", "grid": {"rank": [1, 2]}},
        "b": {"use": "mean", "grid": {"rank": [3, 4], "shrink": [0.5]}},
    }
    experiment = planned(project, solvers=solvers)
    assert list(experiment.dims) == ["solver", "a_rank", "b_rank", "shrink"]
    assert np.squeeze(parameter(experiment, "rank")).tolist() == [
        [[1, 1], [2, 2]],
        [[3, 4], [3, 4]],
    ]


def test_ties_follow_their_leader_and_truth_is_labelled_oracle(project):
    experiment = planned(
        project,
        data={"n_samples": {"same_as": "true_level", "times": 10}},
        grid={"true_level": [1, 2], "rank": {"same_as": "true_level", "times": 2}},
    )
    assert parameter(experiment, "rank") == [[2, 4]]
    assert [point.parameters["n_samples"] for point in experiment.points] == [10, 20]
    assert experiment.meta.solvers["mean"].oracle == ["rank"]
    assert project.results().parameters(true_level=2)["n_samples"] == 20


def test_an_impossible_point_is_infeasible_with_its_reason(project):
    planned(project, grid={"rank": [4, 5]})
    results = project.results()
    assert results.data.status.values.ravel().tolist() == ["pending", "infeasible"]
    assert results.details.message.sel(rank=5).item() == "the rank is too high"


def test_identity_ignores_names_order_and_spelled_out_defaults(project):
    project.write(toy(grid={"noise": [1, 2], "rank": [1, 2]}))
    first = keys_of(project)
    other = toy(
        grid={"rank": [2, 1], "noise": [2.0, 1]},
        data={"n_samples": 10},
        solvers={"renamed": {"use": "mean", "shrink": 0}},
    )
    project.write(experiments={"another": other})
    assert keys_of(project) == first
    project.write(other, seed=1)
    assert not keys_of(project) & first


def test_identity_follows_a_files_content_and_not_its_name(project):
    rng = np.random.default_rng(0)

    def keys_with(name, y):
        np.savez(name, x=np.arange(120.0).reshape(20, 3, 2), y=y, z=-y)
        files = {key: {"path": name, "key": key} for key in "xy"}
        data = {"source": "file", **files}
        project.write({"problem": "regression", "data": data, "solvers": {"ridge": {}}})
        return keys_of(project)

    y = rng.random(20)
    assert keys_with("a.npz", y) == keys_with("b.npz", y) != keys_with("a.npz", y + 1)
    before = keys_of(project)
    project.edit("sweep.yaml", '"key": "y"', '"key": "z"')
    assert keys_of(project) != before
