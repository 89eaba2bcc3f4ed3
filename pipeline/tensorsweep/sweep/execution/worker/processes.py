"""Fitting processes, as their worker sees them."""

import mmap
import os
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait
from pathlib import Path

import psutil

from tensorsweep.errors import SweepError
from tensorsweep.sweep.execution.worker.messages import (
    BEGAN,
    DEADLINE,
    POSITION,
    STOP,
    Assignment,
    WorkerSetup,
)
from tensorsweep.warm.client import Fork, WarmParent, variables

MAIN = "tensorsweep.sweep.execution.fitting.process"
SHARED_BYTES = 32
MAX_STARTS = 3
"""A process that is being started can be killed from outside, but not time after time."""
FASTEST_GROWTH = 10e9
"""Bytes a second. A process gets fresh memory no faster than the system can clear it."""
LONGEST_UNSEEN_SECONDS = 1.0


class FittingProcess:
    def __init__(self, launcher: "Launcher", function: str, group: str) -> None:
        self.group, self._next_look = group, 0.0
        self.connection, theirs = Pipe()
        with theirs, tempfile.TemporaryFile() as file, open(os.devnull) as nothing:
            file.truncate(SHARED_BYTES)
            self.shared = memoryview(mmap.mmap(file.fileno(), SHARED_BYTES)).cast("d")
            log = launcher.log.fileno()
            self.fork = Fork(
                launcher.address,
                f"{MAIN}:{function}",
                [launcher.scratch],
                [nothing.fileno(), log, log, theirs.fileno(), file.fileno()],
                launcher.setup.modules,
                launcher.variables,
            )
        self.members: dict[int, psutil.Process] = {}
        """It and every process that it has started."""
        with suppress(psutil.Error, OSError):  # its end is noticed like any other
            self.members[self.fork.pid] = psutil.Process(self.fork.pid)
            self.connection.send_bytes(launcher.checked_setup)

    def begin(self, assignment: Assignment, start: int, stop: int) -> None:
        shared = self.shared
        shared[POSITION], shared[STOP] = start, stop
        shared[BEGAN], shared[DEADLINE] = time.monotonic(), 0
        with suppress(OSError):
            self.connection.send_bytes(b"%d " % assignment.number + assignment.task)

    def exceeds(self, limit: float, now: float) -> bool:
        """Whether its processes hold more memory than that. Far from it, they are seldom asked."""
        if now < self._next_look:
            return False
        held = self._held(limit)
        wait = (limit - held) / (FASTEST_GROWTH * max(len(self.members), 1))
        self._next_look = now + min(wait, LONGEST_UNSEEN_SECONDS)
        return held > limit

    def _held(self, limit: float) -> int:
        """Not counting mapped files. Below the limit it may be too high."""
        held = 0
        for member in self.members.values():
            with suppress(psutil.Error):
                memory = member.memory_info()
                held += memory.rss - getattr(memory, "shared", 0)
        if held <= limit or len(self.members) == 1:
            return held
        held = 0  # that counted the pages that forks share once for each
        for member in self.members.values():
            with suppress(psutil.Error):
                detail = member.memory_full_info()
                held += getattr(detail, "pss", detail.uss)
        return held

    def close(self, patience: float = 0.0) -> int:
        """Kill it and whatever it started, and return its exit status."""
        wait([self.fork.connection], patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.fork.pid, signal.SIGKILL)
        for member in self.members.values():
            with suppress(psutil.Error):
                member.kill()
        self.connection.close()
        return self.fork.wait()


class Launcher:
    """Forks fitting processes from a warm parent, which it replaces if that is lost."""

    def __init__(self, setup: WorkerSetup) -> None:
        self.setup, self.address = setup, setup.parent
        self.variables = variables(setup.threads)
        Path(setup.logs).mkdir(parents=True, exist_ok=True)
        self.log = Path(setup.logs, f"runs-{socket.gethostname()}.log").open("ab")  # noqa: SIM115
        self.scratch = ""
        self.checked_setup = b""
        self._parent: WarmParent | None = None
        self._seen: set[int] = set()

    def start(self, group: str) -> FittingProcess:
        for _ in range(MAX_STARTS):
            try:
                if not self.checked_setup:
                    self._check_parent()
                return FittingProcess(self, "serve", group)
            except (OSError, EOFError):
                self.address, self.checked_setup = "", b""
        raise SweepError(f"it cannot start its processes; see {self.log.name}")

    def _check_parent(self) -> None:
        """Have a fork compare the code that the parent has loaded with the plan's."""
        if not self.address:
            if self._parent:
                self._parent.close()
            self._parent = WarmParent(threads=self.setup.threads, log=self.log)
            self.address = self._parent.address
        self.checked_setup = self.setup.setup
        # The parent removes its folder when it ends, even if this process has been killed.
        self.scratch = tempfile.mkdtemp(dir=os.path.dirname(self.address))
        self.checked_setup = self._ask("check_parent")

    def last_inputs(self, killed: FittingProcess) -> bytes:
        with suppress(OSError, EOFError):
            return self._ask("last_inputs", b"%d" % killed.fork.pid)
        return b""

    def _ask(self, function: str, *messages: bytes) -> bytes:
        process = FittingProcess(self, function, "")
        try:
            for message in messages:
                process.connection.send_bytes(message)
            return process.connection.recv_bytes()
        finally:
            process.close()

    def find_members(self, processes: Collection[FittingProcess]) -> None:
        """Give each new process on this machine to the fitting process that it descends from."""
        owners = {pid: process for process in processes for pid in process.members}
        present = set(psutil.pids())
        for pid in sorted(present - self._seen - owners.keys()):
            with suppress(psutil.Error, OSError):
                member = psutil.Process(pid)
                if owner := owners.get(os.getpgid(pid)) or owners.get(member.ppid()):
                    owner.members[pid], owners[pid] = member, owner
        for pid in owners.keys() - present:
            del owners[pid].members[pid]
        self._seen = present

    def close(self) -> None:
        if self._parent:
            self._parent.close()
        self.log.close()
        shutil.rmtree(self.scratch, ignore_errors=True)
