"""What the driver, the workers and their children send each other."""

import secrets
from math import inf

from msgspec import Struct

from tensorsweep.sweep.identity.fingerprint import Module
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.planning.plan import Index, Plan, Point, RunOptions, Setting


class Setup(Struct):
    """Fixed for a whole sweep. A child serves one setup."""

    token: str
    folder: str
    logs: str
    threads: int
    memory: int
    """The most that a child may use, in bytes."""
    modules: list[Module]
    codes: dict[str, list[int]]
    """Each fingerprint's positions in `modules`."""


def make_setup(plan: Plan, logs: str, threads: int, memory: int) -> Setup:
    modules = list({module: None for code in plan.codes.values() for module in code.values()})
    positions = {module: k for k, module in enumerate(modules)}
    codes = {k: [positions[m] for m in code.values()] for k, code in plan.codes.items()}
    return Setup(secrets.token_hex(6), str(plan.folder), logs, threads, memory, modules, codes)


class Unit(Struct, array_like=True, gc=False):
    """Runs that share an instance."""

    point: int
    replicate: int
    settings: list[int]


class Keep(Struct):
    """What is worth sending back besides the record."""

    replicates: int = 0
    """Estimates are, for replicates below this, while `count` and `nbytes` allow."""
    count: int = 0
    nbytes: int = 0
    fit_seconds: float = inf
    """A fit is, if it took this long, is within `fit_bytes`, and took `fit_worth` for each byte."""
    fit_bytes: int = 0
    fit_worth: float = 0.0


class Task(Struct):
    options: RunOptions
    points: dict[int, Point]
    settings: dict[int, Setting]
    units: list[Unit]
    keep: Keep
    unscored: dict[Index, tuple[Run, bytes]] = {}
    """The runs that only lack scores, each with its kept fit if it has one."""
    refit: bool = True
    """Whether to fit those again whose kept fit will not do."""


class Finished(Struct, tag=True, array_like=True):
    run: Run
    estimate: bytes = b""
    fit: bytes = b""
    fitted: bool = True
    """False if it was scored from a kept fit."""


class Changed(Struct, tag=True, array_like=True):
    """In place of a run whose code or input is no longer what was planned."""

    file: str


class Fitting(Struct, tag=True, array_like=True):
    """The clock of the timeout starts, at these seconds, or stops."""

    seconds: float | None


class Done(Struct, tag=True, array_like=True):
    environment: dict[str, str]
    damaged: bool = False
    """Whether the dataset store failed a check."""
    restart: bool = False
    """Whether the child imported a file that was saved meanwhile, and cannot vouch for it."""


class Outcome(Struct):
    """The results of a task's first runs, in order. The rest are for another task."""

    results: list[Finished | Changed]
    done: Done
    seconds: float
