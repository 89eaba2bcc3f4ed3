"""The workflow as a person at a terminal meets it."""

import os
import pty
import random
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from tests.support import ROOT, Project, descendants, is_gone, toy, wait_for

import tensorsweep
from tensorsweep.errors import InputError

SLOW = toy(solvers={"mean": {"sleep": 0.1}}, grid={"fault": ["none", "random"]}, replicates=120)


def test_bad_input_is_one_line_and_touches_nothing(project):
    project.write(toy(solvers={"meen": {}}))
    snakefile = str(ROOT / "Snakefile")
    process = project.start("snakemake", "-s", snakefile, "-c1", "--configfile", "sweep.yaml")
    output = project.finish(process, status=2)
    assert output.splitlines()[-1].endswith("unknown solver 'meen'; did you mean 'mean'?")
    assert "Traceback" not in output
    assert not (project.folder / "results").exists()


def test_after_an_error_the_outputs_are_written_and_the_next_run_retries(project):
    project.write(toy(grid={"fault": ["none", "raises"]}))
    assert "1 run of Mean: error: RuntimeError" in project.cli("run", "-c1", status=1)
    assert project.open().status.values.ravel().tolist() == ["ok", "error"]
    page = (project.folder / "reports/e.html").read_text()
    assert "&lt;b&gt;broken" in page
    assert "error: RuntimeError" in (project.folder / "logs/verdict.log").read_text()
    (project.folder / "cured").touch()
    assert "Computed 1 run " in project.cli("run", "-c1")
    assert (project.open().status == "ok").all()

    shutil.rmtree(project.folder / "results/e.zarr/error/c")
    with pytest.raises(InputError, match="has lost its data"):
        tensorsweep.load("e")
    project.cli("run", "-c1")
    assert project.open().error.notnull().all()


@pytest.mark.lowest
def test_a_terminal_gets_a_live_bar_and_a_running_sweep_can_be_watched(project):
    project.write(SLOW | {"replicates": 5000})
    ours, theirs = pty.openpty()
    command = ["snakemake", "-s", ROOT / "Snakefile", "-c1", "--configfile", "sweep.yaml"]
    env = project.env | {"TERM": "xterm", "COLUMNS": "120"}
    project.started.append(subprocess.Popen(command, env=env, stdout=theirs, stderr=theirs))
    screen = b""
    while b" left" not in screen:
        screen += os.read(ours, 4096)
    assert "━".encode() in screen
    assert b"/10,000 runs" in screen
    project.started.append(subprocess.Popen(["cat"], stdin=ours, stdout=subprocess.DEVNULL))

    assert "another sweep is running" in project.cli("run", status=1)
    assert "A sweep is running here" in project.cli("status")
    project.cli("report", "-c1")
    assert set(project.open().status.values.ravel()) == {"ok", "pending"}


def test_chaos_ends_with_the_results_of_an_undisturbed_run(project, tmp_path):
    project.write(SLOW | {"replicates": 250})
    rng = random.Random(0)
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGHUP):
        snakemake = project.start("tensorsweep", "run", "-c2")
        for _ in range(2):
            count = len(project.ledger().runs)
            wait_for(lambda count=count: len(project.ledger().runs) > count)
            rng.choice(descendants(snakemake, "tensorsweep-fit")).kill()
        family = descendants(snakemake, "")
        if number == signal.SIGKILL:
            rng.choice(descendants(snakemake, "steps sweep")).kill()
        elif number == signal.SIGHUP:
            descendants(snakemake, "warm.parent")[0].kill()
        with suppress(ProcessLookupError):  # it may have ended with what was killed
            (os.killpg if number == signal.SIGINT else os.kill)(snakemake.pid, number)
        assert snakemake.wait(60) != 0
        wait_for(lambda family=family: all(map(is_gone, family)))
    # A run that was hit twice counts as crashed, and is tried again.
    kept = sum(run.status == "ok" for run in project.ledger().runs.values())
    assert f"{kept} cached" in project.cli("run", "-c2")

    calm = Project(tmp_path / "calm")
    calm.write(SLOW | {"replicates": 250, "solvers": {"mean": {}}})
    calm.sweep()
    for name in ("error", "status"):
        assert (project.open()[name].values == calm.results().data[name].values).all()


@pytest.mark.lowest
def test_a_researchers_snakefile_uses_ours_as_a_module(project):
    project.write(toy(replicates=3))
    manual = (ROOT / "docs/extending.md").read_text()
    (project.folder / "Snakefile").write_text(manual.split("```snakemake\n")[1].split("```")[0])
    project.edit("Snakefile", "first-sweep", "e")
    project.finish(project.start("snakemake", "--cores", "1", "table.csv"))
    assert len((project.folder / "table.csv").read_text().splitlines()) == 4


def test_help_and_one_solver_load_neither_dask_nor_snakemake(project):
    script = (
        "import sys, contextlib, tensorsweep.cli\n"
        "with contextlib.suppress(SystemExit): tensorsweep.cli.main(['--help'])\n"
        "assert 'numpy' not in sys.modules\n"
        "from tensorsweep.solvers.regression import TPGD\n"
        "assert not {'dask', 'distributed', 'snakemake'} & set(sys.modules)"
    )
    assert "usage: tensorsweep" in project.finish(project.start(sys.executable, "-c", script))
