"""An experiment's missing runs, handed out in tasks that are sized by their measured cost."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable
from functools import cache
from math import inf

from tensorsweep.results.status import Status
from tensorsweep.sweep.execution.driver.keeping import Keeper
from tensorsweep.sweep.execution.tasks import Task, group_of
from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.planning.plan import Index
from tensorsweep.sweep.planning.workload import Workload

TARGET_SECONDS = 2.0
"""Longer than a worker waits to reply, so that one spare task keeps a slot busy."""
MAX_TASK = 10_000
MAX_TASK_BYTES = 100_000_000
"""Of kept fits."""
SMALL_INSTANCE = 10_000_000


class RunQueue:
    """The runs of one experiment that can share a process."""

    def __init__(self, backlog: "Backlog", group: str) -> None:
        self.backlog, self.group = backlog, group
        self.runs: deque[Index] = deque()
        self.in_flight = self.computed = 0
        self.seconds = 0.0
        self._recent = inf

    @property
    def share_done(self) -> float:
        return self.computed / (self.computed + self.in_flight + len(self.runs))

    def take(self, share: int, alone: Collection[Index]) -> Task:
        """The next task, of at most `share` runs."""
        backlog, experiment = self.backlog, self.backlog.experiment
        # Until a run has ended, nothing is known: not even that one fits in a job's wall time.
        count = max(min(share, MAX_TASK, TARGET_SECONDS / self._recent), 1)
        largest = max(experiment.points[self.runs[0][0]].nbytes, SMALL_INSTANCE)
        runs: list[Index] = []
        unscored: dict[int, tuple[Run, bytes]] = {}
        nbytes = 0
        while self.runs and len(runs) < count and nbytes < MAX_TASK_BYTES:
            index = self.runs[0]
            is_apart = index in alone or experiment.points[index[0]].nbytes > largest
            if runs and (is_apart or runs[0] in alone):
                break
            if (run := backlog.unscored.get(index)) and (fit := backlog.fits.get(run.fit)):
                unscored[len(runs)], nbytes = (run, fit), nbytes + len(fit)
            runs.append(self.runs.popleft())
        self.in_flight += len(runs)
        assert experiment.options
        points = {k: experiment.points[k] for k in {index[0] for index in runs}}
        settings = {k: experiment.settings[k] for k in {index[1] for index in runs}}
        keep = backlog.keeper.keep
        return Task(experiment.options, self.group, points, settings, runs, keep, unscored)

    def put_back(self, runs: list[Index]) -> None:
        self.in_flight -= len(runs)
        self.runs.extendleft(reversed(runs))

    def finished(self, count: int, seconds: float) -> None:
        if count:
            self.in_flight -= count
            self.computed += count
            self.seconds += seconds
            self._recent = max(seconds / count, 1e-6)


class Backlog:
    def __init__(self, workload: Workload, keeper: Keeper, fits: FitStore) -> None:
        self.experiment, self.keeper, self.fits = workload.experiment, keeper, fits
        self.queues: dict[str, RunQueue] = {}
        self.rescored = 0
        self.statuses: Counter[Status] = Counter()
        self._left: Counter[int] = Counter()
        self._times: dict[int, list[float]] = defaultdict(lambda: [0.0, 0])
        """By setting: the runs that are left, and the seconds and number of those that ended."""
        self._queue_of = cache(self._find_queue)
        self.add(workload)

    @property
    def placed(self) -> int:
        return sum(len(queue.runs) + queue.in_flight for queue in self.queues.values())

    @property
    def remaining(self) -> int:
        return self.placed + self.unplaced

    @property
    def codes(self) -> set[str]:
        """The fingerprints of the solvers that have runs left."""
        return {self.experiment.settings[setting].part.code for setting in +self._left}

    def add(self, workload: Workload) -> None:
        self.unplaced, self.unscored = workload.unplaced, workload.unscored
        for index in workload.todo:
            self._queue_of(index[0], index[1]).runs.append(index)
        self._left.update(index[1] for index in workload.todo)

    def halt_search(self) -> None:
        """Some run of this round will have no outcome, so no further round can be placed."""
        self.unplaced = 0

    def timed(self, runs: Iterable[tuple[Index, float]]) -> None:
        for (_, setting, _), seconds in runs:
            times = self._times[setting]
            times[0] += seconds
            times[1] += 1
            self._left[setting] -= 1

    def expected_seconds(self, setting: int) -> float | None:
        """The mean time of a setting's runs, if one has ended."""
        seconds, count = self._times.get(setting, (0.0, 0))
        return seconds / count if count else None

    def seconds_left(self) -> tuple[float, bool]:
        """The work that is left on one core, and whether every solver's part has been measured."""
        by_label: dict[str, list[float]] = defaultdict(list)
        for setting, (seconds, count) in self._times.items():
            by_label[self.experiment.settings[setting].label].append(seconds / count)
        means = {label: sum(times) / len(times) for label, times in by_label.items()}
        total, is_measured = 0.0, True
        for setting, count in (+self._left).items():
            mean = self.expected_seconds(setting) or means.get(
                self.experiment.settings[setting].label
            )
            total += count * (mean or max(means.values(), default=0.0))
            is_measured &= mean is not None
        return total * self.remaining / max(self.placed, 1), is_measured

    def _find_queue(self, point: int, setting: int) -> RunQueue:
        experiment = self.experiment
        group = group_of(experiment, experiment.points[point], experiment.settings[setting])
        return self.queues.setdefault(group, RunQueue(self, group))
