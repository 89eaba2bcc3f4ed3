"""Turn the names in a config into classes, and learn which parameters they take."""

import inspect
import os
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.plugin_files import add_folder
from tensorsweep.problems.registry import (
    find_problem,
    plugin_file,
    problem_names,
    reference_to,
    resolve,
)
from tensorsweep.problems.spec import Problem
from tensorsweep.sweep.adapters.adapter import Adapter
from tensorsweep.sweep.config.mistakes import unknown

ADAPTERS = "tensorsweep.sweep.adapters.classes:adapted"
_WORDS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


@dataclass(frozen=True)
class Named:
    """A class or function, with the name that identifies it wherever the project is moved."""

    thing: Any
    name: str
    reference: str
    adapter: Adapter | None = None
    packages: Mapping[str, str] = field(default_factory=dict)
    """What it uses of another interpreter's → the version."""

    def identity(self, sees: str) -> str:
        """Its name in a run's identity: with as much of a plug-in's path as its code `sees`."""
        file, _, name = self.name.rpartition(".py:")
        seen = {"file": file, "folder": os.path.dirname(file)}.get(sees)
        return f"{seen}:{name}" if seen else name

    @property
    def code(self) -> list[Any]:
        """Where its fingerprint starts. The file that names it may only import or build it."""
        is_defined_elsewhere = hasattr(self.thing, "__qualname__") and not plugin_file(
            self.reference
        )
        return [
            self.reference,
            *[self.thing] * is_defined_elsewhere,
            *[ADAPTERS] * bool(self.adapter),
        ]

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        if hasattr(self.thing, "model_fields"):  # a source, whose signature hides aliased names
            return {
                name: inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.annotation
                )
                for name, f in self.thing.model_fields.items()
            }
        found = self.own_parameters
        for child, parent in pairwise(getattr(self.thing, "__mro__", ())[:-1]):
            if not _is_open(child):
                break
            # What `**kwargs` takes goes to the parent class.
            inherited = _named_parameters(parent).items()
            found = {k: p for k, p in inherited if p.default is not p.empty} | found
        return found

    @cached_property
    def own_parameters(self) -> dict[str, inspect.Parameter]:
        return _named_parameters(self.thing)

    @property
    def is_open(self) -> bool:
        """Whether it takes parameters that it does not name."""
        return _is_open(self.thing)

    def has(self, method: str) -> bool:
        return hasattr(self.thing, method)

    def check_names(self, given: Mapping[str, Any]) -> None:
        """Refuse a parameter that the class does not take, or the lack of one that it needs."""
        if not self.is_open:
            for name in given.keys() - self.parameters.keys():
                raise unknown("parameter", name, self.parameters)
        for name, parameter in self.parameters.items():
            if parameter.default is parameter.empty and name not in given:
                raise InputError(f"{name!r} has no default; give it a value")

    def kinds(self, name: str) -> set[str]:
        """The names of the types in a parameter's annotation or, without one, of its default."""
        parameter = self.parameters.get(name)
        if parameter is None:
            return set()
        if parameter.annotation is parameter.empty:
            return {type(parameter.default).__name__}
        return set(re.findall(r"\w+", str(parameter.annotation)))

    def is_typed(self, name: str) -> bool:
        """Whether a parameter has an annotation, or a default that is plainly no whole number."""
        parameter = self.parameters.get(name)
        annotated = parameter is not None and parameter.annotation is not parameter.empty
        return annotated or "float" in self.kinds(name)

    def is_whole(self, name: str) -> bool:
        return "int" in self.kinds(name) and "float" not in self.kinds(name)

    def as_meant(self, name: str, value: Any) -> Any:
        """`value` in the type that the parameter has: `no` is False there, and 1 is 1.0."""
        if isinstance(value, dict) and value.keys() in ({"int"}, {"float"}):
            return int(value["int"]) if "int" in value else float(value["float"])
        if type(value) is int:
            return self._number(name, value)
        kinds = self.kinds(name) if isinstance(value, str) else {"str"}
        if value == "None" and kinds & {"None", "NoneType", "Optional"}:
            return None
        if "bool" in kinds and not kinds & {"str", "Literal"}:
            if value.lower() not in _WORDS:
                raise InputError(f"{name} should be true or false, not {value!r}")
            return _WORDS[value.lower()]
        if "float" in kinds and re.fullmatch(r"[-+.,\d eE]*\d", str(value)):
            raise InputError(f"{name} is the text {value!r}; write a number such as 0.5, unquoted")
        return value

    def _number(self, name: str, value: int) -> float:
        # To scikit-learn, 1 can be one sample and 1.0 all of them.
        rules = getattr(self.thing, "_parameter_constraints", {}).get(name, ())
        if any(
            getattr(getattr(rule, "type", None), "__name__", "") == "RealNotInt" for rule in rules
        ):
            if value == 1:
                raise InputError(
                    f"{name} takes a count or a share; write {{int: 1}} or {{float: 1}}"
                )
            return value or 0.0
        kinds = self.kinds(name)
        return float(value) if "float" in kinds and "int" not in kinds else value


def _named_parameters(thing: Any) -> dict[str, inspect.Parameter]:
    every = inspect.signature(thing).parameters
    return {k: p for k, p in every.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _is_open(thing: Any) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(thing).parameters.values())


def find(kind: str, written: object, built_in: Mapping[str, object], folder: Path) -> Named:
    """A built-in by name, or a plug-in by `file.py:Name` or `package.module:Name`."""
    if not isinstance(written, str) or (":" not in written and written not in built_in):
        if str(written).endswith(".py"):
            raise InputError(f"also name what to use in that file, as in {written}:Name")
        raise unknown(kind, written, built_in)
    reference = built_in[written] if written in built_in else beside(written, folder)
    with users_code(f"cannot load {written}"):
        thing = resolve(reference)
    if not (callable(thing) or (kind == "solver" and hasattr(thing, "get_params"))):
        raise InputError(f"{written} is not a class or a function")
    if not isinstance(reference, str) or reference.startswith("tensorsweep."):
        reference = reference_to(thing)
    where, _, name = reference.rpartition(":")
    if where.endswith(".py"):
        where = os.path.relpath(where, folder.resolve())
    elif where.startswith("tensorsweep."):
        where = "tensorsweep"
    return Named(thing, f"{where}:{name}", reference)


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
    add_folder(str(folder))
    return reference


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Report an exception in code that may be the user's as one line, with its place."""
    try:
        with np.errstate():  # a plug-in's `np.seterr` must not fail the checks of other parts
            yield
    except (InputError, InfeasibleError):
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        placed = isinstance(error, SyntaxError) or frame.filename.startswith("<")
        place = "" if placed else f" ({frame.filename}, line {frame.lineno})"
        raise InputError(f"{doing}: {type(error).__name__}: {error}{place}") from None
