"""Time our code beside a peer, in one process and on one thread."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One comparison. Each benchmark module has `rows(large: bool) -> Iterator[Row]`."""

    subject: str
    case: str
    seconds: float
    peer: str
    """The fastest peer, or "one pass" over the data where there is none."""
    peer_seconds: float
    note: str = ""
    """Accuracy of both sides, memory, or whatever else makes the comparison fair."""


def timed(call: Callable[[], object], repeats: int = 3, budget: float = 2.0) -> float:
    """The least CPU time of up to `repeats` calls, stopping once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(call: Callable[[], object]) -> int:
    """The most memory that `call` allocates at once, numpy's arrays included."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
