"""Compute a few runs on this machine, as a sweep would but without Dask or a record."""

import os
from collections.abc import Iterator, Sequence
from tempfile import TemporaryDirectory

import msgspec
import psutil

from tensorsweep.sweep.execution.tasks import (
    Finished,
    Keep,
    Outcome,
    Result,
    Task,
    assignment,
    fault_record,
    group_of,
    make_setup,
    modules_to_load,
)
from tensorsweep.sweep.execution.worker.messages import Fault, Results, WorkerSetup
from tensorsweep.sweep.execution.worker.slots import Slots
from tensorsweep.sweep.planning.plan import Index, Plan, PlannedExperiment


def task_for(experiment: PlannedExperiment, index: Index) -> Task:
    assert experiment.options
    point, setting = experiment.points[index[0]], experiment.settings[index[1]]
    group = group_of(experiment, point, setting)
    return Task(experiment.options, group, {index[0]: point}, {index[1]: setting}, [index], Keep())


def compute_here(
    plan: Plan, jobs: Sequence[tuple[PlannedExperiment, Task]], cores: int = 1, fresh: bool = False
) -> Iterator[tuple[int, Result, float]]:
    """Each one-run task's position, result and seconds. With `fresh`, no two share a process."""
    if not jobs:
        return
    threads, memory = plan.cluster.threads if plan.cluster else 1, psutil.virtual_memory().available
    modules = modules_to_load(
        plan, {experiment.name: experiment for experiment, _ in jobs}.values()
    )
    setup = msgspec.msgpack.encode(make_setup(plan, os.getcwd(), ()))
    with TemporaryDirectory() as logs:
        slots = Slots(
            WorkerSetup(max(cores // threads, 1), threads, logs, memory, memory, modules, setup)
        )
        try:
            for number, (_, task) in enumerate(jobs):
                slots.add(one := assignment(number, task))
                one.group += f" {number}" * fresh
            while slots.waiting or slots.running:
                slots.step()
                while slots.events:
                    event = slots.events.popleft()
                    experiment, task = jobs[event.number]
                    if isinstance(event, Fault):
                        run = fault_record(experiment, task.runs[0], event.cause)
                        yield event.number, Finished(run), event.seconds
                    elif isinstance(event, Results) and event.count:
                        outcome = msgspec.msgpack.decode(event.outcome, type=Outcome)
                        yield event.number, outcome.results[0], outcome.seconds[0]
        finally:
            slots.close()
