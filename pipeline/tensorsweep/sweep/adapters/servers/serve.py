"""Serve a Python plug-in from an environment of its own. `wire.py` describes the messages."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import itertools
import os
import random
import sys
import traceback
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tensorsweep.sweep.adapters.servers import python_objects, wire
else:
    import python_objects
    import wire

    # The plug-in may have neighbours of these names.
    _HERE = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != _HERE]
    del sys.modules["wire"]

LIBRARIES = ("numpy", "scipy", "sklearn", "tensorly", "skimage", "numba")
"""Those whose code is not observed. The environment was made for them, so their versions count."""


class Plugin:
    def load(self, where: str, name: str, /, **options: Any) -> dict[str, Any]:
        """Import the plug-in and describe it."""
        sys.path.append(options["folder"])
        module = _import_file(where) if where.endswith(".py") else importlib.import_module(where)
        thing = self.thing = getattr(module, name)
        self.form = options["form"] or python_objects.form_of(
            thing, options["configured"], options["has_data"]
        )
        self.flattens, self.denoises = options["flattens"], options["denoises"]
        every = python_objects.signature_of(thing).parameters.values()
        named = [p for p in every if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if self.form == python_objects.FACTORY and all(p.default is not p.empty for p in named):
            thing = thing()
        return {
            "form": self.form,
            "parameters": [p.name for p in named],
            "defaults": {p.name: _default(p) for p in named if p.default is not p.empty},
            "types": {p.name: str(p.annotation) for p in named if p.annotation is not p.empty},
            "open": any(p.kind is p.VAR_KEYWORD for p in every),
            "methods": [k for k in ("fit", "predict", "denoise") if hasattr(thing, k)],
            "classifier": python_objects.is_classifier(thing),
            "packages": {k: sys.modules[k].__version__ for k in LIBRARIES if k in sys.modules},
            "places": [sys.modules[k].__file__ for k in LIBRARIES if k in sys.modules],
        }

    def main(self, /, *data: Any, **parameters: Any) -> Any:
        if "rng" in parameters and self.form == python_objects.FUNCTION:
            parameters["rng"] = np.random.default_rng(parameters["rng"])
        if self.form == python_objects.FUNCTION:
            result = self.thing(*data, **parameters)
            if hasattr(result, "predict") or hasattr(result, "fit"):
                return python_objects.learned(result)
            return result._asdict() if hasattr(result, "_asdict") else result
        solver = python_objects.build(self.thing, self.form, parameters)
        if self.denoises and hasattr(solver, "denoise"):
            return {"image": solver.denoise(*data), **python_objects.learned(solver)}
        (python_objects.flattening(solver) if self.flattens else solver).fit(*data)
        return python_objects.learned(solver)


def _import_file(path: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    name = os.path.basename(path)[:-3]
    name = "_plugin" if name in sys.modules else name
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), vars(module))
    return module


def _default(parameter: inspect.Parameter) -> Any:
    value = parameter.default
    return value if python_objects.is_plain(value) else type(value).__name__


def _described(error: BaseException) -> str:
    """The error, and then the plug-in's calls from the innermost."""
    here = os.path.dirname(__file__)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if here not in f.filename]
    calls = [f"  in {f.name} ({os.path.basename(f.filename)}, line {f.lineno})" for f in frames]
    return "\n".join([f"{type(error).__name__}: {error}", *reversed(calls)])


def serve(link: wire.Wire) -> None:
    plugin, numbers = Plugin(), itertools.count(1)
    functions: dict[int, Any] = {wire.LOAD: plugin.load, wire.MAIN: plugin.main}
    folder = os.getcwd()

    def number_of(function: Any) -> int:
        number = next(numbers)
        functions[number] = function
        return number

    while True:
        target, seed, n_released, n_arguments = link.read_numbers(4)
        for number in link.read_numbers(n_released):
            del functions[number]
        arguments, parameters = [link.read() for _ in range(n_arguments)], link.read()
        if target <= wire.MAIN:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
        link.write_numbers(wire.READY)
        link.writer.flush()
        link.reader.read(1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                signal, result = wire.DONE, functions[target](*arguments, **parameters)
                _check_passes(result)
            except (Exception, SystemExit) as error:
                signal, result = wire.FAILED, _described(error)
        link.write_numbers(signal)
        link.writer.flush()
        link.write(result, number_of)
        shown = [w for w in caught if issubclass(w.category, (UserWarning, RuntimeWarning))]
        link.write([_described_warning(warning) for warning in shown])
        link.writer.flush()
        del arguments, result
        os.chdir(folder)


def _check_passes(value: Any) -> None:
    if isinstance(value, (dict, list, tuple)):
        for entry in value.values() if isinstance(value, dict) else value:
            _check_passes(entry)
        return
    is_simple = value is None or isinstance(value, str) or callable(value)
    if not is_simple and np.asarray(value).dtype.kind not in "biufc":
        raise TypeError(f"a {type(value).__name__} cannot leave its interpreter")


def _described_warning(warning: warnings.WarningMessage) -> str:
    place = f"{os.path.basename(warning.filename)}, line {warning.lineno}"
    return f"{warning.category.__name__}: {warning.message} ({place})"


if __name__ == "__main__":
    with open(int(sys.argv[1]), "rb") as requests, open(int(sys.argv[2]), "wb") as replies:
        for stream in (requests, replies):
            os.set_inheritable(stream.fileno(), False)
        try:
            serve(wire.Wire(requests, replies, is_python=True))
        except EOFError:
            sys.exit(0)
