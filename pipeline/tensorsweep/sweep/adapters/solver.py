"""From a setting's reference and adapter to something that is called like a solver's class."""

from functools import partial
from typing import Any

from tensorsweep.problems.registry import resolve
from tensorsweep.sweep.adapters.adapter import COMMAND, CONVENTIONS, Adapter
from tensorsweep.sweep.adapters.labels import EitherLabels
from tensorsweep.sweep.adapters.servers import python_objects
from tensorsweep.sweep.adapters.servers.python_objects import CLASS, FUNCTION, extended


def find_solver(reference: str, adapter: Adapter | None) -> Any:
    thing = None if adapter and adapter.language else resolve(reference)
    if adapter is None:
        return thing
    if adapter.language or adapter.form == FUNCTION:
        from tensorsweep.sweep.adapters.functions import function_solver

        return adapted(function_solver(reference, adapter, thing), adapter.problem)
    return (
        adapted(thing, adapter.problem)
        if adapter.form == CLASS
        else partial(_build, thing, adapter)
    )


def warm_up(reference: str, adapter: Adapter | None) -> None:
    """Import a solver, and start its interpreter if it has one."""
    solver = find_solver(reference, adapter)
    if adapter and adapter.language not in ("", COMMAND):
        solver.call.start()


def adapted(kind: Any, problem: str, solver: Any = None) -> Any:
    """A class with whatever it needs to work on this problem's tensors and labels."""
    if any(base.__module__.startswith("tensorsweep.solvers.") for base in kind.__mro__):
        return kind
    has_samples = problem in CONVENTIONS and CONVENTIONS[problem].has_samples
    if has_samples and python_objects.is_foreign_estimator(kind):
        kind = extended(kind, python_objects.Flattening)
    if problem == "classification" and not python_objects.is_classifier(
        kind if solver is None else solver
    ):
        kind = extended(kind, EitherLabels)
    return kind


def _build(thing: Any, adapter: Adapter, /, **parameters: Any) -> Any:
    solver = python_objects.build(thing, adapter.form, parameters)
    solver.__class__ = adapted(type(solver), adapter.problem, solver)
    return solver
