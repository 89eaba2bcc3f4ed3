"""Workers as SLURM jobs, with a watchdog: dask-jobqueue alone waits for ever on a failed job."""

import logging
import os
import secrets
import shlex
import socket
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from shutil import which
from typing import Any

from dask_jobqueue import SLURMCluster
from distributed import Client
from distributed.core import Status

from tensorsweep.errors import InputError, SweepError
from tensorsweep.sweep.config.schema import Cluster
from tensorsweep.sweep.execution.clusters.jobs import Job, cancel_at_exit, refresh
from tensorsweep.sweep.execution.clusters.pools import LOOPBACK, Pool
from tensorsweep.sweep.planning.plan import LOGS, STATE
from tensorsweep.sweep.wording import plural

POLL_SECONDS = 3.0
IDLE_SECONDS = 60.0
MAX_FAILED_STARTS = 3
MAX_REFUSALS = 100
DEFAULTS: dict[str, Any] = {"walltime": "04:00:00", "death_timeout": 60}
MIN_MEMORY = 4_000_000_000


def _lines(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


class SlurmPool(Pool):
    def __init__(self, cluster: Cluster, need: int) -> None:
        """`need` is the memory of the largest run, which sizes the jobs unless the config does."""
        super().__init__(cluster)
        extra = {key.replace("-", "_"): value for key, value in (cluster.model_extra or {}).items()}
        self._options: dict[str, Any] = DEFAULTS | {"cores": cluster.threads} | extra
        self._per_job = max(1, int(self._options["cores"]) // cluster.threads)
        memory = cluster.memory or self._per_job * max(MIN_MEMORY, int(1.5 * need))
        self._options = {"processes": 1, "memory": str(int(memory))} | self._options
        self.run_memory = memory // self._per_job
        self._logs = Path(str(self._options.pop("log_directory", LOGS / "slurm")))
        self._name = f"{self._options.pop('job_name', 'tensorsweep')}-{secrets.token_hex(4)}"
        self._jobs: dict[str, Job] = {}
        self._submitted = 0
        self._failed_starts = self._refusals = 0
        self._next_poll = 0.0

    def start(self, stack: ExitStack) -> None:
        if not which("sbatch"):
            raise SweepError("cluster.kind is slurm, but there is no sbatch on this machine")
        cancel_at_exit(self._name, stack)
        # A driver that is itself a job must not pass its own allocation on to the workers.
        for variable in list(os.environ):
            if variable.startswith(("SLURM_MEM", "SLURM_CPU")):
                del os.environ[variable]
        try:
            self._cluster = SLURMCluster(**self._arguments(self._private(stack)))
        except (ValueError, RuntimeError, OSError) as error:
            cause = str(error).partition(". Very likely")[0]
            raise InputError(f"cluster: cannot start the scheduler: {cause}") from None
        stack.enter_context(self._cluster)
        self.client = stack.enter_context(Client(self._cluster, direct_to_workers=True))

    def _arguments(self, private: dict[str, Any]) -> dict[str, Any]:
        given = self._options
        scheduler = private | given.get("scheduler_options", {})
        if self.cluster.host or not given.get("interface"):
            scheduler.setdefault("host", self.cluster.host or socket.gethostname())
        # The TLS keys last for this sweep only, in files that only this user can read.
        # dask-jobqueue quotes no path, so ours are relative to a folder that the job enters last.
        defaults: dict[str, Any] = {
            "security": True,
            "shared_temp_directory": str(STATE),
            "python": shlex.quote(sys.executable),
            "silence_logs": logging.CRITICAL,
        }
        return (
            defaults
            | given
            | {
                "job_name": self._name,
                "log_directory": str(self._logs),
                "scheduler_options": scheduler,
                "job_script_prologue": [
                    *_lines(given.get("job_script_prologue", [])),
                    "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'",
                    f"cd {shlex.quote(os.getcwd())}",
                ],
                "worker_extra_args": [
                    f"--no-dashboard --dashboard-address {LOOPBACK}:0",
                    *_lines(given.get("worker_extra_args", [])),
                ],
            }
        )

    def maintain(self, wanted: int, workers: Collection[str], busy: Collection[str]) -> str:
        now = time.monotonic()
        for name in workers:
            if job := self._job_of(name):
                if job.busy is None:
                    self._failed_starts = 0
                job.heard, job.busy = now, now if name in busy or job.busy is None else job.busy
        if now > self._next_poll:
            self._next_poll = now + POLL_SECONDS
            refresh(self._name, self._jobs.values())
            self._resize(min(self.cluster.jobs, -(-wanted // self._per_job)), now)
        if waiting := [job for job in self._jobs.values() if job.state == "PENDING"]:
            why = "" if waiting[0].reason in ("", "None") else f" ({waiting[0].reason})"
            return f"{plural(len(waiting), 'job')} waiting in the queue{why}"
        return "" if workers else "waiting for jobs to start"

    def why_lost(self, worker: str) -> str:
        if (job := self._job_of(worker)) is None:
            return super().why_lost(worker)
        for _ in range(10):  # the worker goes a moment before SLURM says why
            refresh(self._name, [job])
            if job.state not in ("RUNNING", "COMPLETING"):
                break
            time.sleep(0.3)
        if job.state == "TIMEOUT" or "DUE TO TIME LIMIT" in job.log_tail(50):
            limit = self._options["walltime"]
            cause = f"it ran past its job's wall time of {limit}; raise cluster.walltime"
        else:
            cause = f"its worker was lost, and SLURM job {job.id} is {job.state}"
        return f"{cause}; see {job.log}"

    def _job_of(self, worker: str) -> Job | None:
        """A job with several processes numbers their names."""
        return self._jobs.get(worker) or self._jobs.get(worker.rpartition("-")[0])

    def _resize(self, wanted: int, now: float) -> None:
        for job in self._jobs.values():
            self._check_start(job)
        alive = {name: job for name, job in self._jobs.items() if not job.over}
        spare = [name for name, job in alive.items() if job.state == "PENDING"]
        spare += [k for k, job in alive.items() if job.busy and now > job.busy + IDLE_SECONDS]
        for name in spare[: max(len(alive) - wanted, 0)]:
            del alive[name]
        self._jobs = alive
        refusal = self._cluster.sync(self._scale, wanted)
        self._refusals = self._refusals + 1 if refusal else 0
        # A limit on jobs or a busy controller is no reason to stop a sweep that is under way.
        if not self._jobs and self._refusals > (MAX_REFUSALS if self._submitted else 0):
            raise SweepError(f"SLURM refused a job ({refusal}); check the options under cluster")

    async def _scale(self, wanted: int) -> str:
        """Cancel the jobs that were given up, and submit more. Returns any refusal by sbatch."""
        cluster = self._cluster
        # Dask itself cancels a job whose worker stays away, and would then submit it again unseen.
        self._jobs = {name: job for name, job in self._jobs.items() if name in cluster.workers}
        await cluster.scale_down([name for name in cluster.worker_spec if name not in self._jobs])
        while len(self._jobs) < wanted:
            # Dask would reuse a lost job's name, and then mistake the new job for it.
            name = f"{self._name}-{self._submitted}"
            cluster.worker_spec[name] = cluster.new_spec
            try:
                await cluster
            except RuntimeError as error:
                cluster.worker_spec.pop(name)
                cluster.workers.pop(name).status = Status.failed
                return " ".join(str(error).rpartition("stderr:")[2].split())
            number = cluster.workers[name].job_id
            self._jobs[name] = Job(number, self._logs / f"{self._name}-{number}.err")
            self._submitted += 1
        return ""

    def _check_start(self, job: Job) -> None:
        """Raise if jobs can evidently never work."""
        if job.never_starts:
            raise SweepError(
                f"SLURM will never start job {job.id} ({job.reason}); "
                "change walltime, memory, queue or account under cluster"
            )
        if job.over and job.busy is None and job.state not in ("CANCELLED", "PREEMPTED"):
            self._failed_starts += 1
        if self._failed_starts < MAX_FAILED_STARTS:
            return
        cause = f"fail at start ({job.state}: {job.log_tail() or 'no output'})"
        if job.silent or any(word in job.log_tail(200) for word in ("Timed out", "timeout")):
            address = self._cluster.scheduler_address
            cause = f"cannot reach the scheduler at {address}; set host or interface under cluster"
        raise SweepError(f"SLURM jobs {cause}; see {job.log}")
