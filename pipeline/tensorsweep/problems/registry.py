"""Find problems, and the classes and functions that a reference names."""

import importlib
import importlib.util
import pkgutil
import sys
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from tensorsweep import problems
from tensorsweep.errors import InputError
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
    where = reference.rpartition(":")[0]
    return import_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)


def reference_to(thing: Any) -> str:
    """The reference under which any process can find a class or function where it is defined."""
    module = sys.modules[thing.__module__]
    name = getattr(thing, "__name__", "")
    if vars(module).get(name) is not thing:
        raise InputError(f"{thing!r} must be a class or function defined at the top of its file")
    where = module.__file__ if is_plugin_file(module.__name__) else module.__name__
    return f"{where}:{name}"


def is_plugin_file(module: str) -> bool:
    """Whether a module is one that a config named by its file."""
    return module.startswith("_plugin_")


def import_file(path: Path) -> ModuleType:
    """Import a user's file once. It can import the files beside it."""
    path = path.resolve()
    name = f"_plugin_{sha256(bytes(path)).hexdigest()[:12]}"
    if name not in sys.modules:
        if not path.is_file():
            raise InputError(f"{path} does not exist; paths are relative to the config file")
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        # Bytecode is matched to source by size and whole seconds, so a quick edit can go unseen.
        sys.dont_write_bytecode = True
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _defined_in(value: object, module: ModuleType) -> bool:
    return getattr(value, "__module__", None) == module.__name__
