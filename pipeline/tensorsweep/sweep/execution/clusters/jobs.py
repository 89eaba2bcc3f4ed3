"""Keep as many worker jobs as are wanted. A thread talks to SLURM, so the driver never waits."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tensorsweep.errors import SweepError
from tensorsweep.sweep.execution.clusters.batch import Batch, Listing, log_tail
from tensorsweep.sweep.execution.clusters.commands import CommandError, Refusals
from tensorsweep.wording import counted

WORKER_PREFIX = "job-"
"""A worker's name is this and its job's id."""
STEP_SECONDS = 0.2
"""The least pause between two submissions."""
SILENCE_SECONDS = 180.0
"""A job that has started is cancelled when its worker has not answered for this long."""
IDLE_SECONDS = 60.0
"""How long there may be too many jobs, since the next round of a search may need them again."""
LONGEST_TICK_SECONDS = 5.0
"""After a longer pause it is the driver that stood still, which says nothing of the jobs."""
MAX_FAILED_STARTS = 3
_NOT_ITS_FAULT = ("CANCELLED", "PREEMPTED", "NODE_FAIL")


@dataclass
class Job:
    listing: Listing = field(default_factory=lambda: Listing("PENDING"))
    connected: bool = False
    """Whether its worker has ever answered."""
    responsive: bool = False
    busy: bool = False
    silence: float = 0.0
    given_up: bool = False

    @property
    def waiting(self) -> bool:
        started = self.listing.state in ("RUNNING", "SUSPENDED", "STOPPED", "COMPLETING")
        return not (self.connected or started)

    @property
    def promising(self) -> bool:
        """Whether it has a worker, or is yet to have one."""
        return self.responsive or not self.connected


class WorkerJobs:
    """`report` is the driver's side. The thread alone adds jobs, drops them and runs commands."""

    def __init__(self, batch: Batch, script: str, logs: Path, most: int, address: str) -> None:
        self._batch, self._script, self._logs = batch, script, logs
        self._most, self._address = most, address
        self._jobs: dict[str, Job] = {}
        """Every job that there has been."""
        self._alive: dict[str, Job] = {}
        self._wanted = 0
        self._reported = self._all_needed = self._submitted = time.monotonic()
        self._refusals = Refusals("check the options under cluster")
        self._unlisted = False
        """Whether SLURM may have a job that we do not know of, or have failed to cancel."""
        self._failed_starts: list[str] = []
        self._failure: Exception | None = None
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep, name="slurm", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()

    def report(self, wanted: int, responsive: Collection[str], busy: Collection[str]) -> str:
        """Ask for `wanted` jobs, given the names of the workers. Say what is awaited."""
        if self._failure:
            raise self._failure
        now = time.monotonic()
        tick, self._reported = min(now - self._reported, LONGEST_TICK_SECONDS), now
        self._wanted = min(wanted, self._most)
        alive = self._alive.copy()
        for number, job in alive.items():
            answers = WORKER_PREFIX + number in responsive
            if answers and not job.connected:
                job.connected, self._failed_starts = True, []
            if job.responsive and not answers:
                self._batch.expect_change()
            job.responsive, job.busy = answers, WORKER_PREFIX + number in busy
            job.silence = 0.0 if answers or job.waiting else job.silence + tick
        if any(name.removeprefix(WORKER_PREFIX) not in self._jobs for name in responsive):
            self._unlisted = True
        words = [self._refusals.status] if len(alive) < self._wanted else []
        if waiting := [job.listing.reason for job in alive.values() if job.waiting]:
            why = "" if waiting[0] in ("", "None") else f" ({waiting[0]})"
            words.insert(0, f"{counted(len(waiting), 'job')} waiting in the queue{why}")
        return ", ".join(filter(None, words)) or ("" if responsive else "waiting for jobs to start")

    def state(self, number: str) -> str:
        """As of the last poll."""
        return self._jobs[number].listing.state if number in self._jobs else ""

    def log(self, number: str) -> Path:
        return self._logs / f"{self._batch.name}-{number}.err"

    def _keep(self) -> None:
        try:
            while not self._closing.wait(STEP_SECONDS):
                # While every job's worker answers, SLURM has nothing to add.
                if self._unlisted or not all(job.responsive for job in self._alive.values()):
                    self._poll()
                if not any(job.responsive for job in self._alive.values()):
                    self._batch.check_outage()
                self._cancel_useless()
                self._submit_one()
        except Exception as error:  # for the driver to raise
            self._failure = error

    def _poll(self) -> None:
        if (listed := self._batch.poll()) is None:
            return
        self._unlisted, survivors = False, []
        for number in listed.keys() - self._alive.keys():
            job = self._jobs.setdefault(number, Job())
            if listed[number].ended:
                continue
            if job.given_up:
                survivors.append(number)
            else:
                self._alive[number] = job
        if survivors:
            self._batch.cancel(survivors)
        for number, job in self._alive.copy().items():
            job.listing = listed.get(number, Listing())
            if job.listing.ended and not job.responsive:
                self._drop(number, failed=job.listing.state not in _NOT_ITS_FAULT)
                self._refusals.clear()  # there is room again
        if self._alive and all(job.waiting for job in self._alive.values()):
            number, job = next(iter(self._alive.items()))
            if job.listing.never_starts():
                raise SweepError(
                    f"SLURM will never start job {number} ({job.listing.reason}); "
                    "change walltime, memory, queue or account under cluster"
                )

    def _drop(self, number: str, failed: bool) -> None:
        if self._alive.pop(number).connected:
            self._failed_starts = []  # a node that is known to work is free again
        elif failed:
            self._failed_starts.append(number)

    def _cancel_useless(self) -> None:
        silent = [number for number, job in self._alive.items() if job.silence > SILENCE_SECONDS]
        surplus = sum(job.promising for job in self._alive.values()) - self._wanted
        spare = []
        if surplus <= 0:
            self._all_needed = time.monotonic()
        elif time.monotonic() > self._all_needed + IDLE_SECONDS:
            # The latest in the queue goes first, and a worker only when none is queued.
            spare = [number for number, job in reversed(self._alive.items()) if job.waiting]
            spare += [k for k, job in self._alive.items() if job.responsive and not job.busy]
        if useless := [*silent, *spare[:surplus]]:
            for number in useless:
                self._jobs[number].given_up = True
                self._drop(number, failed=number in silent)
            self._batch.cancel(useless)
            self._unlisted = True

    def _submit_one(self) -> None:
        jobs = self._alive.values()
        if len(self._failed_starts) >= MAX_FAILED_STARTS:
            # One broken node is no reason to stop while other jobs work, or are still starting.
            if all(job.waiting for job in jobs):
                raise self._start_error(self._failed_starts[-1])
            if not any(job.responsive for job in jobs) or not self._pause_is_over():
                return
        lacking = sum(job.promising for job in jobs) < self._wanted and len(jobs) < self._most
        if not lacking or self._unlisted or not self._refusals.may_retry:
            return
        try:
            number = self._batch.submit(self._script)
        except CommandError as error:
            self._unlisted = error.unanswered
            self._refusals.add(error, has_jobs=bool(jobs))
        else:
            self._alive[number] = self._jobs[number] = Job()
            self._refusals.clear()
            self._submitted = time.monotonic()

    def _pause_is_over(self) -> bool:
        """Jobs that keep failing are submitted one at a time, and ever more slowly."""
        return time.monotonic() > self._submitted + IDLE_SECONDS * len(self._failed_starts)

    def _start_error(self, number: str) -> SweepError:
        job, log = self._jobs[number], self.log(number)
        cause = f"fail at start ({job.listing.state}: {log_tail(log) or 'no output'})"
        if job.given_up or any(word in log_tail(log, 200) for word in ("Timed out", "timeout")):
            cause = (
                f"cannot reach the scheduler at {self._address}; "
                "set host or interface under cluster"
            )
        return SweepError(f"SLURM jobs {cause}; see {log}")
