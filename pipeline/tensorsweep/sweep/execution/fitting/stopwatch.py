"""The clock of a run. It stands still while a module is imported or numba compiles a kernel.

Otherwise a process's first run would look slow. With a short timeout it would be killed before
it was ready, and so would every run after it.
"""

import importlib
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from tensorsweep.aside import Aside
from tensorsweep.sweep.execution.fitting.children import children_seconds


class Stopwatch:
    running: ClassVar["Stopwatch | None"] = None

    def __init__(self, tell: Callable[[float | None], None] | None = None) -> None:
        """`tell` gets the seconds so far whenever the clock starts, and None when it stops."""
        self.seconds, self._tell = 0.0, tell
        self.cpu_seconds = 0.0
        self._since, self._cpu_since, self._pauses = 0.0, 0.0, 1
        self._counts_cpu = True
        self.thread = threading.get_ident()

    def __enter__(self) -> Self:
        _listen_to_imports()
        if "numba" in sys.modules:
            _listen_to_numba()
        Stopwatch.running = self
        self.resume()
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()
        Stopwatch.running = None

    def lap(self) -> tuple[float, float]:
        """The clock's and the processor's seconds so far. Only the first goes on."""
        self.pause()
        self._counts_cpu = False
        self.resume()
        return self.seconds, self.cpu_seconds

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self.seconds += time.perf_counter() - self._since
            if self._tell:
                self._tell(None)
            if self._counts_cpu:  # looking for children is left out, here and in `resume`
                spent = time.process_time() + children_seconds() - self._cpu_since
                self.cpu_seconds += max(spent, 0)

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            if self._counts_cpu:
                self._cpu_since = children_seconds() + time.process_time()
            if self._tell:
                self._tell(self.seconds)
            self._since = time.perf_counter()


class _Untimed:
    """A block that the running stopwatch leaves out. A fit's other threads cannot stop it."""

    def __enter__(self) -> None:
        if (watch := Stopwatch.running) and watch.thread == threading.get_ident():
            watch.pause()

    def __exit__(self, *_: object) -> None:
        if (watch := Stopwatch.running) and watch.thread == threading.get_ident():
            watch.resume()


untimed = Aside.block = _Untimed()


def reading() -> np.ndarray:
    """The running stopwatch's seconds and CPU seconds so far."""
    with untimed:
        watch = Stopwatch.running
        return np.array([watch.seconds, watch.cpu_seconds] if watch else [0.0, 0.0])


def discount(spent: np.ndarray) -> None:
    """Take the difference of two readings off the running stopwatch."""
    with untimed:
        if watch := Stopwatch.running:
            watch.seconds -= float(spent[0])
            watch.cpu_seconds -= float(spent[1])


@cache
def _listen_to_imports() -> None:
    """Python calls this one function for every module that is not loaded yet."""
    bootstrap: Any = importlib._bootstrap
    load = bootstrap._find_and_load

    def _load_untimed(*arguments: Any) -> Any:
        with untimed:
            module = load(*arguments)
            if arguments[0] == "numba":
                _listen_to_numba()
            return module

    bootstrap._find_and_load = _load_untimed


@cache
def _listen_to_numba() -> None:
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            untimed.__enter__()

        def on_end(self, _: Any) -> None:
            untimed.__exit__()

    event.register("numba:compiler_lock", Listener())
