"""What SLURM says of a sweep's jobs, and making sure that none outlives the sweep."""

import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensorsweep.sweep.planning.plan import STATE

SILENCE_SECONDS = 180.0
_ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING", "REQUEUED")
_NEVER_STARTS = ("PartitionTimeLimit", "PartitionConfig", "BadConstraints", "PerJob", "Invalid")
_REAPER = """
import signal, subprocess, sys
for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
    signal.signal(number, signal.SIG_IGN)
sys.stdin.read()
subprocess.run(["scancel", "--name", sys.argv[1]])
"""
"""Its input closes when the driver ends, even by kill -9."""


@dataclass
class Job:
    id: str
    log: Path
    state: str = "PENDING"
    reason: str = ""
    heard: float | None = None
    """When it began to run, or one of its workers was last seen."""
    busy: float | None = None
    """When it last had work; None until a worker of it has connected."""

    @property
    def never_starts(self) -> bool:
        """Whether it waits for something that will never come."""
        return self.state == "PENDING" and any(word in self.reason for word in _NEVER_STARTS)

    @property
    def silent(self) -> bool:
        return self.heard is not None and time.monotonic() > self.heard + SILENCE_SECONDS

    @property
    def over(self) -> bool:
        return self.state not in _ALIVE or self.silent

    def log_tail(self, lines: int = 1) -> str:
        with suppress(OSError):
            return " ".join(self.log.read_text(errors="replace").strip().splitlines()[-lines:])
        return ""


def refresh(name: str, jobs: Iterable[Job]) -> None:
    """Ask squeue about the jobs called `name`."""
    command = ["squeue", "--noheader", "--states=all", "--name", name, "--format=%i %T %r"]
    try:
        output = subprocess.check_output(command, text=True, timeout=30, stderr=subprocess.DEVNULL)
    except subprocess.SubprocessError:  # a busy controller; the jobs are no worse for it
        return
    rows = {row[0]: row[1:] for line in output.splitlines() if (row := line.split(maxsplit=2))}
    for job in jobs:
        job.state, job.reason = rows.get(job.id, ("ENDED", ""))
        if job.state == "RUNNING" and job.heard is None:
            job.heard = time.monotonic()


def cancel_at_exit(name: str, stack: ExitStack) -> None:
    """Have the jobs called `name` cancelled when `stack` closes or this process dies."""
    # If the last driver's whole node went down, its reaper went with it.
    record = STATE / "slurm-jobs"
    if record.exists():
        subprocess.run(["scancel", "--name", record.read_text()], capture_output=True)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(name)
    stack.callback(record.unlink, missing_ok=True)
    command = [sys.executable, "-I", "-c", _REAPER, name]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **quiet)
    )
