"""What the driver, a worker and its fitting processes send each other.

A worker passes on what is meant for the others as bytes, so it needs none of their libraries.
"""

from msgspec import Struct

POSITION, STOP, BEGAN, DEADLINE = range(4)
"""The numbers that a worker and a fitting process share in memory. The process says which run it
is at, since when, and when its time is up (0 for never). The worker says where to stop."""


class WorkerSetup(Struct):
    """Fixed for a whole sweep."""

    slots: int
    threads: int
    logs: str
    run_memory: float
    shared_memory: float
    modules: list[str]
    """What the warm parent loads."""
    setup: bytes
    parent: str = ""
    """The address of a warm parent to use, if the worker need not start one."""


class Assignment(Struct, array_like=True):
    """A task, with what a worker needs to know of it."""

    number: int
    group: str
    """Only tasks of one group ever share a process."""
    count: int
    nbytes: float
    shared_nbytes: int
    """Memory that the runs on a machine need once between them."""
    task: bytes


class Results(Struct, tag=True, array_like=True):
    """The outcome of `count` runs of a task, from `start` on."""

    number: int
    start: int
    count: int
    outcome: bytes
    is_last: bool = False
    is_spent: bool = False
    """Whether the process must not be used again."""


class Fault(Struct, tag=True, array_like=True):
    """A run that brought its process down, or had to be stopped."""

    number: int
    position: int
    seconds: float
    cause: str = ""
    """Empty for a timeout."""
    observed: bytes = b""
    """What a plug-in that timed out had used."""


class Returned(Struct, tag=True, array_like=True):
    """Runs that a worker has not started, and gives up for another."""

    number: int
    start: int
    stop: int


class Request(Struct):
    setup: WorkerSetup | None
    """Comes with the first request of a session."""
    assignments: list[Assignment]
    recall: int = 0
    """How many slots of other workers have nothing to do."""
    least_wait: float = 0.0


class Reply(Struct):
    events: list[Results | Fault | Returned] = []
    running: list[tuple[int, int, float]] = []
    """The task, position and seconds so far of each run in progress."""
    error: str = ""
    """Why this worker cannot compute at all."""
    is_known: bool = True
    """False if the worker has no such session any more."""
