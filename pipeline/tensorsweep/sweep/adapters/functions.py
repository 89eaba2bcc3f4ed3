"""A solver around a function: of Python, of another interpreter, or a whole program."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.sweep.adapters import results
from tensorsweep.sweep.adapters.adapter import (
    COMMAND,
    CONVENTIONS,
    OPEN_SETTINGS,
    SEEDS,
    Adapter,
    ForeignError,
)
from tensorsweep.sweep.adapters.command import run_command
from tensorsweep.sweep.adapters.interpreter import Interpreter, load_options, script_hash
from tensorsweep.sweep.adapters.servers import wire
from tensorsweep.sweep.adapters.servers.python_objects import OUTPUTS
from tensorsweep.sweep.execution.fitting.stopwatch import untimed

Call = Callable[[Sequence[Any], dict[str, Any], int], Any]
"""From the data, the parameters and a seed, to what the function returns."""


class FunctionSolver:
    """Each key that the function returns becomes an attribute with a trailing underscore."""

    adapter: ClassVar[Adapter]
    call: ClassVar[Call]

    def __init__(self, /, random_state: int = 0, **parameters: Any) -> None:
        self._parameters, self._seed = parameters, random_state
        self.sparsity = parameters.get("sparsity")
        for name in OPEN_SETTINGS:
            if name in self.adapter.takes:
                setattr(self, name, parameters.get(name))

    def fit(self, *data: Any) -> Self:
        adapter, convention = self.adapter, CONVENTIONS.get(self.adapter.problem)
        parameters = self._parameters | {
            name: value for name in OPEN_SETTINGS if (value := vars(self).get(name)) is not None
        }
        for name in SEEDS:
            if name in adapter.takes and parameters.get(name) is None:
                parameters[name] = self._seed
        # Views, since the function may change its arguments' shapes.
        given = [one.view() if isinstance(one, np.ndarray) else one for one in data]
        given += [None] * (adapter.n_data - len(data))
        result = type(self).call(given, parameters, self._seed)
        with untimed:
            self._adopt(
                results.as_record(result, convention.result if convention else "value"), data
            )
        return self

    def _adopt(self, record: dict[str, Any], data: Sequence[Any]) -> None:
        problem, name = self.adapter.problem, type(self).__name__
        if problem == "function":
            self.returned_ = record
            self.chosen_ = {key: value for key, value in record.items() if isinstance(value, str)}
            self.n_iter_, self.trace_ = record.get("iterations"), record.get("trace")
            return
        record = {
            key.removesuffix("_"): value for key, value in record.items() if value is not None
        }
        functions = {key: record.pop(key) for key in OUTPUTS if key in record}
        for key, function in functions.items():
            if not callable(function):
                raise InputError(f"{key} must be a function of new samples, not its values")
        vars(self).update({f"{key}_": value for key, value in record.items()})
        if self.adapter.classifies:
            vars(self).update(functions)
        elif functions:
            self._predict = (
                _finest(functions) if problem == "classification" else functions["predict"]
            )
        if problem not in CONVENTIONS:
            return
        key = CONVENTIONS[problem].result
        key = "components" if key == "image" and not self.adapter.denoises else key
        if key == "coef" and functions:  # scoring compares any coefficients with the predictions
            with suppress(KeyError, InputError):
                self.coef_ = results.shaped(key, record[key], data[0].shape[1:], self.adapter.order)
            return
        if key not in record:
            wanted = "coef or a function predict" if key == "coef" else key
            raise InputError(
                f"{name} must return {wanted}, but it has {', '.join(record) or 'none'}"
            )
        setattr(self, f"{key}_", self._shaped(key, record[key], data))

    def _shaped(self, key: str, value: Any, data: Sequence[Any]) -> np.ndarray:
        order, shape = self.adapter.order, data[0].shape
        if key == "coef":
            self.intercept_ = results.shaped(
                "intercept", vars(self).get("intercept_", 0.0), (), "C"
            ).item()
            return results.coefficients(value, data[0], data[1], order)
        if key == "components":
            n_atoms = max(np.size(value) // data[0][0].size, 1)
            return results.shaped(key, value, (n_atoms, *shape[1:]), order, rows=1)
        if key == "signal":
            return results.shaped(key, value, (shape[0], *shape[2:]), order, rows=1)
        return results.shaped(key, value, shape, order)

    def predict(self, X: np.ndarray) -> np.ndarray:
        if "_predict" in vars(self):
            return np.atleast_1d(self._predict(X))
        coef, intercept = vars(self)["coef_"], self.intercept_
        return np.einsum("ij,j->i", X.reshape(len(X), -1), coef.ravel()) + intercept


class _Denoiser(FunctionSolver):
    def denoise(self, noisy: np.ndarray, sigma: float) -> np.ndarray:
        return vars(self.fit(noisy, sigma))["image_"]


def _finest(functions: Mapping[str, Any]) -> Callable[[np.ndarray], Any]:
    """Of a two-class fit's outputs, the one that orders the samples best. Its sign decides."""
    if "decision_function" in functions:
        return functions["decision_function"]
    if "predict_proba" in functions:
        return lambda X: np.reshape(functions["predict_proba"](X), (len(X), -1))[:, -1] - 0.5
    return functions["predict"]


@cache
def function_solver(reference: str, adapter: Adapter, function: Any) -> type[FunctionSolver]:
    """`function` is None unless it is one of this process."""

    def call_here(data: Sequence[Any], parameters: dict[str, Any], seed: int) -> Any:
        if "rng" in adapter.takes:
            parameters["rng"] = np.random.default_rng(parameters["rng"])
        return function(*data, **parameters)

    def call_program(_: Sequence[Any], parameters: dict[str, Any], seed: int) -> Any:
        return run_command(adapter.program, adapter.folder, parameters)

    calls = {"": call_here, COMMAND: call_program}
    call = calls.get(adapter.language) or _Remote(reference, adapter)
    bases: list[type] = [_Denoiser if adapter.denoises else FunctionSolver]
    if adapter.classifies:
        from sklearn.base import ClassifierMixin  # slow to import, and a `run` has no need of it

        bases.append(ClassifierMixin)
    return type(reference.rpartition(":")[2], tuple(bases), {"adapter": adapter, "call": call})


class _Remote:
    """Calls a script in one interpreter, which is replaced only when it is lost."""

    def __init__(self, reference: str, adapter: Adapter) -> None:
        self._reference, self._adapter = reference, adapter
        self._interpreter: Interpreter | None = None

    def __call__(self, data: Sequence[Any], parameters: dict[str, Any], seed: int) -> Any:
        return self.start().call(wire.MAIN, data, parameters, seed)

    def start(self) -> Interpreter:
        if self._interpreter and self._interpreter.is_usable:
            return self._interpreter
        adapter, script = self._adapter, Path(self._reference.rpartition(":")[0])
        with untimed:
            if self._interpreter:
                self._interpreter.close()
            interpreter = self._interpreter = Interpreter(self._reference, adapter)
            try:
                interpreter.load(**load_options(adapter))
                if adapter.script_hash and script_hash(script) != adapter.script_hash:
                    raise ForeignError(f"{script.name} was edited during the sweep; run it again")
            except BaseException:
                interpreter.close()
                raise
        return interpreter
