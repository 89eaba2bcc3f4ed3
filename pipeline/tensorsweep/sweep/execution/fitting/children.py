"""The CPU time of all that this process has started. It is read several times in every run."""

import os
import resource
import time
from contextlib import suppress
from functools import lru_cache

import psutil

_LAST_ID = "/proc/sys/kernel/ns_last_pid"
_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children") and os.access(_LAST_ID, os.R_OK)
_TICKS = os.sysconf("SC_CLK_TCK")
_WAITED_USER, _WAITED_SYSTEM = 13, 14
"""Among the fields of /proc/PID/stat that follow the name."""
_PROCESS_CLOCK = 2
"""With a process's id, this names its CPU clock, as clock_getcpuclockid would."""


def children_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime
    with suppress(ChildProcessError, AttributeError):  # it has none, or macOS cannot tell
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if _LISTS_CHILDREN:
            last_id = int(_words(_LAST_ID)[0])
            return seconds + sum(
                _tree_seconds(k, last_id) for k in _family(os.getpid(), last_id)[1]
            )
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                seconds += sum(child.cpu_times()[:4])
    return seconds


def _tree_seconds(process: int, last_id: int) -> float:
    """From Linux's lists of children, which spare a scan of all processes, and its exact clocks."""
    try:
        own = time.clock_gettime(~process << 3 | _PROCESS_CLOCK)
        waited, children = _family(process, last_id)
        if children:  # one of them may have ended since
            waited, children = _family.__wrapped__(process, last_id)
    except (OSError, IndexError):  # it has ended
        return 0.0
    return own + waited + sum(_tree_seconds(child, last_id) for child in children)


@lru_cache(maxsize=256)
def _family(process: int, _last_id: int) -> tuple[float, list[int]]:
    """The time of its ended children, and the living. It gains none until a new id is given out."""
    status, threads = _words(f"/proc/{process}/stat"), os.listdir(f"/proc/{process}/task")
    waited = (int(status[_WAITED_USER]) + int(status[_WAITED_SYSTEM])) / _TICKS
    lists = (_words(f"/proc/{process}/task/{thread}/children") for thread in threads)
    return waited, [int(child) for children in lists for child in children]


def _words(path: str) -> list[bytes]:
    """Those after the process's name, if the file has one."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read().rpartition(b")")[2].split()
    return []
