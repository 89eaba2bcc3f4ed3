"""What the driver asks of a fitting process, and what it gets back."""

from collections.abc import Iterable
from math import inf

import msgspec
from msgspec import Struct

from tensorsweep.problems.registry import is_built_in
from tensorsweep.results.status import Status
from tensorsweep.sweep.execution.worker.messages import Assignment
from tensorsweep.sweep.identity.fingerprint import Module
from tensorsweep.sweep.identity.observed.observer import Observed
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.planning.plan import (
    Index,
    Plan,
    PlannedExperiment,
    Point,
    RunOptions,
    Setting,
)

SLOT_MEMORY = 20_000_000
"""What a fitting process takes beyond the pages that it shares with the warm parent."""


class Setup(Struct):
    """Fixed for a whole sweep."""

    folder: str
    root: str
    """The driver's working directory."""
    codes: dict[str, list[Module]]
    """The modules of each fingerprint that a process has yet to check."""
    outputs: list[str]
    """The files that plug-ins are known to write."""
    edited: dict[str, str] = {}
    """Fingerprint → a file of it that differs from the plan."""
    environment: dict[str, str] = {}


def make_setup(plan: Plan, root: str, outputs: Iterable[str]) -> Setup:
    codes = {code: list(modules.values()) for code, modules in plan.codes.items()}
    return Setup(str(plan.folder), root, codes, list(outputs))


def modules_to_load(plan: Plan, experiments: Iterable[PlannedExperiment]) -> list[str]:
    """Those of ours that the experiments start from, or that their plug-ins import."""
    names: dict[str, None] = {}
    for experiment in experiments:
        options = experiment.options
        assert options
        starts = {(options.protocol, ""), (options.scorer.reference, options.scorer.code)}
        starts |= {(point.source, point.part.code) for point in experiment.points}
        starts |= {(setting.solver, setting.part.code) for setting in experiment.settings}
        for reference, code in sorted(starts):
            found = (
                [reference.partition(":")[0]] if is_built_in(reference) else plan.codes.get(code)
            )
            names |= dict.fromkeys(filter(is_built_in, found or ()))
    return list(names)


def group_of(experiment: PlannedExperiment, point: Point, setting: Setting) -> str:
    """Runs share a process only if no code but ours tells them apart."""
    assert experiment.options
    problem = "" if is_built_in(experiment.options.protocol) else experiment.options.protocol
    source = "" if is_built_in(point.source) else point.source
    solver = "" if is_built_in(setting.solver) else setting.label
    return f"{experiment.name} {source} {solver}" if problem or source or solver else ""


def fault_record(experiment: PlannedExperiment, index: Index, cause: str) -> Run:
    """The record of a run that was stopped: by its timeout, unless there is another `cause`."""
    if cause:
        return Run(*experiment.key(index), Status.CRASHED, message=cause)
    message = f"stopped after the timeout of {experiment.timeout or 0:g} s"
    return Run(*experiment.key(index), Status.TIMEOUT, experiment.timeout, message=message)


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
    """Runs of one group. Those that share an instance follow each other."""

    options: RunOptions
    group: str
    points: dict[int, Point]
    settings: dict[int, Setting]
    runs: list[Index]
    keep: Keep
    unscored: dict[int, tuple[Run, bytes]] = {}
    """By position, the runs that only lack scores, each with its kept fit."""
    is_fresh: bool = False
    """Whether to pass over the dataset store."""


def assignment(number: int, task: Task, alone: bool = False) -> Assignment:
    largest = max(task.points.values(), key=lambda point: point.nbytes)
    copies = 2 if any(setting.tune for setting in task.settings.values()) else 1  # for a fold
    nbytes = inf if alone else copies * (largest.nbytes - largest.shared_nbytes) + SLOT_MEMORY
    content = msgspec.msgpack.encode(task)
    return Assignment(number, task.group, len(task.runs), nbytes, largest.shared_nbytes, content)


class Finished(Struct, tag=0, array_like=True, omit_defaults=True, gc=False):
    run: Run
    estimate: bytes = b""
    fit: bytes = b""
    fitted: bool = True
    """False if it was scored from a kept fit."""


class Changed(Struct, tag=1, array_like=True):
    """In place of a run whose code or input is no longer what was planned."""

    file: str


class NeedsFit(Struct, tag=2, array_like=True):
    """In place of a run whose kept fit lacks what a metric asks for."""

    missing: str


Result = Finished | Changed | NeedsFit


class Outcome(Struct, array_like=True):
    """The results of consecutive runs of a task."""

    results: list[Result]
    seconds: list[float]
    """For each, with its share of drawing the instance."""
    observed: list[Observed] = []
    environment: dict[str, str] = {}
    damaged: bool = False
    """Whether the dataset store failed a check."""
    changed_metrics: list[str] = []
    """Files of metrics that were edited, and so gave no scores."""
