"""Turn the names in a config into classes, and learn which parameters they take."""

import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.registry import find_problem, problem_names, reference_to, resolve
from tensorsweep.problems.spec import Problem
from tensorsweep.sweep.messages import unknown

_WORDS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


@dataclass(frozen=True)
class Named:
    """A class or function, with the name that identifies it wherever the project is moved."""

    thing: Any
    name: str
    reference: str

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        if hasattr(self.thing, "model_fields"):  # a source, whose signature hides aliased names
            return {
                name: inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.annotation
                )
                for name, f in self.thing.model_fields.items()
            }
        every = inspect.signature(self.thing).parameters
        return {k: p for k, p in every.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}

    def check_names(self, given: Mapping[str, Any]) -> None:
        """Refuse a parameter that the class does not take, or the lack of one that it needs."""
        every = inspect.signature(self.thing).parameters.values()
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in every):
            for name in given.keys() - self.parameters.keys():
                raise unknown("parameter", name, self.parameters)
        for name, parameter in self.parameters.items():
            if parameter.default is parameter.empty and name not in given:
                raise InputError(f"{name!r} has no default; give it a value")

    def kinds(self, name: str) -> set[str]:
        """The names of the types that a parameter's annotation and default mention."""
        parameter = self.parameters.get(name)
        if parameter is None:
            return set()
        return {type(parameter.default).__name__, *re.findall(r"\w+", str(parameter.annotation))}

    def is_whole(self, name: str) -> bool:
        return "int" in self.kinds(name) and "float" not in self.kinds(name)

    def as_meant(self, name: str, value: Any) -> Any:
        """`value` in the type that the parameter has: `no` is False there, and 1 is 1.0."""
        kinds = self.kinds(name) if isinstance(value, str) or type(value) is int else set()
        if type(value) is int and "float" in kinds and "int" not in kinds:
            return float(value)
        if isinstance(value, str) and not kinds & {"str", "Literal"}:
            if "bool" in kinds and value.lower() in _WORDS:
                return _WORDS[value.lower()]
            if value != "None" and kinds & {"bool", "float"}:
                raise InputError(f"{name} should not be text, but is {value!r}")
        return None if value == "None" and "NoneType" in kinds else value


def find(kind: str, written: object, built_in: Mapping[str, object], folder: Path) -> Named:
    """A built-in by name, or a plug-in by `file.py:Name` or `package.module:Name`."""
    if not isinstance(written, str) or (":" not in written and written not in built_in):
        if str(written).endswith(".py"):
            raise InputError(f"also name what to use in that file, as in {written}:Name")
        raise unknown(kind, written, built_in)
    reference = built_in[written] if written in built_in else beside(written, folder)
    with users_code(f"cannot load {written}"):
        thing = resolve(reference)
    if not isinstance(reference, str) or (inspect.isclass(thing) and written in built_in):
        reference = reference_to(thing)
    where, _, name = reference.rpartition(":")
    return Named(thing, f"{Path(where).name}:{name}", reference)


def load_problem(written: str, folder: Path) -> tuple[Problem, str]:
    """A problem, and the reference that finds it again."""
    if ":" not in written and written not in problem_names():
        raise unknown("problem", written, problem_names())
    reference = beside(written, folder) if ":" in written else written
    with users_code(f"cannot load {written}"):
        return find_problem(reference), reference


def beside(reference: str, folder: Path) -> str:
    """`reference` with its file, if it names one, found from the config's folder."""
    where, _, name = reference.rpartition(":")
    if where.endswith(".py"):
        return f"{(folder / Path(where).expanduser()).resolve()}:{name}"
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    sys.dont_write_bytecode = True  # see `registry.import_file`
    return reference


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Report an exception in code that may be the user's as one line, with its place."""
    try:
        yield
    except (InputError, InfeasibleError):
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        placed = isinstance(error, SyntaxError) or frame.filename.startswith("<")
        place = "" if placed else f" ({frame.filename}, line {frame.lineno})"
        raise InputError(f"{doing}: {type(error).__name__}: {error}{place}") from None
