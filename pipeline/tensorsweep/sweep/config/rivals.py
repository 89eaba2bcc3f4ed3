"""Find a solver or a `run` in any form and language, and learn what it takes before it runs."""

import inspect
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tensorsweep.errors import InputError
from tensorsweep.problems.registry import is_built_in
from tensorsweep.problems.spec import Problem
from tensorsweep.sweep.adapters.adapter import (
    COMMAND,
    CONVENTIONS,
    MATLAB,
    OCTAVE,
    OPEN_SETTINGS,
    PYTHON,
    SEEDS,
    Adapter,
    R,
)
from tensorsweep.sweep.adapters.classes import adapted
from tensorsweep.sweep.adapters.command import placeholders
from tensorsweep.sweep.adapters.interpreter import SERVERS, script_hash
from tensorsweep.sweep.adapters.servers import python_objects
from tensorsweep.sweep.adapters.servers.python_objects import CLASS, ESTIMATOR, FUNCTION
from tensorsweep.sweep.config.plugins import ADAPTERS, Named, find, users_code
from tensorsweep.sweep.config.schema import Experiment
from tensorsweep.sweep.config.scripts import describe, find_program

_LANGUAGES = {".r": R, ".m": OCTAVE}
_EMPTY, _BY_NAME = inspect.Parameter.empty, inspect.Parameter.KEYWORD_ONLY
_FUNCTIONS = "tensorsweep.sweep.adapters.functions:function_solver"
Parameters = dict[str, inspect.Parameter]


@dataclass(frozen=True)
class Rival(Named):
    """A solver whose parameters are not simply those of a class in this process."""

    declared: Parameters = field(default_factory=dict)
    takes_more: bool = False
    methods: Collection[str] | None = None
    """None where the adapter supplies them, or where they show only once it is built."""

    @property
    def code(self) -> list[Any]:
        assert self.adapter
        adapters = [_FUNCTIONS] * (self.adapter.form == FUNCTION or bool(self.adapter.language))
        adapters += [ADAPTERS] * (self.adapter.problem != "function")
        if not self.adapter.language:
            return [self.reference, *adapters]
        script, server = Path(self.reference.rpartition(":")[0]), SERVERS.get(self.adapter.language)
        return [*adapters, *[script] * bool(self.adapter.script_hash), *filter(None, [server])]

    @property
    def parameters(self) -> Parameters:
        return self.declared

    @property
    def own_parameters(self) -> Parameters:
        return self.declared

    @property
    def is_open(self) -> bool:
        return self.takes_more

    def has(self, method: str) -> bool:
        return method != "check_shape" if self.methods is None else method in self.methods

    def is_whole(self, name: str) -> bool:
        """A function's default of 0 says little: it is as likely an effect as a count."""
        assert self.adapter
        return super().is_whole(name) and (self.adapter.form != FUNCTION or self.is_typed(name))


class RivalFinder:
    """Finds the solvers of one experiment. A script is loaded once, however often it is used."""

    def __init__(self, problem: str, built_in: Mapping[str, object], folder: Path) -> None:
        self._problem, self._built_in = problem if problem in CONVENTIONS else "", built_in
        self._folder, self._load = folder, cache(describe)

    def find(self, use: Any, block: dict[str, Any], axes: Collection[str]) -> Named:
        """The solver that `use` names. `interpreter` is taken out of its `block`."""
        own = block.get("grid")
        configured = {*block, *axes, *(own if isinstance(own, dict) else ())}
        if isinstance(use, dict) and "command" in use:
            return self._command(use)
        where, name = _split(str(use))
        language = _LANGUAGES.get(Path(where).suffix.lower())
        if language or (block.get("interpreter") and ":" in str(use)):
            return self._foreign(where, name, language, block.pop("interpreter", None), configured)
        named = find("solver", use, self._built_in, self._folder)
        return named if is_built_in(named.reference) else self._python(named, configured)

    def _python(self, named: Named, configured: Collection[str]) -> Named:
        thing, is_run = named.thing, self._problem == "function"
        form = python_objects.form_of(thing, configured, not is_run)
        if is_run and form != FUNCTION:
            raise InputError(f"{named.name} must be a function that returns a dict")
        adapter = Adapter(self._problem, form)
        if form == CLASS:
            if adapted(thing, self._problem) is thing:
                return named
            return Named(thing, named.name, named.reference, adapter)
        with users_code(f"cannot load {named.name}"):
            every = python_objects.signature_of(thing).parameters
        parameters = {
            k: p for k, p in every.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }
        is_open = any(p.kind is p.VAR_KEYWORD for p in every.values())
        methods = dir(thing) if form == ESTIMATOR else None
        if form == FUNCTION:
            adapter, parameters = self._function(adapter, parameters, is_open, configured)
        return Rival(thing, named.name, named.reference, adapter, {}, parameters, is_open, methods)

    def _foreign(
        self, where: str, name: str, language: str | None, program: Any, configured: Collection[str]
    ) -> Rival:
        folder, is_file = self._folder.resolve(), bool(language) or where.endswith(".py")
        script = (folder / Path(where).expanduser()).resolve()
        if is_file and not script.is_file():
            raise InputError(f"{script} does not exist; paths are relative to the config file")
        if language == OCTAVE and (name not in ("", script.stem) or not script.stem.isidentifier()):
            raise InputError(f"{where} must be named as its first function, which is the one used")
        if not (name := script.stem if language == OCTAVE else name):
            raise InputError(f"also name the function to use in that file, as in {where}:fit")
        found = find_program(program, language or PYTHON, folder)
        if language == OCTAVE and os.path.basename(found).lower().startswith("matlab"):
            language = MATLAB
        reference = f"{script if is_file else where}:{name}"
        adapter = Adapter(self._problem, "", language or PYTHON, (found,), str(folder))
        adapter = replace(adapter, script_hash=script_hash(script) if is_file else "")
        about = self._load(reference, adapter, tuple(sorted(map(str, configured))) * (not language))
        form, defaults = about.get("form", FUNCTION), about["defaults"]
        if self._problem == "function" and form != FUNCTION:
            raise InputError(f"{where}:{name} must be a function that returns a dict")
        parameters = {
            key: _parameter(defaults.get(key, _EMPTY), about["types"].get(key, _EMPTY))
            for key in about["parameters"]
        }
        adapter, methods = replace(adapter, form=form), None
        if form == FUNCTION:
            adapter, parameters = self._function(adapter, parameters, about["open"], configured)
        else:
            methods = about["methods"] or None
            adapter = replace(
                adapter,
                takes=tuple(k for k in ("random_state", *OPEN_SETTINGS) if k in parameters),
                denoises=self._problem == "denoising" and "denoise" in about["methods"],
                classifies=self._problem == "classification" and about["classifier"],
            )
            parameters.setdefault("random_state", _parameter(None))
        packages = {
            f"the {adapter.language} package {k}": v for k, v in dict(about["packages"]).items()
        }
        packages |= {"the interpreter": str(program)} if program else {}
        shown = f"{os.path.relpath(script, folder) if is_file else where}:{name}"
        return Rival(None, shown, reference, adapter, packages, parameters, about["open"], methods)

    def _command(self, use: dict[str, Any]) -> Rival:
        words = use["command"]
        if self._problem != "function":
            raise InputError("a command takes no data, so it can only be an experiment's `run`")
        if len(use) > 1 or not isinstance(words, list) or not words:
            raise InputError('write a command as a list, as in {command: [./sim, "--n", "{n}"]}')
        if any(isinstance(word, dict | list) for word in words):
            raise InputError('put each placeholder of the command in quotes, as in "{n}"')
        words = [str(word).lower() if isinstance(word, bool) else str(word) for word in words]
        program = find_program(words[0], COMMAND, self._folder)
        adapter = Adapter("function", FUNCTION, COMMAND, (program, *words[1:]), str(self._folder))
        parameters = {name: _parameter() for name in placeholders(words[1:])}
        adapter, parameters = self._function(adapter, parameters, False, ())
        name = f"command:{os.path.basename(words[0])}"
        return Rival(
            None,
            f"command:{' '.join(words)}",
            name,
            adapter,
            {"the command": repr(words)},
            parameters,
        )

    def _function(
        self, adapter: Adapter, every: Parameters, is_open: bool, configured: Collection[str]
    ) -> tuple[Adapter, Parameters]:
        """Tell a function's data from its parameters, and note those that the sweep fills in."""
        names, supplied = list(every), (*SEEDS, *OPEN_SETTINGS)
        if self._problem:
            data = CONVENTIONS[self._problem].data
            n_data = len(data) + (self._problem == "dictionary" and names[1:2] == ["y"])
            if len(names) < n_data or any(
                k in configured and k not in data for k in names[:n_data]
            ):
                raise InputError(f"its first arguments must be ({', '.join(data)})")
        else:
            is_data = [
                every[k].default is _EMPTY and k not in (*configured, *supplied) for k in names
            ]
            n_data = [*is_data, False].index(False)
        parameters = {name: every[name] for name in names[n_data:]}
        is_python = adapter.language in ("", PYTHON)
        fillable = {"seed", "random_state", *["rng"] * is_python}
        fillable |= {"n_atoms"} if self._problem == "dictionary" else set()
        takes = [name for name in parameters if name in fillable]
        takes += ["rng"] * (is_open and is_python and self._problem == "function" and not takes)
        for name in dict.fromkeys([*takes, "random_state"]):
            parameters[name] = _parameter(None)
        denoises = self._problem == "denoising"
        return replace(adapter, n_data=n_data, takes=tuple(takes), denoises=denoises), parameters


def solver_blocks(
    written: Experiment, problem: Problem
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each solver's label, its place in the config, and its block with all that a `run` shares."""
    shared = dict(written.data) if written.problem in (None, "function") else {}
    for name in shared.keys() & written.grid.keys():
        raise InputError(f"grid.{name}: it is also set under data; keep one of the two")
    if written.run:
        run: dict[str, Any] = (
            dict(written.run) if isinstance(written.run, dict) else {"use": written.run}
        )
        if "command" in run:
            run["use"] = {"command": run.pop("command")}
        if "use" not in run:
            raise InputError("run: give a function as `use`, or a `command`")
        shared |= run
    if not written.solvers:
        yield _short_name(shared["use"]), "run", shared
    given = written.data | written.grid
    baselines = [solver for name, solver in problem.baselines.items() if given.get(name)]
    for label in dict.fromkeys([*written.solvers, *baselines]):
        own = written.solvers.get(label) or {}
        inherited = {k: v for k, v in shared.items() if k != "interpreter" or "use" not in own}
        yield label, f"solvers.{label}", inherited | own


def _short_name(use: Any) -> str:
    """The label of a `run` without `solvers`: its function's name, or its program's."""
    if isinstance(use, dict):
        words = use.get("command")
        use = words[0] if isinstance(words, list) and words else "command"
    return Path(str(use).rpartition(":")[2]).stem or "run"


def _split(use: str) -> tuple[str, str]:
    where, colon, name = use.rpartition(":")
    return (where, name) if colon else (use, "")


def _parameter(default: Any = _EMPTY, annotation: Any = _EMPTY) -> inspect.Parameter:
    """Its key holds the name, since R's `max.iter` or `lambda` is none to Python."""
    return inspect.Parameter("parameter", _BY_NAME, default=default, annotation=annotation)
