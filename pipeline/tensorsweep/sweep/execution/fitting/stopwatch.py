"""The clock of a run. It stands still while a module is imported or numba compiles a kernel.

Otherwise a process's first run would look slow. With a short timeout it would be killed before
it was ready, and so would every run after it.
"""

import importlib
import os
import resource
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import psutil

_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
_TICKS = os.sysconf("SC_CLK_TCK")
_WAITED_USER, _WAITED_SYSTEM, _THREADS = 13, 14, 17
"""Among the fields of /proc/PID/stat that follow the name."""
_PROCESS_CLOCK = 2
"""With a process's id, this names its CPU clock, as clock_getcpuclockid would."""


class Stopwatch:
    running: ClassVar["Stopwatch | None"] = None

    def __init__(self, tell: Callable[[float | None], None] | None = None) -> None:
        """`tell` gets the seconds so far whenever the clock starts, and None when it stops."""
        self.seconds, self._tell = 0.0, tell
        self.cpu_seconds = 0.0
        self._since, self._cpu_since, self._pauses = 0.0, 0.0, 1
        self._cpu_clock: Callable[[], float] = _cpu_seconds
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
        self._cpu_clock = float
        self.resume()
        return self.seconds, self.cpu_seconds

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self.seconds += time.perf_counter() - self._since
            if self._tell:
                self._tell(None)
            self.cpu_seconds += max(self._cpu_clock() - self._cpu_since, 0)

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            self._cpu_since = self._cpu_clock()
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


untimed = _Untimed()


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


def _cpu_seconds() -> float:
    """Of this process and of those that it has started."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() + ended.ru_utime + ended.ru_stime
    with suppress(ChildProcessError, AttributeError):  # it has none, or macOS cannot tell
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        seconds += _living_children_seconds()
    return seconds


def _living_children_seconds() -> float:
    if _LISTS_CHILDREN:
        return _seconds_below("self", threading.active_count())
    seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds


def _seconds_below(process: str, n_threads: int) -> float:
    """From Linux's lists of children, which spare a scan of all processes, and its exact clocks."""
    seconds, first = 0.0, str(os.getpid()) if process == "self" else process
    for thread in os.listdir(f"/proc/{process}/task") if n_threads > 1 else [first]:
        for child in _words(f"/proc/{process}/task/{thread}/children"):
            with suppress(OSError, IndexError):  # it has just ended
                status = _words(f"/proc/{child}/stat")
                seconds += time.clock_gettime(~int(child) << 3 | _PROCESS_CLOCK)
                seconds += (int(status[_WAITED_USER]) + int(status[_WAITED_SYSTEM])) / _TICKS
                seconds += _seconds_below(child, int(status[_THREADS]))
    return seconds


def _words(path: str) -> list[str]:
    """Those after the process's name, if the file has one."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read().rpartition(b")")[2].decode().split()
    return []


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
