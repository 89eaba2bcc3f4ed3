"""One Dask worker in each SLURM job.

dask-jobqueue starts the scheduler and writes the job script. The jobs are submitted here, since
it would wait for ever on one that fails, and give up at the first hiccup of sbatch.
"""

import logging
import os
import shlex
import signal
import socket
import sys
from collections.abc import Collection
from contextlib import ExitStack
from math import ceil
from pathlib import Path
from typing import Any

import dask
from distributed import Client

from tensorsweep.errors import InputError
from tensorsweep.sweep.config.cluster import Cluster
from tensorsweep.sweep.execution.clusters.batch import Batch, log_tail
from tensorsweep.sweep.execution.clusters.jobs import WORKER_PREFIX, WorkerJobs
from tensorsweep.sweep.execution.clusters.pools import LOOPBACK, WALL_TIME, Pool
from tensorsweep.sweep.places import LOGS, STATE
from tensorsweep.sweep.planning.plan import BASE_MEMORY

DEFAULTS: dict[str, Any] = {"walltime": "04:00:00", "death_timeout": 60, "nanny": False}
MIN_SLOT_MEMORY = 4_000_000_000
MEMORY_MARGIN = 1.5
"""What a slot asks for, in times the estimate for the largest run."""


class SlurmPool(Pool):
    def __init__(self, cluster: Cluster, need: int) -> None:
        """`need` is the memory of the largest run, which sizes the jobs unless the config does."""
        super().__init__(cluster)
        self._options: dict[str, Any] = DEFAULTS | {"cores": cluster.threads} | cluster.job_options
        self._slots = self._options["cores"] // cluster.threads
        generous = int(MEMORY_MARGIN * need)
        memory = int(cluster.memory or self._slots * max(MIN_SLOT_MEMORY, generous))
        self._options |= {"processes": 1, "memory": str(memory)}
        # A run has its slot's share. Runs that are known to need more get it, and take turns.
        self.run_memory = min(memory, max(memory // self._slots, generous))
        self.shared_memory = memory - BASE_MEMORY  # less the worker's own

    def start(self, stack: ExitStack) -> None:
        prefix = self._options.get("job_name", "tensorsweep")
        batch = stack.enter_context(Batch(prefix, STATE / "slurm-jobs"))
        logs = Path(self._options.get("log_directory", LOGS / "slurm"))
        slurm_cluster = _import_slurm_cluster()
        arguments = self._arguments(self._private(stack))
        try:
            dask_cluster = slurm_cluster(
                **arguments | {"job_name": batch.name, "log_directory": str(logs)}
            )
        except (ValueError, RuntimeError, OSError) as error:
            cause = str(error).partition(". Very likely")[0]
            raise InputError(f"cluster: cannot start the scheduler: {cause}") from None
        stack.enter_context(dask_cluster)
        self.client = stack.enter_context(Client(dask_cluster, direct_to_workers=True))
        address = dask_cluster.scheduler.contact_address or dask_cluster.scheduler_address
        written = dask_cluster.job_script().replace(dask_cluster.scheduler.address, address)
        shebang, _, body = written.partition("\n")
        # Of two directives the later counts, so the config's own options win over these.
        first = shlex.join(["--no-requeue", *self.cluster.site_options])
        script = f"{shebang}\n#SBATCH {first}\n{body}"
        self._jobs = stack.enter_context(
            WorkerJobs(batch, script, logs, self.cluster.jobs, address)
        )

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
        ours = {
            "scheduler_options": scheduler,
            "job_script_prologue": [
                *self._lines("job_script_prologue"),
                "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'",
                f"cd {shlex.quote(os.getcwd())}",
            ],
            "worker_extra_args": [
                f"--no-dashboard --dashboard-address {LOOPBACK}:0",
                *self._lines("worker_extra_args"),
                f"--name {WORKER_PREFIX}$SLURM_JOB_ID",
            ],
        }
        return defaults | given | ours

    def _lines(self, option: str) -> list[str]:
        """From the config, or else from the site's or the user's settings for dask-jobqueue."""
        return self._options.get(option) or dask.config.get(f"jobqueue.slurm.{option}") or []

    def maintain(self, wanted: int, responsive: Collection[str], busy: Collection[str]) -> str:
        return self._jobs.report(ceil(wanted / self._slots), responsive, busy)

    def why_lost(self, worker: str) -> str:
        number = worker.removeprefix(WORKER_PREFIX)
        if not (state := self._jobs.state(number)):
            return ""
        # SLURM writes its reason in the log before it stops the job, and squeue is asked later.
        log = self._jobs.log(number)
        tail = log_tail(log, 200)
        if state == "TIMEOUT" or "DUE TO TIME LIMIT" in tail:
            limit = self._options["walltime"]
            cause = f"it ran past its job's {WALL_TIME} of {limit}; raise cluster.walltime"
        elif state == "OUT_OF_MEMORY" or "oom-kill" in tail.replace("_", "-"):
            cause = "its job ran out of memory; raise cluster.memory"
        else:
            cause = f"the worker of SLURM job {number} was lost"
        return f"{cause}; see {log}"


def _import_slurm_cluster() -> Any:
    """Importing dask-jobqueue makes Ctrl-C call sys.exit()."""
    handler = signal.getsignal(signal.SIGINT)
    from dask_jobqueue import SLURMCluster

    signal.signal(signal.SIGINT, handler)
    return SLURMCluster
