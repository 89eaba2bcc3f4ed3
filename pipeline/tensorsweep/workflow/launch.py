"""What the Snakefile calls to learn its targets. It imports little: a warm parent does the work."""

import json
import os
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from tensorsweep.errors import InputError
from tensorsweep.exits import exit_on_error
from tensorsweep.sweep import locks
from tensorsweep.sweep.places import LAUNCH_LOCK, STATE
from tensorsweep.warm.client import SHARED, Fork, WarmParent, shared_address, variables
from tensorsweep.workflow import SHIPPED, touched
from tensorsweep.workflow.interrupt import exit_if_interrupted, stop_quietly_on_interrupt

PREPARE = "tensorsweep.workflow.prepare"
STEP_MODULES = {
    "dataset": ["tensorsweep.sweep.datasets.writer"],
    "sweep": [
        "tensorsweep.sweep.execution.sweep",
        "tensorsweep.sweep.execution.driver.driver",
        "tensorsweep.sweep.execution.fitting.process",
    ],
    "aggregate": ["tensorsweep.workflow.outputs", "dask.array"],
    "report": [
        "tensorsweep.workflow.outputs",
        "tensorsweep.report.build",
        "matplotlib.backends.backend_agg",
        "fontTools.subset",
    ],
}
"""With the slow imports that they and their libraries put off until they are needed."""
QUICK_PLAN_SECONDS = 1.0
"""A plan this quick is made once more after a success, so that the next command need not."""


@dataclass(frozen=True)
class Launch:
    """The names that the rules need."""

    config: str
    quick: bool
    state: str
    """This config's folder of markers. It also holds the plan, which every step then shares."""
    names: list[str]
    datasets: list[str]
    swept: str
    aggregated: str
    reported: str
    passed: str
    stale_results: list[str]
    stale_pages: list[str]
    is_complete: bool
    notices: list[str]
    seconds: float

    @classmethod
    def read(cls, state: Path) -> "Launch":
        return cls(**json.loads((state / "launch.json").read_bytes()))

    def on_error(self) -> None:
        """Show why a step failed. Under SLURM, the step itself could only tell its job's log."""
        exit_if_interrupted()
        with suppress(OSError):
            print(Path(self.state, "last-error").read_text(), file=sys.stderr)

    def on_success(self) -> None:
        if not self.is_complete and self.seconds < QUICK_PLAN_SECONDS and shared_address():
            with suppress(OSError):
                prepare(Path(self.config), self.quick, quiet=True)


def launch(config: Mapping[str, Any], files: Sequence[Path], main: bool) -> Launch:
    """Plan the config that Snakemake was given. A job that rereads the Snakefile is not `main`."""
    with exit_on_error():
        if len(files) > 1 and "sweep" not in config:
            raise InputError("give one --configfile at a time; they can share a folder")
        given = str(config.get("sweep") or (files[0] if files else SHIPPED / "config/config.yaml"))
        path = Path(
            unquote(given.removeprefix("file://")) if given.startswith("file://") else given
        )
        quick = str(config.get("quick", "")).lower() in ("1", "true", "yes")
        if not main:
            return Launch.read(state_folder(path, quick))
        stop_quietly_on_interrupt(_release_lock)
        if not shared_address(owner=os.getpid()):
            os.environ.pop(SHARED, None)
        ignored = _ignored_keys(config, bool(files))
        if ignored or not is_unchanged(path, quick):
            if status := prepare(path, quick, ignored):
                raise SystemExit(status)
        else:
            hold_lock()
        result = Launch.read(state_folder(path, quick))
        for notice in result.notices:
            print(notice, file=sys.stderr)
        if result.is_complete:
            print("Reports: reports/index.html", file=sys.stderr)
        return result


def state_folder(config: Path, quick: bool) -> Path:
    name = ascii((os.path.relpath(config), quick)).encode()
    return STATE / blake2b(name, digest_size=10).hexdigest()


def is_unchanged(config: Path, quick: bool) -> bool:
    """Whether the last plan found nothing to do, and all that it looked at is still the same."""
    states, is_complete = touched.load(state := state_folder(config, quick))
    return is_complete and (state / "launch.json").exists() and not touched.changed(states)


def start_parent(config: Path, quick: bool) -> WarmParent:
    """It loads what this config needed last time, and then what the steps need."""
    modules = [module for step in STEP_MODULES.values() for module in step]
    parent = WarmParent([PREPARE, *_last_modules(config, quick), *modules])
    parent.share()
    _parents.append(parent)
    return parent


_parents: list[WarmParent] = []
"""A parent ends when its handle is collected."""


def prepare(
    config: Path, quick: bool, ignored: Sequence[str] = (), quiet: bool = False, live: bool = False
) -> int:
    """Plan in a fork, so that users' code is never loaded here. Returns the exit status."""
    address = shared_address(owner=os.getpid()) or start_parent(config, quick).address
    ours, theirs = socket.socketpair()
    with ours, open(os.devnull, "r+") as nothing:
        streams = [nothing.fileno(), *([nothing.fileno()] * 2 if quiet else [1, 2])]
        with theirs:
            fork = Fork(
                address,
                f"{PREPARE}:main",
                [str(config), quick, ignored, live],
                [*streams, theirs.fileno()],
                _last_modules(config, quick),
                variables(1),
            )
        # The config is checked first, so that a mistake in it leaves nothing behind.
        if ours.recv(1):
            hold_lock()
            ours.sendall(b"\0")
            if ours.recv(1):
                fork.connection.close()
                return 0
        status = fork.wait()
    if status < 0:
        print(f"Error: planning was ended by {signal.Signals(-status).name}", file=sys.stderr)
    return status if status > 0 else 1


def _last_modules(config: Path, quick: bool) -> list[str]:
    with suppress(OSError):
        names = (state_folder(config, quick) / "modules.txt").read_text().split()
        return [name for name in names if name.startswith("tensorsweep.")]
    return []


def _ignored_keys(config: Mapping[str, Any], from_file: bool) -> list[str]:
    """`--config seed=1` would otherwise be ignored without a word."""
    keys = set() if "sweep" in config else config.keys() - {"quick"}
    return [k for k in keys if not from_file or any(w.startswith(f"{k}=") for w in sys.argv)]


@cache
def hold_lock() -> IO[str]:
    return locks.acquire(LAUNCH_LOCK, patience=2.0)


def _release_lock() -> None:
    """A sweep stops when it sees that the lock has been let go."""
    if hold_lock.cache_info().currsize:
        hold_lock().close()
