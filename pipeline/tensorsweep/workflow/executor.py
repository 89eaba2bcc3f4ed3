"""Run each step of the workflow as a SLURM job.

Snakemake's own SLURM executor fails at one timeout of sbatch, overlooks hidden partitions, and
without an accounting database waits for ever on a job that SLURM has forgotten. Here a job leaves
its exit status in a file, and squeue is only for jobs that die or never start.
"""

import os
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor

from tensorsweep.errors import SweepError
from tensorsweep.exits import exit_on_error
from tensorsweep.sweep.execution.clusters.batch import Batch, Listing, log_tail
from tensorsweep.sweep.execution.clusters.commands import CommandError, Refusals
from tensorsweep.sweep.places import LOGS, STATE
from tensorsweep.workflow.site import site_options, size_options

LOOK_SECONDS = 1.0
"""Between two looks for the jobs' files."""
_ADVICE = "check the profile's resources"
# A submission that timed out may have got through, so of the jobs for a step only the first runs.
_SCRIPT = """#!/bin/sh
(set -C; echo "$SLURM_JOB_ID" > {claim}) 2>/dev/null
[ "$(cat {claim})" = "$SLURM_JOB_ID" ] || exit 0
{command}
status=$?
echo $status > {status}
exit $status
"""


@dataclass
class _Step:
    rule: str
    claim: Path
    """Holds the id of the job that runs the step."""
    status: Path
    submitted: str = ""
    ended_at: float | None = None

    @property
    def job(self) -> str:
        return _read(self.claim) or self.submitted

    def log(self, job: str) -> Path:
        return LOGS / "slurm" / f"{self.rule}-{job}.log"


def _read(path: Path) -> str:
    with suppress(OSError):
        # Listing the folder makes a network file system forget that the file was missing.
        if path.name in os.listdir(path.parent):
            return path.read_text().strip()
    return ""


class SlurmExecutor(RemoteExecutor):
    def __post_init__(self) -> None:
        with exit_on_error():
            self._batch = Batch("tensorsweep-step", STATE / "slurm-steps").__enter__()
        self.next_seconds_between_status_checks = LOOK_SECONDS

    def get_job_exec_prefix(self, job: Any) -> str:
        return f"cd {shlex.quote(str(self.workflow.workdir_init))}"

    def get_python_executable(self) -> str:
        return shlex.quote(super().get_python_executable())

    def run_job(self, job: Any) -> None:
        files = Path(self.tmpdir, f"{job.jobid}-{job.attempt}")
        step = _Step(job.name, Path(f"{files}.claim"), Path(f"{files}.status"))
        script = _SCRIPT.format(
            claim=shlex.quote(str(step.claim)),
            status=shlex.quote(str(step.status)),
            command=self.format_job_exec(job),
        )
        step.log("").parent.mkdir(parents=True, exist_ok=True)
        options = [
            f"--output={step.log('%j')}",
            f"--comment=rule_{job.name}",
            "--export=ALL",
            *size_options(job.resources, job.threads),
            *site_options(job.resources),
        ]
        try:
            self._submit(step, script, options)
        except SweepError as error:
            self._fail(SubmittedJobInfo(job), str(error))
            return
        self.logger.info(f"Submitted as SLURM job {step.job}; its log is {step.log(step.job)}")
        self.report_job_submission(SubmittedJobInfo(job, step.job, {"step": step}))

    def _submit(self, step: _Step, script: str, options: list[str]) -> None:
        refusals = Refusals(_ADVICE)
        while not step.job:
            if not refusals.may_retry:
                time.sleep(LOOK_SECONDS)
                continue
            try:
                step.submitted = self._batch.submit(script, *options)
            except CommandError as error:
                refusals.add(error, has_jobs=False)
                self._batch.check_outage()
                self.logger.warning(f"Rule {step.rule} waits: {refusals.status}")

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        listed = self._batch.poll() if active_jobs else None
        for info in active_jobs:
            step = (info.aux or {})["step"]
            if (status := _read(step.status)) == "0":
                self.report_job_success(info)
            elif failure := self._failure(step, status, listed):
                self._fail(info, failure)
            else:
                yield info

    def _failure(self, step: _Step, status: str, listed: dict[str, Listing] | None) -> str:
        job = step.job
        log = step.log(job)
        if status:
            return f"SLURM job {job} failed; see {log}"
        listing = None if listed is None else listed.get(job, Listing())
        if listing and listing.never_starts():
            return f"SLURM will never start job {job} ({listing.reason}); {_ADVICE}"
        if listing and listing.ended:
            if listing.state not in ("COMPLETED", "ENDED"):
                return f"SLURM job {job} ended as {listing.state} ({log_tail(log)}); see {log}"
            step.ended_at = step.ended_at or time.monotonic()
        elif listing:
            step.ended_at = None
        # Its file may take a while to show on this machine.
        latency = self.workflow.execution_settings.latency_wait
        if step.ended_at and time.monotonic() > step.ended_at + latency:
            return f"SLURM job {job} was stopped ({log_tail(log) or 'no output'}); see {log}"
        return ""

    def _fail(self, info: SubmittedJobInfo, cause: str) -> None:
        self.logger.error(f"Error: {cause}")  # a quiet Snakemake may not show a job's error
        self.report_job_error(info)

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """Snakemake calls `shutdown` next, which cancels every job."""

    def shutdown(self) -> None:
        self._batch.__exit__()
        super().shutdown()
