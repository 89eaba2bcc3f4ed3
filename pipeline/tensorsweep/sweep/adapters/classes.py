"""Add to a solver's class what it lacks for a problem's tensors and labels."""

from typing import Any

from tensorsweep.sweep.adapters.adapter import CONVENTIONS, Adapter
from tensorsweep.sweep.adapters.labels import EitherLabels
from tensorsweep.sweep.adapters.servers import python_objects
from tensorsweep.sweep.adapters.servers.python_objects import extended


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


def build(thing: Any, adapter: Adapter, /, **parameters: Any) -> Any:
    """A solver from a ready-made estimator, or from a function that makes one."""
    solver = python_objects.build(thing, adapter.form, parameters)
    solver.__class__ = adapted(type(solver), adapter.problem, solver)
    return solver
