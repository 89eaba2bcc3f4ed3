"""The process in which runs are computed, so that a hang or a crash can be survived."""

import ctypes
import faulthandler
import mmap
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from tensorsweep.problems.plugin_files import add_folder
from tensorsweep.sweep.execution.environment import machine
from tensorsweep.sweep.execution.fitting.batch import RunBatch
from tensorsweep.sweep.execution.fitting.edits import check_loaded
from tensorsweep.sweep.execution.tasks import Setup, Task
from tensorsweep.sweep.execution.worker.messages import BEGAN, DEADLINE, POSITION, STOP, Results
from tensorsweep.sweep.identity.observed.observer import Observer

IDLE_SECONDS = 1.0
PR_SET_PDEATHSIG, PR_SET_NAME = 1, 15
ENVIRONMENT = machine()
"""Found once in the warm parent, which loads this module."""
_decode = msgspec.msgpack.Decoder(Task).decode


def check_parent(descriptor: int, _shared: int, _scratch: str) -> None:
    """Answer a setup with one that needs less checking, and that says what this machine has."""
    connection = Connection(descriptor)
    setup = check_loaded(_receive_setup(connection))
    setup.environment = ENVIRONMENT
    connection.send_bytes(msgspec.msgpack.encode(setup))


def last_inputs(descriptor: int, _shared: int, scratch: str) -> None:
    """Answer a killed process's id with what it had used. A timeout rests on those inputs too."""
    connection = Connection(descriptor)
    setup = _receive_setup(connection)
    observer = Observer(scratch, setup.outputs, killed=int(connection.recv_bytes()))
    observer.cover(
        str(module.file) for code in setup.codes.values() for module in code if module.used
    )
    connection.send_bytes(msgspec.msgpack.encode(observer.collect()))


def serve(descriptor: int, shared: int, scratch: str) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        ctypes.CDLL(None).prctl(PR_SET_NAME, b"tensorsweep-fit")
        with suppress(OSError):  # when memory runs out, the kernel should choose this process
            Path("/proc/self/oom_score_adj").write_text("1000")
    faulthandler.enable()
    os.set_inheritable(descriptor, False)
    numbers = memoryview(mmap.mmap(shared, 0)).cast("d")
    os.close(shared)
    with suppress(EOFError, ConnectionError):
        _Server(Connection(descriptor), numbers, scratch).serve()


def _receive_setup(connection: Connection) -> Setup:
    setup = msgspec.msgpack.decode(connection.recv_bytes(), type=Setup)
    os.chdir(setup.root)
    return setup


class _Server:
    def __init__(self, connection: Connection, shared: "memoryview[float]", scratch: str) -> None:
        self._connection, self._shared, self._pid = connection, shared, os.getpid()
        setup = _receive_setup(connection)
        add_folder(setup.folder)
        self._batch = RunBatch(setup, scratch)
        self._timeout = 0.0

    def serve(self) -> None:
        while True:
            if not self._connection.poll(IDLE_SECONDS):
                self._batch.forget_data()  # the worker counts an idle slot's memory as free
            number, _, task = self._connection.recv_bytes().partition(b" ")
            self._perform(int(number), _decode(task))

    def _perform(self, number: int, task: Task) -> None:
        shared, batch, self._timeout = self._shared, self._batch, task.options.timeout or 0.0
        position = start = int(shared[POSITION])
        is_last = False
        while not is_last:
            shared[BEGAN], shared[POSITION] = time.monotonic(), position
            position += batch.add(task, position, self._set_deadline if self._timeout else None)
            if os.getpid() != self._pid:  # a plug-in's own fork has run on into our code
                os._exit(0)
            is_last = position >= shared[STOP] or batch.is_spent
            if is_last or batch.is_due(task, position):
                outcome = msgspec.msgpack.encode(batch.finish(task))
                is_last = is_last or batch.is_spent
                results = Results(number, start, position - start, outcome, is_last, batch.is_spent)
                self._connection.send_bytes(msgspec.msgpack.encode(results))
                start = position

    def _set_deadline(self, seconds: float | None) -> None:
        if os.getpid() == self._pid:
            left = None if seconds is None else self._timeout - seconds
            self._shared[DEADLINE] = 0 if left is None else time.monotonic() + left
