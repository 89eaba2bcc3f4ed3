"""`precision` adds replicates point by point, as a function of the ledger alone."""

import json
from pathlib import Path

import numpy as np
import pytest
from benchmarks.conclusions import SOLVER, run_in_process
from tests.support import TIMES, toy

from tensorsweep.errors import InputError

GRID = {"noise": [0.1, 1, 3]}
PRECISE = {"statistic": "mean", "precision": {"metric": "error", "within": 0.1}}


def computed(project, **keys):
    project.write(toy(**keys))
    return run_in_process(Path("sweep.yaml"))


def used(results):
    return (results.data["status"] == "ok").sum("replicate").values


def half_widths(results, metric):
    return ((results.table(metric, "high") - results.table(metric, "low")) / 2).to_numpy()


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_each_point_gets_the_replicates_that_it_needs(project, statistic):
    solvers = {"mean": {}, "shrunk": {"use": "mean", "shrink": 0.9}}
    results = computed(project, grid=GRID, solvers=solvers, **PRECISE | {"statistic": statistic})
    counts = used(results)
    assert (counts[0] == counts[1]).all()
    assert (
        10 == counts[0, 0] <= counts[0, 1] < counts[0, 2] == results.data.sizes["replicate"] < 600
    )
    assert (half_widths(results, "error") <= 0.1).all()
    assert half_widths(results, "error")[2, 0] > 0.07
    assert set(results.data["status"].values.flat) == {"ok", "not_needed"}


@pytest.mark.parametrize("bound", [1e-9, 1e9])
def test_a_rate_of_none_or_all_does_not_stop_at_zero_width(project, bound):
    precision = {"metric": "success", "within": 0.02}
    results = computed(project, success={"metric": "error", "below": bound}, precision=precision)
    assert 93 <= used(results).item() <= 186
    assert 0.01 < half_widths(results, "success").item() <= 0.02


def test_a_metric_of_booleans_is_a_rate(project):
    Path("rare.py").write_text("def rare(fit, instance):\n    return fit.level_ > 1.7\n")
    results = computed(
        project, metrics={"rare": "rare.py:rare"}, precision={"metric": "rare", "within": 0.02}
    )
    assert used(results).item() >= 93
    assert results.table("rare").to_numpy().item() == results.data["rare"].mean().item()


def test_splits_of_one_dataset_stop_once_more_would_not_help(project):
    X = np.random.default_rng(0).standard_normal((40, 2, 5))
    np.save("x.npy", X)
    np.save("y.npy", X.sum((1, 2)))
    experiment = {
        "problem": "regression",
        "data": {"source": "file", "x": "x.npy", "y": "y.npy"},
        "solvers": {"ridge": {"use": f"{SOLVER}:RowRidge"}},
        "precision": {"metric": "test_r2", "within": 0.001},
    }
    Path("sweep.yaml").write_text(json.dumps({"experiments": {"e": experiment}}))
    assert 20 <= used(run_in_process(Path("sweep.yaml"))).item() <= 80


def test_a_real_sweep_in_two_goes_gives_the_same_runs(project):
    expected = computed(project, grid=GRID, **PRECISE).data.drop_vars(TIMES)
    project.write(toy(grid=GRID, replicates=15, **PRECISE))
    assert project.results().data["status"].values.flat[0] == "pending"
    project.sweep(cores=2)
    assert used(project.results()).max() == 15
    project.write(toy(grid=GRID, **PRECISE))
    project.sweep()
    assert project.results().data.drop_vars(TIMES).equals(expected)
    assert "Nothing to compute" in project.sweep()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"precision": {"metric": "eror", "within": 1}}, "precision.*eror"),
        ({"precision": {"within": 1}}, "name its metric"),
        ({"precision": {"metric": "error", "within": 0}}, "within"),
        ({"headline": "psnr"}, "headline.*psnr"),
        ({"statistic": "average"}, "statistic"),
        ({"average_over": "image"}, "average_over.*image"),
        ({"average_over": ["shrink"], "grid": {"shrink": [0, 1]}}, "a solver's parameter"),
    ],
)
def test_mistakes_are_named(project, keys, message):
    project.write(toy(**keys))
    with pytest.raises(InputError, match=message):
        project.plan()


def test_a_folder_of_images_is_averaged_over_unless_told_not_to(project):
    from PIL import Image

    Path("set").mkdir()
    for name in "ab":
        Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16)).save(f"set/{name}.png")
    experiment = {"problem": "denoising", "data": {"image": "set"}, "solvers": {"dct": {}}}
    for keys, expected in (({}, ["image"]), ({"average_over": []}, [])):
        project.write(experiment | keys)
        assert project.plan().experiments[0].meta.average_over == expected
