"""SLURM jobs that share a name: submitting them, asking after them, and leaving none behind."""

import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from shutil import which
from typing import Self

from tensorsweep.errors import SweepError
from tensorsweep.sweep.execution.clusters.commands import CommandError, call, environment

FIRST_POLL_SECONDS = 5.0
LAST_POLL_SECONDS = 60.0
"""The pause between calls of squeue doubles from the first to the last while nothing happens."""
OUTAGE_SECONDS = 1800.0
"""How long to wait for a controller that does not answer, while no work is being done."""
CANCEL_SECONDS = 10.0
"""How long to stay for the jobs to be cancelled. The reaper then goes on alone."""
_ENDED = (
    "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT ENDED"
)
_NEVER_STARTS = ("PartitionTimeLimit", "PartitionConfig", "BadConstraints", "PerJob", "InvalidQOS")
_REAPER = """
import signal, subprocess, sys, time
for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
    signal.signal(number, signal.SIG_IGN)
name, *clusters = sys.stdin.read().splitlines()
for where in [[], *([f"--clusters={cluster}"] for cluster in clusters)]:
    for pause in (2, 10, 60, 0):
        if subprocess.run(["scancel", "--name", name, *where]).returncode == 0:
            break
        time.sleep(pause)
"""
"""Reads the jobs' name and clusters. Its input closes when its parent ends, even by kill -9."""


@dataclass(frozen=True)
class Listing:
    """What squeue says of a job. By default, that SLURM no longer remembers it."""

    state: str = "ENDED"
    reason: str = ""
    partitions: str = ""
    time_limit: str = ""
    cluster: str = ""

    @property
    def ended(self) -> bool:
        return self.state in _ENDED.split()

    @property
    def blocked(self) -> bool:
        return self.state == "PENDING" and any(word in self.reason for word in _NEVER_STARTS)

    @property
    def prospects(self) -> tuple[bool, ...]:
        """A federation lists a copy of a job for each of its clusters, and the best one counts."""
        return not self.ended, self.state != "PENDING", not self.blocked

    def never_starts(self) -> bool:
        """Whether it waits for something that will never come. This may ask SLURM."""
        if not self.blocked:
            return False
        if "," not in self.partitions:
            return True
        # The reason is that of one partition only, and another may take the job once it has room.
        # Only the time limit can be checked against them all.
        options = ["--noheader", f"--partition={self.partitions}", "--format=|%l"]
        options += [f"--clusters={self.cluster}"] if self.cluster else []
        try:
            limits = re.findall(r"\|(\S+)", call("sinfo", *options))
        except CommandError:
            return False
        return _seconds(self.time_limit) > max(map(_seconds, limits), default=inf)


def _seconds(limit: str) -> float:
    """From [[days-]hours:]minutes:seconds. SLURM has several words for no limit."""
    if not re.fullmatch(r"[\d:-]+", limit):
        return inf
    parts = reversed(re.split("[-:]", limit))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))


class Batch:
    """Its jobs are cancelled when it is closed, or when this process dies."""

    def __init__(self, prefix: str, record: Path) -> None:
        self.name = f"{prefix}-{secrets.token_hex(4)}"
        self._record = record
        self._clusters: list[str] = []
        self._pause = FIRST_POLL_SECONDS
        self._polled = time.monotonic()
        self._outage: tuple[float, CommandError] | None = None

    def __enter__(self) -> Self:
        if not which("sbatch"):
            raise SweepError("this is to run on SLURM, but there is no sbatch on this machine")
        # If the last owner's whole node went down, its reaper went with it.
        with suppress(FileNotFoundError), self._record.open() as leftovers:
            self._earlier_reaper = _start_reaper(leftovers.fileno())
        self._record.parent.mkdir(parents=True, exist_ok=True)
        self._record.unlink(missing_ok=True)
        theirs, ours = os.pipe()
        self._reaper, self._pipe = _start_reaper(theirs), os.fdopen(ours, "w")
        os.close(theirs)
        self._tell_reaper(self.name)
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._reaper.wait(CANCEL_SECONDS)
            self._record.unlink(missing_ok=True)

    def submit(self, script: str, *options: str) -> str:
        """Return the new job's id."""
        command = ["sbatch", *options, "--parsable", f"--job-name={self.name}"]
        self.expect_change()
        try:
            # While sbatch holds the pipe, the reaper waits, and so cannot miss this job.
            output = call(*command, script=script, pass_fds=[self._pipe.fileno()])
        except CommandError as error:
            self._note_outage(error if error.unanswered else None)
            raise
        self._note_outage(None)
        # A site's wrapper may add lines of its own.
        if not (found := re.search(r"^(\d+)(?:;(\S+))?$", output, re.MULTILINE)):
            raise CommandError(f"sbatch gave no job id, but {output.strip()!r}")
        if found[2] and found[2] not in self._clusters:
            self._clusters.append(found[2])
            self._tell_reaper(found[2])
        return found[1]

    def expect_change(self) -> None:
        self._pause = FIRST_POLL_SECONDS

    def poll(self) -> dict[str, Listing] | None:
        """The jobs by id, or None if it is too soon to ask again or the controller is busy."""
        if time.monotonic() < self._polled + self._pause:
            return None
        self._pause = min(2 * self._pause, LAST_POLL_SECONDS)
        try:
            copies = [job for cluster in ["", *self._clusters] for job in self._list(cluster)]
        except CommandError as error:
            self._note_outage(error)
            return None
        finally:
            self._polled = time.monotonic()
        self._note_outage(None)
        return dict(sorted(copies, key=lambda copy: copy[1].prospects))

    def check_outage(self) -> None:
        if self._outage and time.monotonic() > self._outage[0] + OUTAGE_SECONDS:
            raise SweepError(
                f"SLURM does not answer ({self._outage[1]}); run this again once it does"
            )

    def cancel(self, jobs: Iterable[str]) -> None:
        """A job that survives this is listed again by the next poll."""
        self.expect_change()
        # Other clusters have jobs with the same ids, which the name rules out.
        command = ["scancel", f"--name={self.name}", *jobs]
        for where in [[], *([f"--clusters={cluster}"] for cluster in self._clusters)]:
            with suppress(CommandError):
                call(*command, *where)

    def _list(self, cluster: str) -> Iterable[tuple[str, Listing]]:
        output = call(
            "squeue",
            "--noheader",
            "--all",  # hidden partitions too
            "--states=all",
            f"--clusters={cluster}" if cluster else "--sibling",
            f"--user={os.getuid()}",
            f"--name={self.name}",
            "--format=%i|%T|%r|%P|%l",
        )
        for line in output.splitlines():
            match line.strip().split("|"):
                # A copy is revoked once another cluster has taken the job.
                case [job, state, reason, partitions, limit] if state != "REVOKED":
                    yield job, Listing(state, reason, partitions, limit, cluster)

    def _note_outage(self, error: CommandError | None) -> None:
        began = self._outage[0] if self._outage else time.monotonic()
        self._outage = (began, error) if error else None

    def _tell_reaper(self, line: str) -> None:
        print(line, file=self._pipe, flush=True)
        with self._record.open("a") as file:
            print(line, file=file)


def _start_reaper(source: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-c", _REAPER],
        stdin=source,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment(),
        start_new_session=True,
    )


def log_tail(log: Path, lines: int = 1) -> str:
    """The last lines of a job's log, as one."""
    with suppress(OSError):
        return " ".join(log.read_text(errors="replace").strip().splitlines()[-lines:])
    return ""
