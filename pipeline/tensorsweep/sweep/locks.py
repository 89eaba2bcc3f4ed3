"""Locks that the system releases when their holder dies, however it dies."""

import fcntl
import os
import socket
import time
from pathlib import Path
from typing import IO

from tensorsweep.errors import SweepError


def acquire(path: Path, patience: float = 0.0) -> IO[str]:
    """Hold the lock until the returned file is closed. Wait up to `patience` seconds for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+")
    deadline = time.monotonic() + patience
    while not _try(file, fcntl.LOCK_EX):
        if time.monotonic() > deadline:
            file.close()
            raise SweepError(
                f"another sweep is running in this folder ({path.read_text()}); "
                "wait for it, stop it, or use another folder"
            )
        time.sleep(0.1)
    file.truncate(0)
    file.write(f"process {os.getpid()} on {socket.gethostname()}")
    file.flush()
    return file


def holder(path: Path) -> str | None:
    """Who holds the lock, if anyone does."""
    try:
        with path.open() as file:
            return None if _try(file, fcntl.LOCK_SH) else file.read()
    except FileNotFoundError:
        return None


def _try(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        raise SweepError(
            f"cannot lock {file.name} ({error.strerror}); use a file system that supports flock"
        ) from None
    return True
