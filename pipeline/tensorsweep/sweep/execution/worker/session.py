"""The Dask task: take the driver's request, and answer with what has happened since the last."""

import resource
import selectors
import socket
import threading
import time
import traceback
from collections import deque
from contextlib import suppress

import msgspec

from tensorsweep.errors import SweepError
from tensorsweep.sweep.execution.worker.messages import (
    BEGAN,
    POSITION,
    Reply,
    Request,
    WorkerSetup,
)
from tensorsweep.sweep.execution.worker.slots import Slots

REPLY_SECONDS = 1.5
ABANDONED_SECONDS = 600.0
"""Without a request for this long, the driver is taken to be gone and its runs are stopped."""


class Session(threading.Thread):
    """One driver's use of this worker. Its thread minds the slots between requests too."""

    def __init__(self, setup: WorkerSetup) -> None:
        super().__init__(daemon=True)
        with suppress(ValueError, OSError):  # each slot takes a few descriptors
            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft + 4 * setup.slots, hard), hard))
        self._slots = Slots(setup)
        self._requests: deque[Request] = deque()
        self._bell, ringing = socket.socketpair()
        self._slots.selector.register(ringing, selectors.EVENT_READ)
        self._has_news = threading.Event()
        self._error, self._patience, self._closed = "", ABANDONED_SECONDS, False
        self.start()

    def exchange(self, request: Request) -> Reply:
        """Reply soon if a slot has run out of work, and otherwise after a while."""
        began, self._patience = time.monotonic(), ABANDONED_SECONDS
        self._requests.append(request)
        self._has_news.clear()
        self._ring()
        if self.is_alive():
            self._has_news.wait(REPLY_SECONDS)
        time.sleep(max(began + request.least_wait - time.monotonic(), 0))
        events, now = self._slots.events, time.monotonic()
        running = [
            (piece.assignment.number, int(process.shared[POSITION]), now - process.shared[BEGAN])
            for process, piece in self._slots.running.copy().items()
        ]
        happened = [events.popleft() for _ in range(len(events))]
        return Reply(happened, running, self._error, self.is_alive())

    def close(self) -> None:
        self._closed = True
        self._ring()
        self.join()

    def run(self) -> None:
        slots, last = self._slots, time.monotonic()
        try:
            while self._patience > 0 and not self._closed:
                while self._requests:
                    request = self._requests.popleft()
                    for assignment in request.assignments:
                        slots.add(assignment)
                    slots.recall(request.recall)
                    if request.recall and slots.events:
                        self._has_news.set()
                slots.step()
                if slots.events and slots.has_room and not (slots.waiting or self._requests):
                    self._has_news.set()
                # A step counts for a second at most, since the whole machine may have slept.
                now = time.monotonic()
                self._patience, last = self._patience - min(now - last, 1.0), now
        except (SweepError, OSError) as error:
            self._error = str(error)
        except Exception:
            self._error = traceback.format_exc()
        finally:
            slots.close()
            self._has_news.set()

    def _ring(self) -> None:
        with suppress(OSError):
            self._bell.send(b"\0")


_sessions: dict[str, Session] = {}


def exchange(name: str, request: bytes) -> bytes:
    """`name` is the sweep's token and a number. A new number ends the sweep's earlier session."""
    decoded = msgspec.msgpack.decode(request, type=Request)
    if decoded.setup:
        release(name.partition(" ")[0])
        _sessions[name] = Session(decoded.setup)
    session = _sessions.get(name)
    return msgspec.msgpack.encode(session.exchange(decoded) if session else Reply(is_known=False))


def release(token: str) -> None:
    """End a sweep's processes on this worker."""
    for name in [name for name in list(_sessions) if name.startswith(token)]:
        if session := _sessions.pop(name, None):
            session.close()
