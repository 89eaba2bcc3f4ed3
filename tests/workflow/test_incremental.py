"""What a change makes the real Snakemake and Dask do, on a copy of the project that we can edit."""

import shutil

import pytest
from tests.support import ROOT, TIMES, Project

PACKAGE = "pipeline/tensorsweep"


def config(n_samples=(40,), solvers=("pgd_tucker", "mine"), replicates=2):
    blocks = {
        "pgd_tucker": {"rank": 2},
        "tpgd": {"rank": 2, "sparsity": 4},
        "mine": {"use": "my_solver.py:Ridge"},
    }
    return {
        "problem": "regression",
        "data": {"shape": [5, 4], "true_rank": 2},
        "grid": {"n_samples": list(n_samples)},
        "solvers": {name: blocks[name] for name in solvers},
        "replicates": replicates,
    }


GROWN = config((40, 60), ("pgd_tucker", "mine", "tpgd"), 3)


class Checkout(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.env["PYTHONPATH"] = str(folder / "pipeline")
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    def snakemake(self, cores=1):
        """The output, and how many runs the ledger gained."""
        before = sum(len(batch.runs) for batch in self.ledger().batches)
        process = self.start("snakemake", "--cores", str(cores), "--configfile", "sweep.yaml")
        output = self.finish(process)
        return output, sum(len(batch.runs) for batch in self.ledger().batches) - before

    def written(self):
        files = ("results/datasets/e.zarr/zarr.json", "results/e.zarr/zarr.json", "reports/e.html")
        return [(self.folder / file).stat().st_mtime_ns for file in files]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("finished"))
    for folder in ("pipeline", "workflow", "profiles", "config"):
        shutil.copytree(ROOT / folder, checkout.folder / folder)
    for file in ("Snakefile", "config/starter/my_solver.py"):
        shutil.copy(ROOT / file, checkout.folder)
    checkout.write(config())
    assert checkout.snakemake()[1] == 4
    return checkout


@pytest.fixture
def checkout(finished, tmp_path):
    """Moving a project must not make anything stale, so each test gets a moved copy."""
    shutil.copytree(finished.folder, tmp_path / "moved")
    return Checkout(tmp_path / "moved")


pytestmark = pytest.mark.xdist_group("incremental")


def test_the_outputs_are_as_documented_and_only_the_given_config_runs(finished):
    data = finished.open()
    assert data.status.dims == ("solver", "n_samples", "replicate")
    assert {"rel_error", "test_rmse", "test_r2", "seconds", "iterations"} <= set(data.data_vars)
    assert data.sel(solver="pgd_tucker", n_samples=40).rel_error.max() < 0.5
    assert {page.name for page in finished.folder.glob("reports/*.html")} == {
        "e.html",
        "index.html",
    }


def test_a_second_run_does_nothing_and_a_report_edit_rebuilds_only_reports(finished):
    before = finished.written()
    assert finished.snakemake()[1] == 0
    assert finished.written() == before
    with (finished.folder / PACKAGE / "report/build.py").open("a") as file:
        file.write("\nNEW = 1\n")
    assert finished.snakemake()[1] == 0
    assert [a != b for a, b in zip(before, finished.written(), strict=True)] == [False, False, True]


def test_a_comment_and_a_reordering_compute_nothing(checkout):
    checkout.edit("my_solver.py", "class Ridge:", "class Ridge:  # mine")
    checkout.edit(
        f"{PACKAGE}/solvers/supervised/projected/pgd_tucker.py", "\nclass ", "\n# A note.\nclass "
    )
    checkout.write(config(solvers=("mine", "pgd_tucker")))
    shutil.rmtree(checkout.folder / ".snakemake")
    assert checkout.snakemake()[1] == 0
    assert checkout.open().solver.values.tolist() == ["mine", "pgd_tucker"]


def test_growth_computes_only_the_new_and_two_workers_agree_with_one(checkout):
    checkout.write(GROWN)
    assert checkout.snakemake(cores=1)[1] == 18 - 4
    alone = checkout.open().drop_vars(TIMES)
    shutil.rmtree(checkout.folder / "results/ledger")
    assert checkout.snakemake(cores=2)[1] == 18
    assert checkout.open().drop_vars(TIMES).equals(alone)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("my_solver.py", "my_solver.py"),
        (f"{PACKAGE}/solvers/supervised/projected/descent.py", "descent"),
    ],
)
def test_an_edit_reruns_just_that_solver_and_says_why(checkout, file, cause):
    with (checkout.folder / file).open("a") as source:
        source.write("\nNEW = 1\n")
    output, computed = checkout.snakemake()
    assert computed == 2
    assert f"{cause} changed" in output.partition("2 stale: ")[2].splitlines()[0]
