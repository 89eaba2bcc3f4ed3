"""The CPU time of all that this process has started. It is read several times in every run."""

import os
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import psutil

_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
_TICKS = os.sysconf("SC_CLK_TCK")
_WAITED_USER, _WAITED_SYSTEM, _THREADS = 13, 14, 17
"""Among the fields of /proc/PID/stat that follow the name."""
_PROCESS_CLOCK = 2
"""With a process's id, this names its CPU clock, as clock_getcpuclockid would."""


def children_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime
    with suppress(ChildProcessError, AttributeError):  # it has none, or macOS cannot tell
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if _LISTS_CHILDREN:
            return seconds + sum(
                map(_tree_seconds, _children(os.getpid(), threading.active_count()))
            )
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                seconds += sum(child.cpu_times()[:4])
    return seconds


def _tree_seconds(process: int) -> float:
    """From Linux's lists of children, which spare a scan of all processes, and its exact clocks."""
    try:
        own = time.clock_gettime(~process << 3 | _PROCESS_CLOCK)
        waited, children = _family(process, own)
    except (OSError, IndexError):  # it has just ended
        return 0.0
    return own + waited + sum(map(_tree_seconds, children))


@lru_cache(maxsize=256)
def _family(process: int, _clock: float) -> tuple[float, list[int]]:
    """The time of its ended children, and the living. Neither changes while its clock stands."""
    status = _words(f"/proc/{process}/stat")
    waited = (int(status[_WAITED_USER]) + int(status[_WAITED_SYSTEM])) / _TICKS
    return waited, list(_children(process, int(status[_THREADS])))


def _children(process: int, n_threads: int) -> Iterator[int]:
    for thread in os.listdir(f"/proc/{process}/task") if n_threads > 1 else [process]:
        yield from map(int, _words(f"/proc/{process}/task/{thread}/children"))


def _words(path: str) -> list[bytes]:
    """Those after the process's name, if the file has one."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read().rpartition(b")")[2].split()
    return []
