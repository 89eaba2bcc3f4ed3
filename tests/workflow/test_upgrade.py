"""What version 0.1.0 stored still opens. `released/format-1.tar.xz` is a folder that it wrote."""

import shutil

import numpy as np
import pytest
from tests.support import ROOT

import tensorsweep
from tensorsweep.sweep.datasets.store import checksum

NAMES = ("grid", "classes", "search", "completion")


@pytest.fixture
def released(project):
    shutil.unpack_archive(ROOT / "tests/released/format-1.tar.xz", project.folder, filter="data")
    return project


def test_every_store_opens_whole(released):
    ledger = released.ledger()
    assert (len(ledger.runs), ledger.damage) == (8 + 2 + 12 + 1, [])
    for name in NAMES:
        assert tensorsweep.load(name).data.equals(released.open(name))
        store = released.open(f"datasets/{name}")
        assert store.recipes
        for entry in store.recipes.values():
            first = store[entry["array"][0]].values[: entry["chunk"]]
            assert checksum(first) == entry["checksums"][0]
    assert tensorsweep.load("grid").estimate(solver="mine", n_samples=20)["coef"].shape == (4, 3)


def test_a_report_shows_the_recorded_runs_as_stale_until_they_are_computed_again(released):
    before = {name: released.open(name) for name in NAMES}
    assert "8 stale: tensorsweep was upgraded" in released.cli("plan")
    released.cli("report", "-c1")
    for name, old in before.items():
        shown = released.open(name)
        assert shown[list(old.data_vars)].equals(old)
        assert (shown.stale == (old.status != "infeasible")).all()
        assert "tensorsweep was upgraded" in (released.folder / f"reports/{name}.html").read_text()

    released.cli("run", "-c1")
    assert not any(released.open(name).stale.any() for name in NAMES)
    grid = tensorsweep.load("grid")
    np.testing.assert_array_equal(grid.details.previous_rel_error, before["grid"].rel_error)
    for name in ("rel_error", "largest_weight"):
        np.testing.assert_allclose(
            *(d[name].sel(solver="mine") for d in (grid.data, before["grid"]))
        )
