"""An experiment's missing runs, handed out in tasks that are sized by their measured cost."""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import groupby
from math import ceil, inf

from tensorsweep.results.status import Status
from tensorsweep.sweep.config.schema import Storage
from tensorsweep.sweep.execution.messages import Task, Unit
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import Experiment
from tensorsweep.sweep.planning.run_table import Index, make_run_table, standing
from tensorsweep.sweep.planning.workload import Workload

TARGET_SECONDS = 1.0
MAX_TASK = 5000
MAX_FIRST_ESTIMATES = 2000


class Backlog:
    def __init__(self, find_workload: Workload, storage: Storage, ledger: Ledger) -> None:
        self.experiment: Experiment = find_workload.experiment
        self.units: deque[Unit] = deque()
        self.queued = self.in_flight = self.computed = 0
        self.unplaced = find_workload.unplaced
        self.seconds = 0.0
        self.statuses: Counter[Status] = Counter()
        self._recent = inf
        self._ledger, self._first_batch = ledger, len(ledger.batches)
        self._add(find_workload.todo)

        every = storage.estimates == "all"
        self._keep_replicates = {"none": 0, "first": 1}.get(storage.estimates, 2**31)
        points = {point.part.id for point in self.experiment.points}
        settings = {setting.part.id for setting in self.experiment.settings}
        kept = [
            int(run.estimate.rpartition(":")[2])
            for run in ledger.runs.values()
            if run.estimate and run.point in points and run.setting in settings
        ]
        self._keep_count = 2**31 if every else MAX_FIRST_ESTIMATES - len(kept)
        self._keep_bytes = storage.estimates_budget - sum(kept)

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
        assert experiment.method
        return Task(
            experiment.method,
            {unit.point: experiment.points[unit.point] for unit in units},
            {k: experiment.settings[k] for unit in units for k in unit.settings},
            units,
            self._keep_replicates,
            self._keep_count if self._keep_bytes > 0 else 0,
            self._keep_bytes,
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

    def keeps(self, estimate: bytes) -> bool:
        """Whether the budget has room for `estimate`, which is then counted."""
        if not estimate or self._keep_count <= 0 or len(estimate) > self._keep_bytes:
            return False
        self._keep_count -= 1
        self._keep_bytes -= len(estimate)
        return True

    def halt_search(self) -> None:
        """Some run of this round will have no outcome, so no further round can be placed."""
        self.unplaced = 0

    def refill(self) -> None:
        """Queue a search's next round, once the last is complete."""
        if not self.unplaced or self.queued or self.in_flight:
            return
        stands, runs = standing(self.experiment), self._ledger.runs

        def settled(run: Run | None) -> bool:
            return run is not None and (run.batch >= self._first_batch or stands(run))

        run_table = make_run_table(self.experiment, self._ledger, settled)
        self.unplaced = run_table.unplaced
        self._add(index for index, key, why in run_table if not why and not settled(runs.get(key)))

    def _add(self, indices: Iterable[Index]) -> None:
        for (point, replicate), group in groupby(indices, key=lambda index: index[::2]):
            settings = [index[1] for index in group]
            self.queued += len(settings)
            for start in range(0, len(settings), MAX_TASK):
                self.units.append(Unit(point, replicate, settings[start : start + MAX_TASK]))
