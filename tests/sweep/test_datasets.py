"""The dataset store can save time, but can never change an instance."""

import numpy as np
import pytest
import xarray as xr

from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.datasets.writer import write_store
from tensorsweep.sweep.execution.fitting.runner import make_trial

SYNTHETIC = {"shape": [5, 4], "true_rank": 2, "n_samples": 30}


def stored(project, data, **keys):
    experiment = {"problem": "regression", "data": data, "solvers": {"ridge": {}}, "replicates": 3}
    project.write(experiment, **keys)
    plan = project.plan()
    write_store(plan, plan.experiments[0])
    return plan.experiments[0]


def training_data(project, experiment, store):
    train = make_trial(
        experiment.options, experiment.points[0], 2, project.folder, store, False
    ).instance.train
    return np.column_stack([train.X.reshape(len(train.y), -1), train.y])


@pytest.mark.parametrize("data", [SYNTHETIC, {"source": "covid19"}])
@pytest.mark.parametrize("damage", [None, "delete", "flip", "truncate"])
def test_an_instance_is_the_same_from_a_sound_a_damaged_or_no_store(project, data, damage):
    experiment = stored(project, data)
    path = project.folder / "results/datasets/e.zarr"
    assert xr.open_zarr(path).load().data_vars
    chunks = [file for file in path.rglob("*") if file.is_file() and file.name != "zarr.json"]
    chunk = max(chunks, key=lambda file: file.stat().st_size)
    content = chunk.read_bytes()
    if damage == "delete":
        chunk.unlink()
    elif damage:
        chunk.write_bytes(content[:-8] + (b"" if damage == "truncate" else b"12345678"))
    store = Store(str(path))
    found = training_data(project, experiment, store)
    assert store.damaged == bool(damage)
    np.testing.assert_array_equal(found, training_data(project, experiment, Store("absent")))


def test_draws_beyond_the_budget_stay_out_and_the_truth_stays_in(project):
    stored(project, SYNTHETIC, storage={"draws_budget": "2kB"})
    names = xr.open_zarr("results/datasets/e.zarr").data_vars
    assert "truth" in names
    assert "design" not in names
