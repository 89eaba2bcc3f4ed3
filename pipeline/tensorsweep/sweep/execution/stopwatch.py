"""The clock of a fit. It stands still while numba compiles or loads a kernel.

Otherwise a process's first run would look slow. With a short timeout it would be killed before
the kernel was cached, and so would every run after it.
"""

import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self


class Stopwatch:
    running: ClassVar["Stopwatch | None"] = None

    def __init__(self, tell: Callable[[float | None], None] | None = None) -> None:
        """`tell` gets the seconds so far whenever the clock starts, and None when it stops."""
        self.seconds, self._tell = 0.0, tell
        self.cpu_seconds = 0.0
        self._since, self._cpu_since, self._pauses = 0.0, 0.0, 1

    def __enter__(self) -> Self:
        if "numba" in sys.modules:
            _listen_to_numba()
        Stopwatch.running = self
        self.resume()
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()
        Stopwatch.running = None

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self.seconds += time.perf_counter() - self._since
            self.cpu_seconds += time.process_time() - self._cpu_since
            if self._tell:
                self._tell(None)

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            if self._tell:
                self._tell(self.seconds)
            self._since, self._cpu_since = time.perf_counter(), time.process_time()


@cache
def _listen_to_numba() -> None:
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            if Stopwatch.running:
                Stopwatch.running.pause()

        def on_end(self, _: Any) -> None:
            if Stopwatch.running:
                Stopwatch.running.resume()

    event.register("numba:compiler_lock", Listener())
