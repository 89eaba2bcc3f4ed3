"""The process in which runs are computed, so that a hang or a crash can be survived."""

import ctypes
import faulthandler
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from tensorsweep.problems.api import Arrays
from tensorsweep.results.packs import pack
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution import runner
from tensorsweep.sweep.execution.environment import machine
from tensorsweep.sweep.execution.fitting import Trial
from tensorsweep.sweep.execution.guard import Guard, edited_input
from tensorsweep.sweep.execution.messages import Changed, Done, Finished, Fitting, Setup, Task, Unit
from tensorsweep.sweep.planning.plan import Setting

SLICE = 2.0
"""After this many seconds a task starts no further run, which bounds what a kill can lose."""
IDLE = 1.0
MAX_ESTIMATE = 64_000_000
PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        setup = msgspec.msgpack.decode(connection.recv_bytes(), type=Setup)
        self.folder, self.guard = Path(setup.folder), Guard(setup)
        sys.path.append(setup.folder)
        sys.dont_write_bytecode = True
        self.done = Done(machine())
        self.store: Store | None = None
        self.latest: tuple[object, Trial | BaseException | str] = (None, "")
        self.logged: set[str] = set()
        self.send(self.done)

    def send(self, message: msgspec.Struct) -> None:
        self.connection.send_bytes(msgspec.msgpack.encode(message))

    def serve(self) -> None:
        while not self.done.restart:
            if not self.connection.poll(IDLE):
                self.latest = (None, "")  # the driver counts an idle worker's memory as free
            self.perform(msgspec.msgpack.decode(self.connection.recv_bytes(), type=Task))
            self.done.damaged = bool(self.store and self.store.damaged)
            self.send(self.done)

    def perform(self, task: Task) -> None:
        deadline = time.monotonic() + SLICE
        for unit in task.units:
            for position in unit.settings:
                result = self.result(task, unit, task.settings[position])
                if not self.guard.imports_are_sound():
                    self.done.restart = True
                    return
                self.send(result)
                if time.monotonic() > deadline:
                    return

    def result(self, task: Task, unit: Unit, setting: Setting) -> Finished | Changed:
        point = task.points[unit.point].part
        if file := self.guard.edited.get(point.code) or self.guard.edited.get(setting.part.code):
            return Changed(file)
        key, trial = (point.id, setting.part.id, unit.replicate), self.trial(task, unit)
        if isinstance(trial, str):
            return Changed(trial)
        if isinstance(trial, BaseException):
            return Finished(runner.failure(key, trial))
        try:
            tell = self.tell if task.method.timeout else None
            run, arrays = runner.compute(trial, task.method, setting, key, tell)
        except (Exception, SystemExit) as error:
            self.log(setting.part.name)
            return Finished(runner.failure(key, error))
        wanted = unit.replicate < task.keep_replicates and task.keep_count > 0
        return Finished(run, self.packed(task, arrays) if wanted else b"")

    def packed(self, task: Task, arrays: Callable[[], Arrays]) -> bytes:
        """An estimate, if it fits the budget. The run stands even if it has none to give."""
        task.keep_count -= 1
        try:
            packed = pack(arrays())
        except Exception:
            self.log("keeping an estimate")
            return b""
        if len(packed) > min(task.keep_bytes, MAX_ESTIMATE):
            return b""
        task.keep_bytes -= len(packed)
        return packed

    def tell(self, seconds: float | None) -> None:
        self.send(Fitting(seconds))

    def trial(self, task: Task, unit: Unit) -> Trial | BaseException | str:
        """The unit's instance; or why it could not be built; or the input file that changed."""
        point = task.points[unit.point]
        name = point.part.id, unit.replicate, task.method.folds
        if self.latest[0] != name:
            self.latest = (None, "")  # free the old instance before drawing the new one
            if self.store is None or self.store.path != task.method.store:
                self.store = Store(task.method.store)
            try:
                made: Trial | BaseException = runner.make_trial(
                    task.method, point, unit.replicate, self.folder, self.store
                )
            except (Exception, SystemExit) as error:
                self.log(point.part.name)
                made = error
            self.latest = (name, edited_input(point) or made)
        return self.latest[1]

    def log(self, culprit: str) -> None:
        """Write the current traceback to the log, unless the same has been written."""
        text = traceback.format_exc()
        if (place := text.rstrip().rpartition("\n")[0]) not in self.logged:
            self.logged.add(place)
            with suppress(OSError):
                print(f"{time.ctime()}: {culprit}\n{text}", file=sys.stderr, flush=True)


def main() -> None:
    # When a job is cancelled, every process in it is signalled. If that ended this one first, the
    # run in progress would be blamed; so it ends only with its worker.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the kernel should choose this process
            Path("/proc/self/oom_score_adj").write_text("1000")
    faulthandler.enable()
    os.set_inheritable(int(sys.argv[1]), False)
    with suppress(EOFError, ConnectionError):
        Child(Connection(int(sys.argv[1]))).serve()


if __name__ == "__main__":
    main()
