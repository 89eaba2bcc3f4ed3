"""Keep every worker busy with one task, until no run is missing."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from math import ceil
from queue import Empty, SimpleQueue

import msgspec
from distributed import Future, KilledWorker
from distributed.client import FutureCancelledError

from tensorsweep.errors import SweepError
from tensorsweep.results.status import Status
from tensorsweep.sweep.execution import supervisor
from tensorsweep.sweep.execution.backlog import Backlog
from tensorsweep.sweep.execution.clusters.pools import Pool
from tensorsweep.sweep.execution.progress import Progress
from tensorsweep.sweep.execution.recorder import Recorder
from tensorsweep.sweep.execution.tasks import Done, Finished, Outcome, Task, make_setup
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.planning.plan import BASE_MEMORY, LOGS, Index, Plan
from tensorsweep.sweep.wording import duration, plural

CHECK_SECONDS = 0.5
MAX_LOSSES = 4
"""A run is blamed once this many workers were lost while they had it first in line."""
SECONDS_PER_WORKER = 15.0
"""Another worker is worth asking for when there is this much work for it."""


@dataclass
class _RunningTask:
    future: Future
    backlog: Backlog
    task: Task
    nbytes: int
    began: float


@dataclass
class _Slot:
    address: str
    worker: str
    number: int
    memory: int
    tasks: int = 0
    has_setup: bool = False
    running: _RunningTask | None = None
    last: Backlog | None = None


async def _fetch(future: Future) -> bytes:
    return await future.client.gather(future, asynchronous=True)


class Driver:
    def __init__(
        self,
        plan: Plan,
        pool: Pool,
        backlogs: list[Backlog],
        recorder: Recorder,
        progress: Progress,
    ) -> None:
        self._pool, self._backlogs = pool, backlogs
        self._recorder, self._progress = recorder, progress
        self._slots: dict[tuple[str, int], _Slot] = {}
        self._finished: SimpleQueue[tuple[_Slot, Future]] = SimpleQueue()
        self._losses: Counter[tuple[str, Index]] = Counter()
        self._numbers = count()
        self._setup = make_setup(plan, str(LOGS.absolute()), pool.cluster.threads, 0)

    def run(self, tick: Callable[[], None]) -> None:
        """Compute everything. `tick` is called often, and may raise to stop the sweep."""
        next_call = 0.0
        for slot in self._slots.values():
            slot.has_setup = slot.has_setup and self._pool.cluster.kind != "attach"
        try:
            while any(backlog.remaining for backlog in self._backlogs):
                if time.monotonic() > next_call:
                    self._check_workers()
                    next_call = time.monotonic() + CHECK_SECONDS
                for slot in self._slots.values():
                    self._dispatch(slot)
                with suppress(Empty):
                    self._collect(*self._finished.get(timeout=0.1))
                tick()
        finally:
            if self._pool.cluster.kind == "attach":
                with suppress(Exception):  # the cluster may be what failed
                    self._pool.client.run(supervisor.release, self._setup.token, on_error="ignore")

    def _check_workers(self) -> None:
        """Notice workers that came or went, ask for as many as there is work for, and report."""
        client, threads = self._pool.client, self._pool.cluster.threads
        try:
            workers = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=120)
        except (OSError, AttributeError) as error:
            raise SweepError(f"the Dask scheduler no longer answers ({error})") from None
        for key in [key for key in self._slots if key[0] not in workers["workers"]]:
            if (slot := self._slots.pop(key)).running:
                self._lose(slot)
        for address, info in workers["workers"].items():
            slots = max(1, info["nthreads"] // threads)
            memory = self._pool.run_memory or (info["memory_limit"] or 2**62) // slots
            for number in range(slots):
                slot = _Slot(address, str(info["name"]), number, int(memory))
                self._slots.setdefault((address, number), slot)

        running_tasks = [slot.running for slot in self._slots.values() if slot.running]
        longest = max((time.monotonic() - running.began for running in running_tasks), default=0.0)
        done = sum(backlog.computed for backlog in self._backlogs)
        mean = sum(backlog.seconds for backlog in self._backlogs) / done if done else longest
        work = sum(backlog.remaining * (backlog.cost or mean) for backlog in self._backlogs)
        ready = sum(backlog.queued + backlog.in_flight for backlog in self._backlogs)
        wanted = min(max(ceil(work / SECONDS_PER_WORKER), len(running_tasks), 2), max(ready, 1))
        names = {slot.worker for slot in self._slots.values()}
        busy = {slot.worker for slot in self._slots.values() if slot.running}
        waiting = self._pool.maintain(wanted, names, busy)

        statuses = sum((backlog.statuses for backlog in self._backlogs), Counter[Status]())
        words = [f"{n:,} {status}" for status, n in statuses.items() if status is not Status.OK]
        words.append(plural(len(names), "worker"))
        if done and self._slots:
            words.append(f"{duration(work / min(len(self._slots), max(ready, 1)))} left")
        if longest > 60:
            words.append(f"one run has taken {duration(longest)} so far")
        total = done + sum(backlog.remaining for backlog in self._backlogs)
        self._progress.update(done, total, ", ".join(filter(None, [*words, waiting])))

    def _dispatch(self, slot: _Slot) -> None:
        if slot.running:
            return
        running_tasks = [other.running for other in self._slots.values() if other.running]
        free = self._pool.shared_memory - sum(running.nbytes for running in running_tasks)
        fitting = [
            backlog
            for backlog in self._backlogs
            if backlog.queued and (not running_tasks or backlog.next_bytes() + BASE_MEMORY <= free)
        ]
        if not fitting:
            return
        # Each experiment is sampled early, for the time left; then a slot stays where its data is.
        backlog = min(fitting, key=lambda b: (b.computed + b.in_flight > 0, b is not slot.last))
        nbytes = backlog.next_bytes() + BASE_MEMORY
        suspects = {index for name, index in self._losses if name == backlog.experiment.name}
        task = backlog.take(len(self._slots), suspects)
        setup = None if slot.has_setup else msgspec.structs.replace(self._setup, memory=slot.memory)
        future = self._pool.client.submit(
            supervisor.perform,
            self._setup.token,
            slot.number,
            setup and msgspec.msgpack.encode(setup),
            msgspec.msgpack.encode(task),
            key=f"runs-{self._setup.token}-{next(self._numbers)}",
            workers=[slot.address],
        )
        slot.running = _RunningTask(future, backlog, task, nbytes, time.monotonic())
        slot.tasks, slot.last, slot.has_setup = slot.tasks + 1, backlog, True
        future.add_done_callback(lambda done: self._finished.put((slot, done)))

    def _collect(self, slot: _Slot, future: Future) -> None:
        if not (running := slot.running) or running.future is not future:
            return
        try:
            # If the worker goes just now, Dask waits for ever to compute the result again.
            result = self._pool.client.sync(_fetch, future, callback_timeout=20)
        except (KilledWorker, FutureCancelledError, TimeoutError):
            self._lose(slot)
            return
        except (OSError, ImportError) as error:
            raise SweepError(f"worker {slot.worker} cannot compute runs: {error}") from None
        outcome = msgspec.msgpack.decode(result, type=Outcome)
        slot.running = None
        running.backlog.give_back(running.task, len(outcome.results), outcome.seconds)
        self._dispatch(slot)
        self._recorder.record(running.backlog, outcome)
        self._recorder.refill(running.backlog)

    def _lose(self, slot: _Slot) -> None:
        """Queue a lost task again. Its first run goes alone from now on, and may be blamed."""
        running, slot.running = slot.running, None
        assert running
        running.future.cancel()
        backlog, task, unit = running.backlog, running.task, running.task.units[0]
        name = backlog.experiment.name, (unit.point, unit.settings[0], unit.replicate)
        alone = sum(len(unit.settings) for unit in task.units) == 1
        self._losses[name] += 1
        why, expired = self._pool.why_lost(slot.worker) if alone else ("", False)
        # A run that had a whole job to itself, and still ran out of time, can never finish.
        if not (alone and (self._losses[name] >= MAX_LOSSES or (expired and slot.tasks == 1))):
            backlog.give_back(task, 0)
            return
        ids = task.points[unit.point].part.id, task.settings[unit.settings[0]].part.id
        run = Run(*ids, unit.replicate, Status.CRASHED, message=why)
        self._progress.say(f"{backlog.experiment.name}: a run was given up: {why}")
        backlog.give_back(task, 1, time.monotonic() - running.began)
        self._recorder.record(backlog, Outcome([Finished(run)], Done({}), 0.0))
        self._recorder.refill(backlog)
