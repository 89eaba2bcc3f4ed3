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
from tensorsweep.results.status import Status
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution import runner
from tensorsweep.sweep.execution.edits import EditCheck, edited_input
from tensorsweep.sweep.execution.environment import machine
from tensorsweep.sweep.execution.fitting import Trial
from tensorsweep.sweep.execution.kept_fit import NotKept
from tensorsweep.sweep.execution.tasks import (
    Changed,
    Done,
    Finished,
    Fitting,
    Keep,
    Setup,
    Task,
    Unit,
)
from tensorsweep.sweep.ledger.records import Run

SLICE = 2.0
"""After this many seconds a task starts no further run, which bounds what a kill can lose."""
IDLE = 1.0
MAX_ESTIMATE = 64_000_000
PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        setup = msgspec.msgpack.decode(connection.recv_bytes(), type=Setup)
        self.folder, self.edits = Path(setup.folder), EditCheck(setup)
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
                result = self.result(task, unit, position)
                if not self.edits.imports_are_sound():
                    self.done.restart = True
                    return
                self.send(result)
                if time.monotonic() > deadline:
                    return

    def result(self, task: Task, unit: Unit, position: int) -> Finished | Changed:
        point, setting = task.points[unit.point].part, task.settings[position]
        scorers = task.options.scorer, *task.options.metrics
        for code in (point.code, setting.part.code, *(scorer.code for scorer in scorers)):
            if file := self.edits.edited.get(code):
                return Changed(file)
        key, trial = (point.id, setting.part.id, unit.replicate), self.trial(task, unit)
        if isinstance(trial, str):
            return Changed(trial)
        if isinstance(trial, BaseException):
            return Finished(runner.failure(key, trial))
        options, keep, computed = task.options, task.keep, None
        try:
            if unscored := task.unscored.get((unit.point, position, unit.replicate)):
                try:
                    computed = runner.rescore(trial, options, setting, *unscored)
                except NotKept as missing:
                    if not task.refit:
                        return Finished(Run(*key, Status.PENDING, message=str(missing)))
            tell, fitted = self.tell if options.timeout else None, computed is None
            run, arrays, fit = computed or runner.compute(
                trial, options, setting, key, tell, keep.fit_seconds
            )
        except (Exception, SystemExit) as error:
            self.log(setting.part.name)
            return Finished(runner.failure(key, error))
        wanted = unit.replicate < keep.replicates and keep.count > 0
        if len(fit) > keep.fit_bytes or (run.seconds or 0) < keep.fit_worth * len(fit):
            fit = b""
        return Finished(run, self.packed(keep, arrays) if arrays and wanted else b"", fit, fitted)

    def packed(self, keep: Keep, arrays: Callable[[], Arrays]) -> bytes:
        """An estimate, if it fits the budget. The run stands even if it has none to give."""
        keep.count -= 1
        try:
            packed = pack(arrays())
        except (Exception, NotKept):
            self.log("keeping an estimate")
            return b""
        if len(packed) > min(keep.nbytes, MAX_ESTIMATE):
            return b""
        keep.nbytes -= len(packed)
        return packed

    def tell(self, seconds: float | None) -> None:
        self.send(Fitting(seconds))

    def trial(self, task: Task, unit: Unit) -> Trial | BaseException | str:
        """The unit's instance; or why it could not be built; or the input file that changed."""
        point = task.points[unit.point]
        name = point.part.id, unit.replicate, task.options.folds
        if self.latest[0] != name:
            self.latest = (None, "")  # free the old instance before drawing the new one
            if self.store is None or self.store.path != task.options.store:
                self.store = Store(task.options.store)
            try:
                made: Trial | BaseException = runner.make_trial(
                    task.options, point, unit.replicate, self.folder, self.store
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
