"""Find problems, and the classes and functions that a reference names."""

import importlib
import pkgutil
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from tensorsweep import problems
from tensorsweep.errors import InputError
from tensorsweep.problems.plugin_files import defining_module, import_file
from tensorsweep.problems.spec import Problem


def problem_names() -> list[str]:
    """The built-in problems: the folders here that declare a `PROBLEM`."""
    folders = [info.name for info in pkgutil.iter_modules(problems.__path__) if info.ispkg]
    return [k for k in folders if hasattr(module_of(f"{problems.__name__}.{k}:"), "PROBLEM")]


def find_problem(reference: str) -> Problem:
    """A built-in problem by name, or a plug-in by `file.py:NAME` or `package.module:NAME`."""
    problem = resolve(
        reference if ":" in reference else f"tensorsweep.problems.{reference}:PROBLEM"
    )
    if not isinstance(problem, Problem):
        raise InputError(f"{reference} is not a tensorsweep.problems.spec.Problem")
    return problem


def resolve(reference: object) -> Any:
    """The object named by `file.py:Name` or `package.module:Name`. Others pass through."""
    if not isinstance(reference, str):
        return reference
    where, _, name = reference.rpartition(":")
    module = module_of(reference)
    if not hasattr(module, name):
        defined = [key for key, value in vars(module).items() if _defined_in(value, module)]
        raise InputError(f"{where} has no {name!r}; it defines {', '.join(defined) or 'nothing'}")
    return getattr(module, name)


def module_of(reference: str) -> ModuleType:
    if file := plugin_file(reference):
        return import_file(file)
    name = reference.rpartition(":")[0]
    return sys.modules.get(name) or importlib.import_module(name)


def reference_to(thing: Any) -> str:
    """The reference under which any process can find a class or function where it is defined."""
    module, is_file = defining_module(thing)
    if module is None:
        raise InputError(f"{thing!r} must be a class or function defined at the top of its file")
    return f"{module.__file__ if is_file else module.__name__}:{thing.__name__}"


def is_built_in(reference: str) -> bool:
    return reference.startswith("tensorsweep.")


@cache
def plugin_file(reference: str) -> Path | None:
    where = reference.rpartition(":")[0]
    return Path(where) if where.endswith(".py") else None


def _defined_in(value: object, module: ModuleType) -> bool:
    return getattr(value, "__module__", None) == module.__name__
