"""Workers as SLURM jobs, with a watchdog: dask-jobqueue alone waits for ever on a failed job."""

import logging
import os
import secrets
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from typing import Any

from dask_jobqueue import SLURMCluster
from distributed import Client
from distributed.core import Status

from tensorsweep.errors import InputError, SweepError
from tensorsweep.sweep.config import Cluster
from tensorsweep.sweep.execution.pools import LOOPBACK, Pool
from tensorsweep.sweep.messages import plural
from tensorsweep.sweep.plan import LOGS, STATE

POLL_SECONDS = 3.0
CONNECT_SECONDS = 180.0
IDLE_SECONDS = 60.0
MAX_FAILED_STARTS = 3
MAX_REFUSALS = 100
DEFAULTS: dict[str, Any] = {"walltime": "04:00:00", "death_timeout": 60}
MIN_MEMORY = 4_000_000_000
_ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING", "REQUEUED")
_HOPELESS = ("PartitionTimeLimit", "PartitionConfig", "BadConstraints", "PerJob", "Invalid")
_REAPER = """
import signal, subprocess, sys
for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
    signal.signal(number, signal.SIG_IGN)
sys.stdin.read()
subprocess.run(["scancel", "--name", sys.argv[1]])
"""
"""Its input closes when the driver ends, even by kill -9."""


@dataclass
class _Job:
    id: str
    state: str = "PENDING"
    reason: str = ""
    started: float | None = None
    connected: bool = False
    last_busy: float = 0.0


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
        self._options = {"processes": self._per_job, "memory": str(int(memory))} | self._options
        self.run_memory = memory // self._per_job
        self._logs = Path(str(self._options.pop("log_directory", LOGS / "slurm")))
        self._name = f"{self._options.pop('job_name', 'tensorsweep')}-{secrets.token_hex(4)}"
        self._jobs: dict[str, _Job] = {}
        self._failed_starts = self._refusals = 0
        self._next_poll = 0.0

    def start(self, stack: ExitStack) -> None:
        if not which("sbatch"):
            raise SweepError("cluster.kind is slurm, but there is no sbatch on this machine")
        # If the last driver's whole node went down, its reaper went with it.
        record = STATE / "slurm-jobs"
        if record.exists():
            subprocess.run(["scancel", "--name", record.read_text()], capture_output=True)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(self._name)
        reaper = [sys.executable, "-I", "-c", _REAPER, self._name]
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        stack.enter_context(
            subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True, **quiet)
        )
        # A driver that is itself a job must not pass its own allocation on to the workers.
        for variable in [
            name for name in os.environ if name.startswith(("SLURM_MEM", "SLURM_CPU"))
        ]:
            del os.environ[variable]
        options: dict[str, Any] = dict(self._options)
        scheduler = self._private(stack) | options.pop("scheduler_options", {})
        if self.cluster.host or not options.get("interface"):
            scheduler.setdefault("host", self.cluster.host or socket.gethostname())
        prologue = ["export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"]
        arguments = ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        # The keys last for this sweep only, in files that only this user can read.
        options.setdefault("security", True)
        # dask-jobqueue quotes no path, so ours are relative to a folder that the job enters last.
        options.setdefault("shared_temp_directory", str(STATE))
        options.setdefault("python", shlex.quote(sys.executable))
        prologue.append(f"cd {shlex.quote(os.getcwd())}")
        options["job_script_prologue"] = [
            *_lines(options.get("job_script_prologue", [])),
            *prologue,
        ]
        options["worker_extra_args"] = arguments + _lines(options.get("worker_extra_args", []))
        try:
            self._cluster = SLURMCluster(
                job_name=self._name,
                log_directory=str(self._logs),
                scheduler_options=scheduler,
                silence_logs=logging.CRITICAL,
                **options,
            )
        except (ValueError, RuntimeError, OSError) as error:
            cause = str(error).partition(". Very likely")[0]
            raise InputError(f"cluster: cannot start the scheduler: {cause}") from None
        stack.enter_context(self._cluster)
        self.client = stack.enter_context(Client(self._cluster, direct_to_workers=True))

    def tend(self, wanted: int, workers: Collection[str], busy: Collection[str]) -> str:
        now = time.monotonic()
        for name in workers:
            if job := self._jobs.get(self._job_name(name)):
                if not job.connected:
                    job.connected, job.last_busy, self._failed_starts = True, now, 0
                job.last_busy = now if name in busy else job.last_busy
        if now > self._next_poll:
            self._poll()
            self._resize(min(self.cluster.jobs, -(-wanted // self._per_job)), now)
        live = [self._jobs[name] for name in self._cluster.workers if name in self._jobs]
        waiting = [job for job in live if job.state == "PENDING"]
        if waiting:
            why = "" if waiting[0].reason in ("", "None") else f" ({waiting[0].reason})"
            return f"{plural(len(waiting), 'job')} waiting in the queue{why}"
        return "" if workers else "waiting for jobs to start"

    def epitaph(self, worker: str) -> tuple[str, bool]:
        job = self._jobs.get(self._job_name(worker))
        if job is None:
            return super().epitaph(worker)
        for _ in range(10):  # the worker goes a moment before SLURM says why
            self._poll()
            if job.state not in ("RUNNING", "COMPLETING"):
                break
            time.sleep(0.3)
        if expired := job.state == "TIMEOUT" or "DUE TO TIME LIMIT" in self._log_tail(job, 50):
            limit = self._options["walltime"]
            cause = f"it ran past its job's wall time of {limit}; raise cluster.walltime"
        else:
            cause = f"its SLURM job {job.id} ended as {job.state}"
        return f"{cause}; see {self._log(job)}", expired

    def _job_name(self, worker: str) -> str:
        """A job with several processes numbers their names."""
        return worker if worker in self._jobs else worker.rpartition("-")[0]

    def _log(self, job: _Job) -> Path:
        return self._logs / f"{self._name}-{job.id}.err"

    def _log_tail(self, job: _Job, lines: int = 1) -> str:
        with suppress(OSError):
            return " ".join(
                self._log(job).read_text(errors="replace").strip().splitlines()[-lines:]
            )
        return ""

    def _poll(self) -> None:
        self._next_poll = time.monotonic() + POLL_SECONDS
        command = [
            "squeue",
            "--noheader",
            "--states=all",
            "--name",
            self._name,
            "--format=%i %T %r",
        ]
        try:
            output = subprocess.check_output(
                command, text=True, timeout=30, stderr=subprocess.DEVNULL
            )
        except subprocess.SubprocessError:  # a busy controller; the jobs are no worse for it
            return
        rows = {row[0]: row[1:] for line in output.splitlines() if (row := line.split(maxsplit=2))}
        for job in self._jobs.values():
            job.state, job.reason = rows.get(job.id, ("ENDED", ""))
            if job.state == "RUNNING" and job.started is None:
                job.started = time.monotonic()

    def _resize(self, wanted: int, now: float) -> None:
        names = [name for name in self._cluster.workers if name in self._jobs]
        ended = [name for name in names if self._is_over(self._jobs[name], now)]
        alive = [name for name in names if name not in ended]
        spare = [name for name in alive if self._jobs[name].state == "PENDING"]
        spare += [
            k
            for k in alive
            if self._jobs[k].connected and now > self._jobs[k].last_busy + IDLE_SECONDS
        ]
        ended += spare[: max(len(alive) - wanted, 0)]
        if refusal := self._cluster.sync(self._scale, ended, wanted):
            self._refusals += 1
            # A limit on jobs or a busy controller is no reason to stop a sweep that is under way.
            patience = MAX_REFUSALS if self._jobs else 1
            if not self._cluster.workers and self._refusals >= patience:
                raise SweepError(
                    f"SLURM refused a job ({refusal}); check the options under cluster"
                )
        else:
            self._refusals = 0
        for name, job in self._cluster.workers.items():
            self._jobs.setdefault(name, _Job(job.job_id))

    async def _scale(self, ended: list[str], wanted: int) -> str:
        """Cancel `ended` and submit up to `wanted`. Returns what sbatch said if it refused."""
        cluster = self._cluster
        await cluster.scale_down(ended)
        while len(cluster.worker_spec) < wanted:
            spec = cluster.new_worker_spec()
            cluster.worker_spec.update(spec)
            try:
                await cluster
            except RuntimeError as error:
                for name in spec:
                    cluster.worker_spec.pop(name)
                    cluster.workers.pop(name).status = Status.failed
                return " ".join(str(error).rpartition("stderr:")[2].split())
        return ""

    def _is_over(self, job: _Job, now: float) -> bool:
        """Whether to give a job up. Raises if jobs can evidently never work."""
        if job.state == "PENDING" and any(word in job.reason for word in _HOPELESS):
            raise SweepError(
                f"SLURM will never start job {job.id} ({job.reason}); "
                "change walltime, memory, queue or account under cluster"
            )
        silent = (
            not job.connected and job.started is not None and now > job.started + CONNECT_SECONDS
        )
        if job.state in _ALIVE and not silent:
            return False
        if not job.connected and (silent or job.state not in ("CANCELLED", "PREEMPTED")):
            self._failed_starts += 1
        if self._failed_starts >= MAX_FAILED_STARTS:
            unreachable = (
                silent or "Timed out" in (tail := self._log_tail(job, 200)) or "timeout" in tail
            )
            cause = (
                f"cannot reach the scheduler at {self._cluster.scheduler_address}; "
                "set host or interface under cluster"
                if unreachable
                else f"fail at start ({job.state}: {self._log_tail(job) or 'no output'})"
            )
            raise SweepError(f"SLURM jobs {cause}; see {self._log(job)}")
        return True
