"""Ctrl-C, which Snakemake would report as the failure of a rule and then of the workflow."""

import logging
import signal
import sys
import threading
from collections.abc import Callable

from tensorsweep.exits import INTERRUPTED, STOPPED

_interrupted = threading.Event()


def stop_quietly_on_interrupt(stop_steps: Callable[[], None]) -> None:
    """`stop_steps` is for a signal that reached Snakemake alone, which would wait for them."""

    def stop(*_: object) -> None:
        if not _interrupted.is_set():
            _interrupted.set()
            logging.disable()
            print(f"\n{STOPPED}", file=sys.stderr)
            stop_steps()
        sys.exit(INTERRUPTED)  # Snakemake catches this, and cancels its jobs

    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, stop)


def exit_if_interrupted() -> None:
    if _interrupted.is_set():
        sys.exit(INTERRUPTED)
