"""Sweeps on a real one-node SLURM cluster, which these tests start on loopback."""

import os
import random
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from tests.support import ROOT, Project, require, toy, wait_for

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def cluster_env():
    require("slurmctld")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    script = ["bash", ROOT / "tests/local-slurm"]
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        env = os.environ | {"LOCAL_SLURM_PORT": str(port)}
        subprocess.run([*script, "up", folder], env=env, check=True)
        yield Path(folder)
        subprocess.run([*script, "down", folder], check=True)


@pytest.fixture
def site(project, cluster_env):
    project.env["SLURM_CONF"] = str(cluster_env / "slurm.conf")
    project.env["PATH"] = f"{cluster_env}/bin:{project.env['PATH']}"
    yield project
    wait_for(lambda: not jobs(project), 30)  # none is ever left behind


def slurm(project, *command):
    return subprocess.check_output(command, env=project.env, text=True).split()


def jobs(project, states="PENDING,RUNNING"):
    return slurm(project, "squeue", "--noheader", "--format=%i", f"--states={states}")


def wait_for_more_runs(project):
    count = len(project.ledger().runs)
    wait_for(lambda: len(project.ledger().runs) > count)


@pytest.mark.lowest
def test_the_profile_submits_every_step_and_the_driver_submits_workers(site):
    site.write(toy(replicates=10))
    snakefile, profile = str(ROOT / "Snakefile"), str(ROOT / "profiles/slurm")
    site.finish(
        site.start("snakemake", "-s", snakefile, "--profile", profile, "--configfile", "sweep.yaml")
    )
    assert (site.open().status == "ok").all()
    submitted = slurm(site, "squeue", "--noheader", "--states=all", "--format=%k")
    for rule in ("dataset", "sweep", "aggregate", "report"):
        assert any(comment.startswith(f"rule_{rule}") for comment in submitted)
    assert "tls://" in next(site.folder.glob("logs/slurm/*.err")).read_text()


def test_chaos_ends_with_the_results_of_an_undisturbed_run(site, tmp_path):
    experiment = toy(grid={"fault": ["none", "random"]}, replicates=250)
    site.write(
        experiment | {"solvers": {"mean": {"sleep": 0.2}}},
        cluster={"kind": "slurm", "jobs": 2, "cores": 2},
    )
    rng = random.Random(0)
    driver = site.start_sweep()
    wait_for_more_runs(site)
    slurm(site, "scancel", *jobs(site))
    wait_for(lambda: not jobs(site, "COMPLETING"))
    wait_for(lambda: jobs(site, "RUNNING"))
    wait_for_more_runs(site)
    slurm(site, "scancel", "--full", "--signal=KILL", rng.choice(jobs(site, "RUNNING")))
    wait_for_more_runs(site)
    driver.kill()
    wait_for(lambda: not jobs(site), 30)
    site.sweep()

    calm = Project(tmp_path / "calm")
    calm.write(experiment)
    calm.sweep()
    assert site.results().data[["error", "status"]].equals(calm.results().data[["error", "status"]])


def test_jobs_in_the_queue_are_shown_as_waiting_and_die_with_the_driver(site):
    site.write(toy(), cluster={"kind": "slurm", "job_extra_directives": ["--begin=now+1hour"]})
    driver = site.start_sweep()
    wait_for(lambda: "1 job waiting in the queue (BeginTime)" in driver.output())
    driver.kill()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"queue": "nowhere"}, ["SLURM refused a job", "partition"]),
        ({"wall_time": "1:00"}, ["wall_time"]),
        (
            {"job_script_prologue": ["echo no such module >&2", "exit 7"]},
            ["fail at start", "no such module", "logs/slurm/"],
        ),
        (
            # The jobs are sent to a port on loopback where nothing listens.
            {"scheduler_options": {"contact_address": "tls://127.0.0.1:1"}, "death_timeout": 1},
            ["cannot reach the scheduler", "logs/slurm/"],
        ),
    ],
)
def test_jobs_that_cannot_work_end_in_a_message(site, options, words):
    site.write(toy(replicates=4), cluster={"kind": "slurm", **options})
    driver = site.start_sweep()
    assert driver.wait(200) != 0
    assert all(word in driver.output() for word in words), driver.output()
    assert "Traceback" not in driver.output()


def test_a_run_longer_than_the_wall_time_is_given_up_and_the_rest_go_on(site):
    solvers = {"endless": {"use": "mean", "sleep": 1000}, "mean": {}}
    cluster = {"kind": "slurm", "jobs": 1, "walltime": "00:01:00"}  # SLURM's shortest
    site.write(toy(solvers=solvers), cluster=cluster)
    output = site.sweep(status=1)
    assert "wall time" in output
    assert "logs/slurm/" in output
    assert site.results().data.status.values.ravel().tolist() == ["crashed", "ok"]
