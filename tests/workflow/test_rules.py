"""The rules' logs, and Snakemake's own checks of the rules."""

import pytest
from tests.support import ROOT, toy

pytestmark = pytest.mark.lowest


def test_the_workflow_passes_snakemakes_linter(project):
    project.write(toy())
    command = "snakemake", "-s", ROOT / "Snakefile", "--lint", "--configfile", "sweep.yaml"
    assert "good condition" in project.finish(project.start(*command))


def test_each_step_logs_its_work_and_the_cause_of_its_failure(project):
    project.write(toy())
    logs, obstacle = project.folder / "logs", project.folder / "results/datasets"
    obstacle.parent.mkdir()
    obstacle.touch()
    assert "results/datasets" in project.cli("run", "-c1", status=1)
    (dataset_log,) = logs.glob("datasets/e-*.log")
    assert "results/datasets" in dataset_log.read_text().partition("Traceback")[2]

    obstacle.unlink()
    for _ in range(2):  # The verdict's log must not make Snakemake skip the second verdict.
        assert "Reports: reports/index.html" in project.cli("run", "-c1")
    for log in (dataset_log, *(logs / f"{step}.log" for step in ("sweep", "aggregate", "report"))):
        first, *_, last = log.read_text().splitlines()
        assert "started on" in first
        assert "finished in" in last
    assert "Traceback" not in dataset_log.read_text()
    assert "Computed 1 run" in (logs / "sweep.log").read_text()
