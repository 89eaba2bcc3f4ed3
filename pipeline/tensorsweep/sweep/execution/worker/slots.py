"""Keep a worker's slots busy, and stop a run that passes its limit of time or memory."""

import selectors
import signal
import time
from collections import deque
from dataclasses import dataclass
from math import inf

import msgspec

from tensorsweep.exits import exit_cause
from tensorsweep.sweep.execution.worker.messages import (
    BEGAN,
    DEADLINE,
    POSITION,
    STOP,
    Assignment,
    Fault,
    Results,
    Returned,
    WorkerSetup,
)
from tensorsweep.sweep.execution.worker.processes import FittingProcess, Launcher
from tensorsweep.wording import size

CHECK_SECONDS = 0.1
SCAN_SECONDS = 0.4
"""How often the limits are checked, and how often to look for subprocesses."""
WORTH_MOVING_SECONDS = 0.3
SPARE_PROCESSES = 2
"""Idle processes beyond one for each slot, so that going back to a solver costs no import."""
_decode = msgspec.msgpack.Decoder(Results).decode


@dataclass
class Piece:
    """The runs of a task from `start` to `stop`. `start` moves on as their results arrive."""

    assignment: Assignment
    start: int
    stop: int
    is_suspect: bool = False
    """Whether it is one run that has crashed once, and now gets a fresh process."""
    nbytes: float = 0.0
    began: tuple[float, int] = (0.0, 0)
    """When it began, and at which position."""


class Slots:
    def __init__(self, setup: WorkerSetup) -> None:
        self._setup, self._launcher = setup, Launcher(setup)
        self.selector = selectors.DefaultSelector()
        self.waiting: deque[Piece] = deque()
        self.running: dict[FittingProcess, Piece] = {}
        self.events: deque[Results | Fault | Returned] = deque()
        self._idle: list[FittingProcess] = []
        self._next_check = self._next_scan = 0.0

    @property
    def has_room(self) -> bool:
        return len(self.running) < self._setup.slots

    def add(self, assignment: Assignment) -> None:
        self.waiting.append(Piece(assignment, 0, assignment.count))

    def recall(self, count: int) -> None:
        """Give up to `count` pieces back to the driver."""
        for _ in range(count):
            piece = self.waiting.pop() if self.waiting else None if self.has_room else self._split()
            if piece:
                self.events.append(Returned(piece.assignment.number, piece.start, piece.stop))

    def step(self) -> None:
        """Start what can be started, then wait a moment for something to happen."""
        while self.has_room and self._start_next():
            pass
        for key, _ in self.selector.select(CHECK_SECONDS if self.running else 1.0):
            if key.data is None:
                key.fileobj.recv(4096)  # type: ignore[union-attr]
            elif not key.data.connection.closed:
                self._receive(key.data, ended=key.fileobj is not key.data.connection)
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + 0.9 * CHECK_SECONDS
            self._check_limits(now)

    def close(self) -> None:
        self._launcher.find_members([*self.running, *self._idle])
        for process in [*self.running, *self._idle]:
            self._discard(process)
        self._launcher.close()
        self.selector.close()

    def _start_next(self) -> bool:
        if not self.waiting and (half := self._split()):
            self.waiting.append(half)
        if not self.waiting or not self._fits_in_memory(self.waiting[0]):
            return False
        piece = self.waiting.popleft()
        group = piece.assignment.group
        process = next((one for one in self._idle if one.group == group), None)
        if process and not piece.is_suspect:
            self._idle.remove(process)
        else:
            if len(self._idle) + len(self.running) >= self._setup.slots + SPARE_PROCESSES:
                self._discard(self._idle[0])
            process = self._launcher.start(group)
            for connection in (process.connection, process.fork.connection):
                self.selector.register(connection, selectors.EVENT_READ, process)
        piece.began = time.monotonic(), piece.start
        self.running[process] = piece
        process.begin(piece.assignment, piece.start, piece.stop)
        return True

    def _fits_in_memory(self, new: Piece) -> bool:
        pieces = [new, *self.running.values()]
        shared = sum({piece.assignment.shared_nbytes for piece in pieces})
        own = sum(piece.nbytes or piece.assignment.nbytes for piece in pieces)
        return not self.running or shared + own < self._setup.shared_memory

    def _split(self) -> Piece | None:
        """Take the back half of what is left of the piece that seems furthest from its end."""
        now, best, most = time.monotonic(), None, WORTH_MOVING_SECONDS
        for process, piece in self.running.items():
            position, (began, first) = process.shared[POSITION], piece.began
            pace = max((now - began) / (position - first + 1), now - process.shared[BEGAN])
            if (left := (piece.stop - position - 1) * pace) > most:
                best, most = (process, piece, int(position)), left
        if best is None:
            return None
        # If the process passes the middle just now, a run is computed twice and recorded once.
        process, piece, position = best
        half = Piece(piece.assignment, (position + 1 + piece.stop) // 2, piece.stop)
        process.shared[STOP] = piece.stop = half.start
        return half

    def _receive(self, process: FittingProcess, ended: bool) -> None:
        try:
            if ended and not process.connection.poll():
                raise EOFError  # a process that it forked holds the connection open
            results = _decode(process.connection.recv_bytes())
        except (EOFError, OSError):
            self._stop(process, None)
            return
        self.events.append(results)
        piece = self.running[process]
        piece.start = results.start + results.count
        if results.is_last:
            del self.running[process]
            self._idle.append(process)
            self._queue_first(piece.assignment, piece.start, piece.stop)
            if results.is_spent:
                self._discard(process)

    def _check_limits(self, now: float) -> None:
        if now >= self._next_scan:
            self._next_scan = now + SCAN_SECONDS
            self._launcher.find_members([*self.running, *self._idle])
        limit = self._setup.run_memory
        for process in list(self.running):
            position = process.shared[POSITION]
            if 0 < process.shared[DEADLINE] < now:
                self._stop(process, "", position)
            elif process.exceeds(limit, now):
                self._stop(process, f"out of memory: used more than the worker's {size(limit)}")

    def _stop(self, process: FittingProcess, cause: str | None, overdue: float = -1) -> None:
        """End a process. `cause` is "" for a timeout, and None if it has ended by itself."""
        self._launcher.find_members([*self.running, *self._idle])
        piece = self.running.pop(process, None)
        status = self._discard(process, patience=1.0 if cause is None else 0.0)
        if piece is None:
            return
        assignment, position = piece.assignment, int(process.shared[POSITION])
        if not piece.start <= position < piece.stop or overdue not in (-1, position):
            self._queue_first(assignment, piece.start, piece.stop)  # it was between runs
            return
        self._queue_first(assignment, position + 1, piece.stop)
        self._queue_first(assignment, piece.start, position)
        if cause == "" or piece.is_suspect:
            cause = (
                f"{exit_cause(status)}; see {self._launcher.log.name}" if cause is None else cause
            )
            seconds = time.monotonic() - process.shared[BEGAN]
            used = self._launcher.last_inputs(process) if process.group and not cause else b""
            self.events.append(Fault(assignment.number, position, seconds, cause, used))
        else:
            # An earlier run may have corrupted the process, or another taken the machine's memory.
            nbytes = inf if cause is None and status == -signal.SIGKILL else 0.0
            self.waiting.appendleft(Piece(assignment, position, position + 1, True, nbytes))

    def _queue_first(self, assignment: Assignment, start: int, stop: int) -> None:
        if start < stop:
            self.waiting.appendleft(Piece(assignment, start, stop))

    def _discard(self, process: FittingProcess, patience: float = 0.0) -> int:
        if process in self._idle:
            self._idle.remove(process)
        for connection in (process.connection, process.fork.connection):
            self.selector.unregister(connection)
        return process.close(patience)
