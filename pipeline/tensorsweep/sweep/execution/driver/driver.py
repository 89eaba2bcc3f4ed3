"""Keep every worker's slots supplied with tasks, until no run is missing."""

import os
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import ceil
from queue import Empty, SimpleQueue

import msgspec
from distributed import Future

from tensorsweep.errors import SweepError
from tensorsweep.results.status import Status
from tensorsweep.sweep.execution.clusters.pools import WALL_TIME, Pool
from tensorsweep.sweep.execution.driver.backlog import Backlog, RunQueue
from tensorsweep.sweep.execution.driver.progress import Progress
from tensorsweep.sweep.execution.driver.recorder import Recorder
from tensorsweep.sweep.execution.driver.remote import HeldTask, RemoteWorker
from tensorsweep.sweep.execution.tasks import (
    Finished,
    NeedsFit,
    Outcome,
    fault_record,
    make_setup,
    modules_to_load,
)
from tensorsweep.sweep.execution.worker import session
from tensorsweep.sweep.execution.worker.messages import Fault, Reply, Results, WorkerSetup
from tensorsweep.sweep.identity.observed.observer import Observed
from tensorsweep.sweep.places import LOGS
from tensorsweep.sweep.planning.plan import Index, Plan
from tensorsweep.wording import counted, duration

CHECK_SECONDS = 1.0
SILENT_SECONDS = 30.0
"""A worker that has not replied for this long is frozen or cut off, and its runs go to others."""
MAX_LOSSES = 4
"""A run is blamed once this many workers were lost with it. After half as many, it runs alone."""
SECONDS_PER_SLOT = 15.0
"""Another slot is worth asking for when there is this much work for it."""
WAIT_PER_WORKER = 0.04
"""The least time between a worker's replies grows with their number, which bounds our work."""
TURN_SECONDS = 120.0
"""Changing to another solver costs a fork and its imports, so each has the slots for this long."""
_decode = msgspec.msgpack.Decoder(Outcome).decode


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
        self._workers: dict[str, RemoteWorker] = {}
        self._replies: SimpleQueue[Future] = SimpleQueue()
        self._losses: dict[Backlog, Counter[Index]] = {backlog: Counter() for backlog in backlogs}
        self._token = secrets.token_hex(6)
        self._setup = msgspec.msgpack.encode(make_setup(plan, os.getcwd(), recorder.known_outputs))
        self._modules = modules_to_load(plan, [backlog.experiment for backlog in backlogs])
        codes = {code for backlog in backlogs for code in backlog.codes}
        if any("tensorsweep.algebra.compiled" in plan.codes[code] for code in codes):
            self._modules.append("tensorsweep.sweep.execution.fitting.first_kernel")
        self._turn: tuple[RunQueue | None, float] = (None, 0.0)

    def run(self, tick: Callable[[], None]) -> None:
        """Compute everything. `tick` is called often, and may raise to stop the sweep."""
        next_check = 0.0
        while any(backlog.remaining for backlog in self._backlogs):
            if time.monotonic() > next_check:
                self._check_workers()
                self._report()
                next_check = time.monotonic() + CHECK_SECONDS
            self._dispatch()
            with suppress(Empty):
                self._collect(self._replies.get(timeout=0.25))
            tick()

    def close(self) -> None:
        """End our processes, unless the workers are jobs that are about to be cancelled."""
        if self._pool.cluster.kind == "local":
            session.release(self._token)
        elif self._pool.cluster.kind == "attach":
            with suppress(Exception):  # the cluster may be what failed
                self._pool.client.run(session.release, self._token, on_error="ignore")

    def _check_workers(self) -> None:
        """Notice workers that have come, gone or fallen silent."""
        pool, client = self._pool, self._pool.client
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=120)
            is_new = threads.keys() - self._workers.keys()
            found = (
                client.sync(client.scheduler.identity, n_workers=-1)["workers"] if is_new else {}
            )
        except (OSError, AttributeError) as error:
            raise SweepError(f"the Dask scheduler no longer answers ({error})") from None
        for address in self._workers.keys() - threads.keys():
            self._lose(self._workers.pop(address))
        for address in found.keys() - self._workers.keys():
            info = found[address]
            slots = max(1, info["nthreads"] // pool.cluster.threads)
            memory = pool.run_memory or (info["memory_limit"] or 2**62) // slots
            limits = pool.cluster.threads, str(LOGS.absolute()), int(memory), pool.shared_memory
            setup = WorkerSetup(slots, *limits, self._modules, self._setup, pool.warm_parent)
            name = str(info["name"])
            self._workers[address] = RemoteWorker(client, address, name, self._token, setup)
        for worker in self._workers.values():
            # Counted in checks, not by the clock, since this process too may have been stopped.
            worker.silent_seconds += CHECK_SECONDS * bool(worker.future)
            if worker.silent_seconds > SILENT_SECONDS and worker.tasks:
                self._lose(worker)

    def _report(self) -> None:
        """Ask for as many slots as there is work for, and tell the user how it goes."""
        workers = [w for w in self._workers.values() if w.silent_seconds <= SILENT_SECONDS]
        estimates = [backlog.seconds_left() for backlog in self._backlogs]
        work, is_known = sum(k for k, _ in estimates), all(known for _, known in estimates)
        longest = last_end = running = 0.0
        for task, position, seconds in self._running(workers):
            expected = task.queue.backlog.expected_seconds(task.runs[position][1])
            is_known &= expected is not None and seconds < 3 * expected + CHECK_SECONDS
            longest, running = max(longest, seconds), running + 1
            last_end = max(last_end, (expected or 0) - seconds)
        placed = max(sum(backlog.placed for backlog in self._backlogs), 1)
        wanted = ceil(max(work, 0 if is_known else longest * placed) / SECONDS_PER_SLOT)
        names, busy = {w.name for w in workers}, {w.name for w in workers if w.tasks}
        awaited = self._pool.maintain(min(max(wanted, int(running), 2), placed), names, busy)

        statuses = sum((backlog.statuses for backlog in self._backlogs), Counter[Status]())
        slots = sum(worker.setup.slots for worker in workers)
        words = [f"{n:,} {status}" for status, n in statuses.items() if status is not Status.OK]
        words.append(counted(slots, "slot"))
        if slots:
            left = duration(max(work / min(slots, placed), last_end))
            words.append(f"{left} left" if is_known else "time left unknown")
        if longest > (60 if is_known else 5):
            words.append(f"one run has taken {duration(longest)} so far")
        done = sum(queue.computed for queue in self._queues())
        total = done + sum(backlog.remaining for backlog in self._backlogs)
        self._progress.update(done, total, ", ".join(filter(None, [*words, awaited])))

    def _running(self, workers: list[RemoteWorker]) -> Iterator[tuple[HeldTask, int, float]]:
        for worker in workers:
            for number, position, seconds in worker.running:
                if (task := worker.tasks.get(number)) and position in task.open:
                    yield task, position, seconds

    def _queues(self) -> list[RunQueue]:
        return [queue for backlog in self._backlogs for queue in backlog.queues.values()]

    def _next_queue(self, queues: list[RunQueue]) -> RunQueue:
        """Each is tried early, for the time left. Then the one furthest behind gets a turn."""
        if untried := [queue for queue in queues if not queue.computed + queue.in_flight]:
            return untried[0]
        if self._turn[0] not in queues or time.monotonic() > self._turn[1]:
            behind = min(queues, key=lambda queue: round(queue.share_done, 1))
            self._turn = behind, time.monotonic() + TURN_SECONDS
        assert self._turn[0]
        return self._turn[0]

    def _dispatch(self) -> None:
        """Give every slot a task and, while there is plenty left, a spare one."""
        workers = [w for w in self._workers.values() if w.silent_seconds <= SILENT_SECONDS]
        free = [worker for worker in workers if worker.future is None]
        slots, queues = sum(w.setup.slots for w in workers), [q for q in self._queues() if q.runs]
        queued = sum(len(queue.runs) for queue in queues)
        for depth in (1, 2):
            for worker in free:
                while (
                    len(worker.tasks) < depth * worker.setup.slots and queued > (depth - 1) * slots
                ):
                    queue = self._next_queue(queues)
                    losses = self._losses[queue.backlog]
                    task = queue.take(ceil(queued / slots / 2), losses)
                    worker.assign(queue, task, alone=2 * losses[task.runs[0]] >= MAX_LOSSES)
                    queued -= len(task.runs)
                    queues = queues if queue.runs else [other for other in queues if other.runs]
        idle = {w.address: w.setup.slots - max(len(w.tasks), len(w.running)) for w in workers}
        least_wait = min(WAIT_PER_WORKER * len(workers), 1.0)
        for worker in free:
            if worker.tasks:
                elsewhere = sum(max(n, 0) for k, n in idle.items() if k != worker.address)
                recall = min(max(elsewhere - queued, 0), worker.setup.slots)
                worker.send(recall, least_wait, self._replies.put)

    def _collect(self, future: Future) -> None:
        for worker in [worker for worker in self._workers.values() if worker.future is future]:
            if (reply := worker.receive()) is None:
                self._lose(worker)
            else:
                self._take(worker, reply)

    def _take(self, worker: RemoteWorker, reply: Reply) -> None:
        """Record what a reply says. Anything about a run that is not open is a duplicate."""
        for event in reply.events:
            if isinstance(event, Results):
                outcome = _decode(event.outcome)
                self._recorder.observe(outcome.observed)  # its process's later runs refer to it
            if (task := worker.tasks.get(event.number)) is None:
                continue
            if isinstance(event, Results):
                self._record(task, event.start, outcome)
            elif isinstance(event, Fault):
                self._blame(task, event.position, event.cause, event.seconds, event.observed)
            else:
                self._put_back(task, task.open.intersection(range(event.start, event.stop)))
            if not task.open:
                del worker.tasks[event.number]
        self._recorder.flush()

    def _record(self, task: HeldTask, start: int, outcome: Outcome) -> None:
        backlog = task.queue.backlog
        again = {k for k, one in enumerate(outcome.results, start) if isinstance(one, NeedsFit)}
        for position in again:
            backlog.unscored.pop(task.runs[position], None)
        self._put_back(task, again & task.open)
        new = [k for k in range(len(outcome.results)) if start + k in task.open]
        task.open.difference_update(range(start, start + len(outcome.results)))
        outcome.results = [outcome.results[k] for k in new]
        outcome.seconds = [outcome.seconds[k] for k in new]
        task.queue.finished(len(new), sum(outcome.seconds))
        backlog.timed(zip((task.runs[start + k] for k in new), outcome.seconds, strict=True))
        self._recorder.record(backlog, outcome)

    def _blame(
        self, task: HeldTask, position: int, cause: str, seconds: float, used: bytes = b""
    ) -> None:
        run = fault_record(task.queue.backlog.experiment, task.runs[position], cause)
        if used:
            observed = msgspec.msgpack.decode(used, type=Observed)
            self._recorder.observe([observed])
            run.inputs = observed.inputs[0].id if observed.inputs else ""
        self._record(task, position, Outcome([Finished(run)], [seconds]))

    def _put_back(self, task: HeldTask, positions: set[int]) -> None:
        task.queue.put_back([task.runs[position] for position in sorted(positions)])
        task.open -= positions

    def _lose(self, worker: RemoteWorker) -> None:
        """Queue a lost worker's runs again. Those that it was computing are suspects."""
        suspects = list(self._running([worker]))
        if not suspects:  # it was lost before it could say
            first = list(worker.tasks.values())[: worker.setup.slots]
            suspects = [(task, min(task.open), 0.0) for task in first]
        why = self._pool.why_lost(worker.name) or "its worker was lost"
        for task, position, seconds in suspects:
            backlog, index = task.queue.backlog, task.runs[position]
            self._losses[backlog][index] += 1
            # A run that had a whole job, and still ran out of time, can never finish.
            is_too_long = WALL_TIME in why and task.is_first and position == 0 and seconds > 0
            if is_too_long or self._losses[backlog][index] >= MAX_LOSSES:
                self._progress.say(f"{backlog.experiment.name}: a run was given up: {why}")
                self._blame(task, position, why, seconds)
        for task in worker.forget().values():
            self._put_back(task, set(task.open))
        self._recorder.flush()
