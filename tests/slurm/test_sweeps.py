"""Whole sweeps on SLURM, with real Dask workers."""

import os
import shutil
import signal
import sys
from collections import Counter

import pytest
from tests.support import ROOT, SWEEP_ONLY, Project, toy, wait_for

pytestmark = pytest.mark.xdist_group("slurm")

IMPATIENT = """
from tensorsweep.sweep.execution.clusters import batch
from tensorsweep.sweep.execution.driver import driver, progress
batch.FIRST_POLL_SECONDS, driver.SILENT_SECONDS, progress.PLAIN_SECONDS = 1, 5, 0
"""


def start_impatient_sweep(project):
    return project.start(sys.executable, "-c", IMPATIENT + SWEEP_ONLY, "sweep.yaml", "1")


def wait_for_more_runs(project):
    count = len(project.ledger().runs)
    wait_for(lambda: len(project.ledger().runs) > count)


@pytest.fixture(scope="module")
def outlasting(make_site, tmp_path_factory):
    """A sweep whose job reaches SLURM's shortest wall time while the other tests run."""
    site = make_site(Project(tmp_path_factory.mktemp("outlasting") / "project"))
    solvers = {"endless": {"use": "mean", "sleep": 1000}, "mean": {}}
    site.project.write(toy(solvers=solvers), cluster={"kind": "slurm", "jobs": 1, "walltime": 1})
    yield site.project, site.project.start_sweep()
    site.project.close()


@pytest.mark.usefixtures("outlasting")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"queue": "nowhere"}, ["SLURM refused a job", "partition"]),
        (
            {"job_script_prologue": "echo no such module >&2\nexit 7"},
            ["fail at start", "no such module", "logs/slurm/"],
        ),
        (
            # The jobs are sent to a port on loopback where nothing listens.
            {"scheduler_options": {"contact_address": "tls://127.0.0.1:1"}, "death_timeout": 1},
            ["cannot reach the scheduler", "logs/slurm/"],
        ),
    ],
)
def test_jobs_that_cannot_work_end_in_a_message(site, project, options, words):
    project.write(toy(replicates=4), cluster={"kind": "slurm", **options})
    output = project.finish(start_impatient_sweep(project), status=1)
    assert all(word in output for word in words), output
    assert "Traceback" not in output


@pytest.mark.lowest
def test_the_profile_at_a_site_that_is_slow_and_forgets_finished_jobs(site, project):
    shutil.copytree(ROOT / "profiles/slurm", project.folder / "mine")
    project.edit("mine/config.yaml", "# slurm_partition: normal", "slurm_partition: hidden")
    project.edit("mine/config.yaml", "# slurm_account", "slurm_account")
    record = '$BIN/squeue -ah -j $job -o "%k %P %a %C %y" >> submitted'
    site.wrap(
        "sbatch",
        f'job=$($REAL "$@") || exit\n{record}\n[ $(wc -l < $CALLS) != 1 ] && exec echo $job\n'
        "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1",
    )
    site.wrap("squeue", 'exec $REAL "${@/--states=all/--states=PENDING,RUNNING}"')
    cluster = {"jobs": 1, "cores": 3, "job_extra_directives": "--nice=7"}
    project.write(toy(replicates=10), cluster=cluster)
    snakemake = ["snakemake", "-s", str(ROOT / "Snakefile"), "--profile", "mine"]
    project.finish(project.start(*snakemake, "--configfile", "sweep.yaml"))

    assert (project.open().status == "ok").all()
    rows = (project.folder / "submitted").read_text().splitlines()
    assert {tuple(row.split()[1:3]) for row in rows} == {("hidden", "my_project")}
    assert {row.split()[0] for row in rows} > {"rule_sweep", "rule_report"}
    assert "(null) hidden my_project 3 7" in rows
    assert "tls://" in next(project.folder.glob("logs/slurm/*.err")).read_text()
    logs = [log for log in project.folder.glob("logs/slurm/*.log") if log.read_text()]
    assert set(Counter(log.name.split("-")[0] for log in logs).values()) == {1}  # no step ran twice


def test_a_step_that_can_never_start_ends_the_workflow(site, project):
    project.write(toy())
    resources = ["--default-resources", "slurm_partition=short", "runtime=60"]
    output = project.cli("run", "sweep.yaml", "--profile", "slurm", *resources, status=1)
    assert "SLURM will never start job" in output


def test_ctrl_c_under_the_profile_cancels_the_driver_and_its_queued_jobs(site, project):
    project.write(toy(), cluster={"job_extra_directives": ["--begin=now+1hour"]})
    snakemake = project.start("tensorsweep", "run", "--profile", "slurm")
    wait_for(lambda: "BeginTime" in site.jobs(field="%r"))
    os.killpg(snakemake.pid, signal.SIGINT)
    output = project.finish(snakemake, status=130)
    assert "the same command resumes" in output
    assert "Error" not in output


def test_chaos_on_three_nodes_ends_with_the_results_of_an_undisturbed_run(site, project, tmp_path):
    experiment = toy(grid={"fault": ["none", "random"]}, replicates=400)
    cluster = {"kind": "slurm", "jobs": 3, "cores": 3}  # of a node's four
    project.write(experiment | {"solvers": {"mean": {"sleep": 0.3}}}, cluster=cluster)
    driver = start_impatient_sweep(project)
    wait_for_more_runs(project)
    driver.kill()
    wait_for(lambda: not site.jobs(), 30)
    kept = len(project.ledger().runs)

    driver = start_impatient_sweep(project)
    wait_for(lambda: " 9 slots" in driver.output())
    assert len(set(site.jobs("RUNNING", "%N"))) == 3
    frozen, cancelled, killed = site.jobs("RUNNING")
    site.run("scontrol", "suspend", frozen)
    site.run("scancel", cancelled)
    site.run("scancel", "--full", "--signal=KILL", killed)
    seen = len(driver.output())
    # The driver writes a line at each check, and gives the frozen worker's runs away after five.
    wait_for(lambda: driver.output()[seen:].count("\n") > 8)
    site.run("scontrol", "resume", frozen)
    assert f"computed {800 - kept} ok" in project.finish(driver)  # none twice, and none lost

    calm = Project(tmp_path / "calm")
    calm.write(experiment)
    calm.sweep()
    numbers = ["error", "status"]
    assert project.results().data[numbers].equals(calm.results().data[numbers])


def test_a_run_longer_than_the_wall_time_is_given_up_and_the_rest_go_on(outlasting, monkeypatch):
    project, driver = outlasting
    output = project.finish(driver, status=1)
    assert "wall time" in output
    assert "logs/slurm/" in output
    monkeypatch.chdir(project.folder)
    assert project.results().data.status.values.ravel().tolist() == ["crashed", "ok"]
