"""From a setting's reference and adapter to something that is called like a solver's class."""

from functools import partial
from typing import Any

from tensorsweep.problems.registry import resolve
from tensorsweep.sweep.adapters.adapter import COMMAND, Adapter
from tensorsweep.sweep.adapters.classes import adapted, build
from tensorsweep.sweep.adapters.functions import function_solver
from tensorsweep.sweep.adapters.servers.python_objects import CLASS, FUNCTION


def find_solver(reference: str, adapter: Adapter | None) -> Any:
    thing = None if adapter and adapter.language else resolve(reference)
    if adapter is None:
        return thing
    if adapter.language or adapter.form == FUNCTION:
        return adapted(function_solver(reference, adapter, thing), adapter.problem)
    return (
        adapted(thing, adapter.problem) if adapter.form == CLASS else partial(build, thing, adapter)
    )


def warm_up(reference: str, adapter: Adapter | None) -> None:
    """Import a solver, and start its interpreter if it has one."""
    solver = find_solver(reference, adapter)
    if adapter and adapter.language not in ("", COMMAND):
        solver.call.start()
