"""A Dask worker as the driver sees it: one exchange at a time, and the tasks that it holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import msgspec
from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from tensorsweep.errors import SweepError
from tensorsweep.sweep.execution.driver.backlog import RunQueue
from tensorsweep.sweep.execution.tasks import Task, assignment
from tensorsweep.sweep.execution.worker import session
from tensorsweep.sweep.execution.worker.messages import Assignment, Reply, Request, WorkerSetup
from tensorsweep.sweep.planning.plan import Index

FETCH_SECONDS = 20
_numbers = count()
_decode = msgspec.msgpack.Decoder(Reply).decode


@dataclass
class HeldTask:
    queue: RunQueue
    runs: list[Index]
    open: set[int]
    """The positions that have no result yet."""
    is_first: bool
    """Whether it was the first of a slot."""


@dataclass
class RemoteWorker:
    client: Client
    address: str
    name: str
    token: str
    setup: WorkerSetup
    tasks: dict[int, HeldTask] = field(default_factory=dict)
    running: list[tuple[int, int, float]] = field(default_factory=list)
    """As last reported."""
    future: Future | None = None
    silent_seconds: float = 0.0
    _session: str = ""
    _unsent: list[Assignment] = field(default_factory=list)

    def assign(self, queue: RunQueue, task: Task, alone: bool = False) -> None:
        """With `alone`, the worker computes nothing else meanwhile."""
        number, positions = next(_numbers), set(range(len(task.runs)))
        is_first = not self._session and len(self.tasks) < self.setup.slots
        self.tasks[number] = HeldTask(queue, task.runs, positions, is_first)
        self._unsent.append(assignment(number, task, alone))

    def send(self, recall: int, least_wait: float, on_reply: Callable[[Future], None]) -> None:
        request = Request(None if self._session else self.setup, self._unsent, recall, least_wait)
        self._session, self._unsent = self._session or f"{self.token} {next(_numbers)}", []
        self.future = self.client.submit(
            session.exchange,
            self._session,
            msgspec.msgpack.encode(request),
            key=f"runs-{self.token}-{next(_numbers)}",
            workers=[self.address],
        )
        self.future.add_done_callback(on_reply)

    def receive(self) -> Reply | None:
        """The reply that has arrived, or None if the worker or its session is lost."""
        future, self.future, self.silent_seconds = self.future, None, 0.0
        try:
            # If the worker goes just now, Dask waits for ever to compute the result again.
            reply = _decode(self.client.sync(_fetch, future, callback_timeout=FETCH_SECONDS))
        except (KilledWorker, FutureCancelledError, TimeoutError):
            return None
        except (OSError, ImportError) as error:
            raise SweepError(f"worker {self.name} cannot compute runs: {error}") from None
        if reply.error:
            raise SweepError(f"worker {self.name} cannot compute runs: {reply.error}")
        self.running = reply.running
        return reply if reply.is_known else None

    def forget(self) -> dict[int, HeldTask]:
        """Give up its tasks. If it is used again, it first stops all that it was doing."""
        tasks, self.tasks, self.running, self._session, self._unsent = self.tasks, {}, [], "", []
        return tasks


async def _fetch(future: Future) -> bytes:
    return await future.client.gather(future, asynchronous=True)
