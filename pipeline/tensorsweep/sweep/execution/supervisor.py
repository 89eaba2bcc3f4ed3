"""The Dask task: hand runs to this worker's child, and watch its time and memory."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

import msgspec
import psutil

from tensorsweep.errors import SweepError
from tensorsweep.results.status import Status
from tensorsweep.sweep.execution.tasks import (
    Changed,
    Done,
    Finished,
    Fitting,
    Outcome,
    Setup,
    Task,
    Unit,
)
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.wording import size

TICK = 0.05
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
VARIABLES = {
    # The order of a set of strings is then the same in every child.
    "PYTHONHASHSEED": "0",
    # Dask tells glibc to return freed memory at once. A solver would then fault its temporary
    # arrays in again at every step, which takes a third of its time.
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
_decode = msgspec.msgpack.Decoder(Finished | Changed | Fitting | Done).decode


class _Fault(Exception):
    """The child is gone, or had to be killed."""

    def __init__(self, status: Status, message: str, certain: bool = True) -> None:
        self.status, self.message, self.certain = status, message, certain


class Supervisor:
    """One long-lived child, replaced whenever it is lost."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.log = Path(setup.logs, f"runs-{socket.gethostname()}.log")
        self._process: subprocess.Popen[bytes] | None = None
        self._done = Done({})

    def perform(self, task: Task) -> Outcome:
        """Compute runs until the child stops, or one of them brings it down."""
        results: list[Finished | Changed] = []
        self._start()
        began = time.monotonic()
        try:
            self._converse(task, results)
        except _Fault as first:
            unit, setting = [(u, s) for u in task.units for s in u.settings][len(results)]
            alone = msgspec.structs.replace(
                task, units=[Unit(unit.point, unit.replicate, [setting])]
            )
            try:
                if first.certain:
                    raise
                # A batch-mate may have corrupted the process, or someone may have killed it.
                self._start()
                self._converse(alone, results)
            except _Fault as fault:
                ids = task.points[unit.point].part.id, task.settings[setting].part.id
                limit = task.options.timeout if fault.status is Status.TIMEOUT else None
                run = Run(*ids, unit.replicate, fault.status, limit, message=fault.message)
                results.append(Finished(run))
        return Outcome(results, self._done, time.monotonic() - began)

    def close(self) -> int:
        """Kill the child and whatever it started, and return its exit status."""
        process, self._process = self._process, None
        if process is None:
            return 0
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        self._connection.close()
        return process.wait()

    def _start(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self.close()
        self._connection, theirs = Pipe()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        variables = VARIABLES | dict.fromkeys(THREAD_VARIABLES, str(self.setup.threads))
        module = "tensorsweep.sweep.execution.child"
        with self.log.open("ab") as log, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env=os.environ | variables,
                start_new_session=True,
            )
        try:
            self._connection.send_bytes(msgspec.msgpack.encode(self.setup))
            self._done = _decode(self._connection.recv_bytes())
        except (EOFError, OSError):
            if self.close() >= 0:
                raise SweepError(f"a worker cannot start its process; see {self.log}") from None
            self._start()  # killed from outside

    def _converse(self, task: Task, results: list[Finished | Changed]) -> None:
        assert self._process
        expected = len(results) + sum(len(unit.settings) for unit in task.units)
        deadline, next_check = None, time.monotonic() + TICK
        ready = select.poll()
        ready.register(self._connection, select.POLLIN)
        try:
            self._connection.send_bytes(msgspec.msgpack.encode(task))
            while True:
                if waiting := ready.poll(TICK * 1000):
                    message = _decode(self._connection.recv_bytes())
                    if isinstance(message, Done):
                        self._done = message
                        if message.restart:
                            self.close()
                        return
                    if isinstance(message, Fitting):
                        limit, used = task.options.timeout or 0, message.seconds
                        deadline = None if used is None else time.monotonic() + limit - used
                    else:
                        results.append(message)
                if (now := time.monotonic()) > next_check and len(results) < expected:
                    next_check = now + TICK
                    self._check(
                        task, overdue=not waiting and deadline is not None and now > deadline
                    )
        except (EOFError, OSError, psutil.NoSuchProcess):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            code = self.close()
            if len(results) < expected:
                raise _Fault(Status.CRASHED, f"{_cause(code)}; see {self.log}", False) from None

    def _check(self, task: Task, overdue: bool) -> None:
        assert self._process
        if self._process.poll() is not None and not self._connection.poll():
            raise EOFError  # a process that it forked holds the pipe open
        if overdue:
            self.close()
            raise _Fault(Status.TIMEOUT, f"stopped after the timeout of {task.options.timeout:g} s")
        if psutil.Process(self._process.pid).memory_info().rss > self.setup.memory:
            self.close()
            message = f"out of memory: used more than the worker's {size(self.setup.memory)}"
            raise _Fault(Status.CRASHED, message, False)


def _cause(code: int) -> str:
    if code >= 0:
        return f"the process exited with status {code}"
    hint = ", probably for lack of memory" if -code == signal.SIGKILL else ""
    return f"the process was ended by {signal.Signals(-code).name}{hint}"


_supervisors: dict[tuple[str, int], Supervisor] = {}


def perform(token: str, slot: int, setup: bytes | None, task: bytes) -> bytes:
    """Run one task in a slot of this worker. `setup` comes with a slot's first task."""
    if setup is not None:
        _supervisors[token, slot] = Supervisor(msgspec.msgpack.decode(setup, type=Setup))
    outcome = _supervisors[token, slot].perform(msgspec.msgpack.decode(task, type=Task))
    return msgspec.msgpack.encode(outcome)


def release(token: str) -> None:
    """End a sweep's children, on a cluster that outlives it."""
    for key in [key for key in _supervisors if key[0] == token]:
        _supervisors.pop(key).close()
