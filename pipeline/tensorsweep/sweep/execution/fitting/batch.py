"""Compute runs one by one, and finish them in batches: users' metrics, and observed inputs."""

import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from tensorsweep.problems.api import Arrays
from tensorsweep.problems.registry import is_built_in, resolve
from tensorsweep.results.packs import pack
from tensorsweep.sweep.adapters.solver import warm_up
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution.fitting import runner
from tensorsweep.sweep.execution.fitting.edits import EditCheck, edited_input
from tensorsweep.sweep.execution.fitting.kept_fit import NotKept
from tensorsweep.sweep.execution.fitting.metrics import Measurable, Measurer
from tensorsweep.sweep.execution.fitting.trial import Trial
from tensorsweep.sweep.execution.tasks import (
    Changed,
    Finished,
    Keep,
    NeedsFit,
    Outcome,
    Result,
    Setup,
    Task,
)
from tensorsweep.sweep.identity.observed.observer import Observer, unobserved
from tensorsweep.sweep.planning.plan import Point, Setting

BATCH_SECONDS, LONGEST_BATCH_SECONDS = 0.1, 1.5
FINISHING_SHARE = 0.05
"""A batch grows, within those bounds, until finishing it takes only this share of the time."""
MAX_HELD = 50_000_000
"""Bytes of data that runs may hold on to while they wait for their metrics."""
MAX_ESTIMATE = 64_000_000
Tell = Callable[[float | None], None] | None


class RunBatch:
    def __init__(self, setup: Setup, scratch: str) -> None:
        self._setup, self._scratch, self._edits = setup, scratch, EditCheck(setup)
        self._folder = Path(setup.folder)
        self._measurer = Measurer(setup, scratch, self._edits)
        self._observer: Observer | None = None
        self._store: Store | None = None
        self._latest: tuple[object, Trial | BaseException | str] = (None, "")
        self._outcome, self._measurable = Outcome([], []), list[Measurable]()
        self._began, self._length, self._held = 0.0, BATCH_SECONDS, 0
        self._edited: dict[tuple[str, str], str] = {}
        self._logged: set[str] = set()
        self.is_spent = False
        """Whether this process can no longer vouch for what it would compute."""

    def add(self, task: Task, position: int, tell: Tell) -> bool:
        """Compute a run, unless its code turns out to have been saved while it was imported."""
        point, setting, _ = task.runs[position]
        edited = self._prepare(task, task.points[point], task.settings[setting])
        began = time.monotonic()
        self._began = self._began if self._outcome.results else began
        result = Changed(edited) if edited else self._result(task, position, tell)
        if self._edits.saved_meanwhile():
            self.is_spent = True
            self._measurable = [m for m in self._measurable if m.place < len(self._outcome.results)]
            return False
        self._outcome.results.append(result)
        self._outcome.seconds.append(round(time.monotonic() - began, 6))
        return True

    def is_due(self, task: Task, following: int) -> bool:
        """Whether to finish the batch before the run at `following`."""
        if time.monotonic() > self._began + self._length:
            return True
        coming = task.points[task.runs[following][0]].nbytes
        return bool(self._measurable) and self._held + coming > MAX_HELD

    def finish(self, task: Task) -> Outcome:
        began, outcome = time.monotonic(), self._outcome
        if self._observer:
            outcome.observed = [self._observer.collect()]
            for result in outcome.results if self._observer.id else ():
                if isinstance(result, Finished) and result.fitted:
                    result.run.inputs = self._observer.id
        if self._measurable:
            self.is_spent |= self._measurer.measure(task.options, self._measurable, outcome)
        outcome.environment = self._setup.environment
        outcome.damaged = bool(self._store and self._store.damaged)
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        self._outcome, self._measurable, self._held = Outcome([], []), [], 0
        wanted = (time.monotonic() - began) / FINISHING_SHARE
        self._length = min(max(wanted, BATCH_SECONDS), LONGEST_BATCH_SECONDS)
        return outcome

    def forget_data(self) -> None:
        self._latest, self._store = (None, ""), None

    def _prepare(self, task: Task, point: Point, setting: Setting) -> str:
        """Before a point and a setting first meet: check their code, and start observing it."""
        if (pair := (point.part.id, setting.part.id)) not in self._edited:
            codes = point.part.code, setting.part.code, task.options.scorer.code
            with unobserved():
                self._edited[pair] = next(filter(None, map(self._edits.edited_file, codes)), "")
            if task.group and not self._edited[pair]:
                observer = self._observer or Observer(self._scratch, self._setup.outputs)
                self._observer = observer
                observer.follow(module for code in codes for module in self._setup.codes[code])
                observer.cover(point.files)
                observer.expect([*point.mentions, *setting.mentions])
                for path in setting.inputs:
                    observer.declare(path)
                with suppress(Exception, SystemExit):  # so that importing is no run's cost
                    for reference in (task.options.protocol, point.source):
                        resolve(reference)
                    warm_up(setting.solver, setting.adapter)
        return self._edited[pair]

    def _result(self, task: Task, position: int, tell: Tell) -> Result:
        point, number, replicate = task.runs[position]
        options, keep, setting = task.options, task.keep, task.settings[number]
        key = task.points[point].part.id, setting.part.id, replicate
        trial = self._trial(task, task.points[point], replicate, setting)
        if isinstance(trial, str):
            return Changed(trial)
        if isinstance(trial, BaseException):
            return Finished(runner.failure(key, trial))
        try:
            if unscored := task.unscored.get(position):
                computed = runner.rescore(trial, options, setting, *unscored)
            else:
                computed = runner.compute(trial, options, setting, key, tell, keep.fit_seconds)
        except NotKept as missing:
            return NeedsFit(str(missing))
        except (Exception, SystemExit) as error:
            self._log(setting.part.name)
            return Finished(runner.failure(key, error))
        run, arrays, fit, fits = computed
        if options.metrics:
            self._measurable.append(Measurable(len(self._outcome.results), run, trial, fits))
            self._held += task.points[point].nbytes
        if len(fit) > keep.fit_bytes or (run.seconds or 0) < keep.fit_worth * len(fit):
            fit = b""
        wanted = replicate < keep.replicates and keep.count > 0
        estimate = self._packed(keep, arrays) if arrays and wanted else b""
        return Finished(run, estimate, fit, not unscored)

    def _packed(self, keep: Keep, arrays: Callable[[], Arrays]) -> bytes:
        """An estimate, if it fits the budget. The run stands even if it has none to give."""
        keep.count -= 1
        try:
            packed = pack(found) if (found := arrays()) else b""
        except (Exception, NotKept):
            self._log("keeping an estimate")
            return b""
        keep.count += not packed
        if len(packed) > min(keep.nbytes, MAX_ESTIMATE):
            return b""
        keep.nbytes -= len(packed)
        return packed

    def _trial(
        self, task: Task, point: Point, replicate: int, setting: Setting
    ) -> Trial | BaseException | str:
        """The instance; or why it could not be built; or the input file that changed."""
        options = task.options
        if self._latest[0] != (name := (point.part.id, replicate, options.folds)):
            self._latest = (None, "")  # free the old instance before drawing the new one
            path = os.devnull if task.is_fresh else options.store
            if self._store is None or self._store.path != path:
                with unobserved():
                    self._store = Store(path, self._scratch)
            folder, private = self._folder, runner.has_plugins(options, setting)
            made: Trial | BaseException
            try:
                with unobserved() if is_built_in(point.source) else nullcontext():
                    made = runner.make_trial(
                        options, point, replicate, folder, self._store, private
                    )
            except (Exception, SystemExit) as error:
                self._log(point.part.name)
                made = error
            if self._observer and not is_built_in(point.source):
                self._observer.include(self._store.inputs)
            with unobserved() if point.files else nullcontext():
                self._latest = (name, edited_input(point) or made)
        return self._latest[1]

    def _log(self, culprit: str) -> None:
        """Write the current traceback to the log, unless the same has been written."""
        with unobserved():
            text = traceback.format_exc()
        if (place := text.rstrip().rpartition("\n")[0]) not in self._logged:
            self._logged.add(place)
            with suppress(OSError):
                print(f"{time.ctime()}: {culprit}\n{text}", file=sys.stderr, flush=True)
