"""An experiment's missing runs, handed out in tasks that are sized by their measured cost."""

from collections import Counter, deque
from itertools import groupby
from math import ceil, inf

from tensorsweep.results.status import Status
from tensorsweep.sweep.execution.keeping import Keeper
from tensorsweep.sweep.execution.tasks import Task, Unit
from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.planning.plan import Index
from tensorsweep.sweep.planning.workload import Workload

TARGET_SECONDS = 1.0
MAX_TASK = 5000


class Backlog:
    def __init__(self, workload: Workload, keeper: Keeper, fits: FitStore) -> None:
        self.experiment, self.keeper, self._fits = workload.experiment, keeper, fits
        self.units: deque[Unit] = deque()
        self.queued = self.in_flight = self.computed = self.rescored = 0
        self.seconds = 0.0
        self.statuses: Counter[Status] = Counter()
        self._recent = inf
        self.add(workload)

    @property
    def remaining(self) -> int:
        return self.queued + self.in_flight + self.unplaced

    @property
    def cost(self) -> float | None:
        """The mean seconds for a run, with its share of drawing the instance."""
        return self.seconds / self.computed if self.computed else None

    def next_bytes(self) -> int:
        return self.experiment.points[self.units[0].point].nbytes

    def take(self, slots: int, alone: set[Index]) -> Task:
        """The next task. It leaves the other `slots` their share, so that all finish together."""
        share = min(ceil(self.queued / slots), MAX_TASK)
        if not self.computed:
            share = 1  # nothing is known yet, not even that a run fits in a job's wall time
        wanted, nbytes = TARGET_SECONDS / self._recent, self.next_bytes()
        units: list[Unit] = []
        count = 0
        while self.units and count < share:
            if units and (count >= wanted or self.next_bytes() > max(nbytes, 10_000_000)):
                break
            unit = self.units.popleft()
            if (unit.point, unit.settings[0], unit.replicate) in alone:
                share = count + 1
            if rest := unit.settings[share - count :]:
                self.units.appendleft(Unit(unit.point, unit.replicate, rest))
            units.append(Unit(unit.point, unit.replicate, unit.settings[: share - count]))
            count += len(units[-1].settings)
        self.queued -= count
        self.in_flight += count
        experiment = self.experiment
        assert experiment.options
        indices = ((u.point, s, u.replicate) for u in units for s in u.settings if self.unscored)
        unscored = {index: run for index in indices if (run := self.unscored.get(index))}
        return Task(
            experiment.options,
            {unit.point: experiment.points[unit.point] for unit in units},
            {k: experiment.settings[k] for unit in units for k in unit.settings},
            units,
            self.keeper.keep,
            {index: (run, self._fits.get(run.fit)) for index, run in unscored.items()},
        )

    def give_back(self, task: Task, finished: int, seconds: float = 0.0) -> None:
        """Note that a task's first `finished` runs are over, and queue the rest at the front."""
        if finished:
            self.computed += finished
            self.seconds += seconds
            self._recent = max(seconds / finished, 1e-6)
        rest = []
        for unit in task.units:
            self.in_flight -= len(unit.settings)
            if settings := unit.settings[finished:]:
                rest.append(Unit(unit.point, unit.replicate, settings))
                self.queued += len(settings)
            finished = max(finished - len(unit.settings), 0)
        self.units.extendleft(reversed(rest))

    def halt_search(self) -> None:
        """Some run of this round will have no outcome, so no further round can be placed."""
        self.unplaced = 0

    def add(self, workload: Workload) -> None:
        self.unplaced, self.unscored = workload.unplaced, workload.unscored
        for (point, replicate), group in groupby(workload.todo, key=lambda index: index[::2]):
            settings = [index[1] for index in group]
            self.queued += len(settings)
            for start in range(0, len(settings), MAX_TASK):
                self.units.append(Unit(point, replicate, settings[start : start + MAX_TASK]))
