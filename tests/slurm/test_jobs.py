"""Keeping jobs alive under a site's rules. The jobs only sleep, and the test plays the driver."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from tests.support import wait_for

from tensorsweep.errors import SweepError
from tensorsweep.sweep.execution.clusters import batch, commands, jobs

pytestmark = pytest.mark.xdist_group("slurm")

TIMED_OUT = (
    "echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2"
    "; exit 1"
)
POLICY = (
    "echo 'sbatch: error: {}' >&2; echo 'sbatch: error: Batch job submission failed: Job violates "
    "accounting/QOS policy (job submit limit, user'\\''s size and/or time limits)' >&2; exit 1"
)
SUBMIT_LIMIT = POLICY.format("QOSMaxSubmitJobPerUserLimit")


class Driver:
    """A job's worker counts as responsive while the job's file is in the folder `workers`."""

    def __init__(self, stack, directives, command, most):
        Path("workers").mkdir()
        script = (
            f"#!/bin/sh\n#SBATCH --output=%x-%j.err {directives}\n{command}\n"
            "touch workers/job-$SLURM_JOB_ID\nexec sleep 300\n"
        )
        self.batch = stack.enter_context(batch.Batch("test", Path("record")))
        self.jobs = stack.enter_context(jobs.WorkerJobs(self.batch, script, Path(), most, "here"))
        self.wanted, self.busy, self.status = most, set(), ""

    @property
    def workers(self):
        return set(os.listdir("workers"))

    def until(self, condition):
        def report():
            self.status = self.jobs.report(self.wanted, self.workers, self.busy)
            return condition()

        return wait_for(report, 60)

    def pass_time(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)


@pytest.fixture
def stack(site, monkeypatch):
    for name in ("PATH", "SLURM_CONF"):
        monkeypatch.setenv(name, site.project.env[name])
    monkeypatch.setattr(batch, "FIRST_POLL_SECONDS", 0.2)
    monkeypatch.setattr(batch, "LAST_POLL_SECONDS", 0.4)
    monkeypatch.setattr(commands, "FIRST_RETRY_SECONDS", 0.3)
    monkeypatch.setattr(jobs, "STEP_SECONDS", 0.05)
    site.wrap("sbatch")
    site.wrap("squeue")
    with ExitStack() as made:
        yield made


@pytest.fixture
def drive(stack):
    return lambda directives="", command="", most=1: Driver(stack, directives, command, most)


def test_a_job_that_one_of_its_partitions_will_take_is_waited_for(site, drive):
    options = ["--parsable", "--partition=long", "--exclusive", "--output=/dev/null"]
    blockers = [site.run("sbatch", *options, "--wrap=sleep 300").strip() for _ in range(2)]
    site.wrap("sinfo")
    driver = drive("--partition=long,short --time=60")
    driver.until(lambda: "(PartitionTimeLimit)" in driver.status and site.calls("sinfo"))
    driver.pass_time(0.5)
    site.run("scancel", *blockers)
    driver.until(lambda: driver.workers)
    assert site.jobs(field="%P") == ["long"]


@pytest.mark.parametrize("partitions", ["short", "short,shorter"])
def test_a_job_that_is_too_long_for_each_partition_ends_the_sweep(drive, partitions):
    driver = drive(f"--partition={partitions} --time=60")
    with pytest.raises(SweepError, match=r"will never start job \d+ \(Partition"):
        driver.until(lambda: False)


def test_a_job_in_a_hidden_partition_is_seen_whatever_the_users_filters(site, drive, monkeypatch):
    if os.getuid() == 0:  # from whom nothing is hidden
        site.wrap("squeue", 'exec setpriv --reuid=65534 --regid=65534 --clear-groups $REAL "$@"')
    driver = drive("--partition=hidden --begin=now+1hour")
    driver.until(site.jobs)
    assert driver.batch.name not in commands.call("squeue", "--format=%j")
    monkeypatch.setenv("SQUEUE_PARTITION", "long")
    count = len(site.calls("squeue"))
    driver.until(lambda: len(site.calls("squeue")) > count + 1 and "(BeginTime)" in driver.status)
    assert len(site.calls("sbatch")) == 1


def test_jobs_on_another_cluster_are_seen_and_cancelled(site, other_cluster, stack, drive):
    # --clusters needs an accounting database, so these scripts do its routing.
    other = other_cluster / "bin"
    site.wrap("sbatch", f'echo "$({other}/sbatch "$@");other"')
    for command in ("squeue", "scancel"):
        site.wrap(
            command,
            '[[ "$*" == *--clusters=other* ]] || exec $REAL "$@"\necho "CLUSTER: other"\n'
            f'exec {other}/{command} $(printf "%s\\n" "$@" | grep -v -e --clusters)',
        )
    driver = drive("--begin=now+1hour")
    driver.until(lambda: "(BeginTime)" in driver.status)
    assert len(site.jobs(cluster=other_cluster)) == len(site.calls("sbatch")) == 1
    stack.close()
    assert not site.jobs(cluster=other_cluster)


def test_of_a_jobs_copies_in_a_federation_the_best_counts(monkeypatch):
    rows = [
        *("1|RUNNING|None|main|1:00", "1|REVOKED|None|main|1:00"),
        *("2|PENDING|Priority|main|1:00", "2|PENDING|PartitionTimeLimit|main|1:00"),
        *("3|CANCELLED|None|main|1:00", "3|REVOKED|None|main|1:00"),
    ]
    monkeypatch.setattr(batch, "FIRST_POLL_SECONDS", 0)
    for order in (rows, rows[::-1]):
        monkeypatch.setattr(batch, "call", lambda *_, order=order: "\n".join(order))
        listed = batch.Batch("test", Path("record")).poll()
        assert [listed[job].state for job in "123"] == ["RUNNING", "PENDING", "CANCELLED"]
        assert not listed["2"].never_starts()


@pytest.mark.parametrize("got_through", [False, True])
def test_a_submission_that_times_out_gives_exactly_one_job(site, drive, got_through):
    first = '$REAL "$@" > /dev/null; ' * got_through + TIMED_OUT
    site.wrap("sbatch", f'[ $(wc -l < $CALLS) = 1 ] && {{ {first}; }}\nexec $REAL "$@"')
    driver = drive()
    driver.until(lambda: driver.workers)
    driver.pass_time(0.5)
    assert len(site.jobs()) == 1
    assert len(site.calls("sbatch")) == (1 if got_through else 2)


def test_a_controller_that_stays_away_ends_the_sweep(site, drive, monkeypatch):
    monkeypatch.setattr(batch, "OUTAGE_SECONDS", 0.5)
    for command in ("sbatch", "squeue"):
        site.wrap(command, TIMED_OUT)
    with pytest.raises(SweepError, match=r"SLURM does not answer .*Socket timed out"):
        drive().until(lambda: False)


def test_the_driver_goes_on_while_squeue_hangs(site, drive):
    site.wrap("squeue", 'until [ -e answer ]; do sleep 0.1; done; exec $REAL "$@"')
    driver = drive(command="until [ -e go ]; do sleep 0.1; done")
    driver.until(lambda: site.calls("squeue"))
    Path("go").touch()
    driver.until(lambda: driver.workers and not driver.status)
    assert len(site.calls("squeue")) == 1
    Path("answer").touch()


def test_slurm_is_left_alone_while_every_worker_answers(site, drive):
    driver = drive(most=2)
    driver.until(lambda: len(driver.workers) == 2)
    driver.pass_time(0.5)
    count = len(site.calls("squeue"))
    driver.pass_time(1)
    assert len(site.calls("squeue")) == count


def test_squeue_is_asked_ever_less_often(monkeypatch):
    asked = []
    for now in range(300):
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        monkeypatch.setattr(batch, "call", lambda *_, now=now: asked.append(now) or "")
        if not now:
            waiting = batch.Batch("test", Path("record"))
        waiting.poll()
    assert asked == [5, 15, 35, 75, 135, 195, 255]


def test_a_cap_on_submitted_jobs_is_respected(site, drive):
    full = f'[ $($BIN/squeue -h -o %Z | grep -cxF "$PWD") -ge 2 ] && {{ {SUBMIT_LIMIT}; }}'
    site.wrap("sbatch", f'{full}\nexec $REAL "$@"')
    driver = drive(most=8)
    driver.until(lambda: len(driver.workers) == 2 and "limit on submitted jobs" in driver.status)
    refused = len(site.calls("sbatch")) - 2
    assert refused < 8
    site.run("scancel", lost := site.jobs()[0])
    Path(f"workers/job-{lost}").unlink()
    driver.until(lambda: len(driver.workers) == 2)


def test_a_cap_that_other_work_has_reached_is_waited_out(site, drive):
    other = site.run("sbatch", "--parsable", "--hold", "--wrap=true").strip()
    site.wrap("sbatch", f'[ -e room ] || {{ {SUBMIT_LIMIT}; }}\nexec $REAL "$@"')
    driver = drive()
    driver.until(lambda: len(site.calls("sbatch")) == 3)
    Path("room").touch()
    site.run("scancel", other)
    driver.until(lambda: driver.workers)


@pytest.mark.parametrize("limit", ["QOSMaxWallDurationPerJobLimit", "AssocMaxSubmitJobLimit"])
def test_a_limit_that_no_wait_can_lift_ends_the_sweep(site, drive, limit):
    site.wrap("sbatch", POLICY.format(limit))
    site.wrap("squeue", "")  # the user has no other job
    with pytest.raises(SweepError, match=f"SLURM refused a job .*{limit}"):
        drive().until(lambda: False)


def test_a_frozen_job_is_cancelled_and_replaced(site, drive, monkeypatch):
    driver = drive()
    (frozen,) = driver.until(lambda: driver.workers)
    driver.pass_time(0.3)
    monkeypatch.setattr(jobs, "SILENCE_SECONDS", 1.0)
    Path("workers", frozen).unlink()
    driver.until(lambda: len(site.calls("sbatch")) == 2)
    monkeypatch.setattr(jobs, "SILENCE_SECONDS", 100.0)
    (fresh,) = driver.until(lambda: driver.workers)
    assert [f"job-{number}" for number in site.jobs()] == [fresh] != [frozen]


def test_idle_jobs_are_given_back_and_busy_ones_kept(site, drive, monkeypatch):
    monkeypatch.setattr(jobs, "IDLE_SECONDS", 0.3)
    driver = drive(most=3)
    driver.until(lambda: len(driver.workers) == 3)
    driver.wanted, driver.busy = 1, {min(driver.workers)}
    driver.until(lambda: len(site.jobs()) == 1)
    assert {f"job-{number}" for number in site.jobs()} == driver.busy


def test_jobs_that_fail_on_one_node_do_not_stop_the_others(site, drive):
    broken = '[ "$SLURMD_NODENAME" != node1 ] || exit 1'
    driver = drive("--exclusive", broken, most=3)
    driver.until(lambda: len(driver.workers) == 2 and len(site.calls("sbatch")) >= 5)
    driver.until(lambda: not site.jobs(field="%N").count("node1"))
    driver.pass_time(1)
    assert len(site.calls("sbatch")) < 9


def test_jobs_left_by_a_driver_whose_node_died_are_cancelled(site, drive):
    left = site.run("sbatch", "--parsable", "--hold", "--job-name=left-over", "--wrap=true").strip()
    Path("record").write_text("left-over")
    drive().until(lambda: left not in site.run("squeue", "--noheader", "--format=%i").split())
