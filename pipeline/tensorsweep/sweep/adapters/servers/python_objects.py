"""What a Python plug-in is and takes, and what it has learned, alike in any interpreter."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

OUTPUTS = ("predict", "decision_function", "predict_proba")
CLASS, ESTIMATOR, FACTORY, FUNCTION = "class", "estimator", "factory", "function"
"""A plug-in is a solver's class, a ready-made solver, a function that makes one, or the fit."""
_WANTS_A_TABLE = re.compile(r"Found array with dim|reshape the input data into 2-dimensional")
"""As scikit-learn's input check and XGBoost put it."""


def form_of(thing: Any, configured: Collection[str], has_data: bool) -> str:
    """A function whose first parameter comes from the config or a default takes no data."""
    if isinstance(thing, type):
        return CLASS
    if hasattr(thing, "get_params"):
        return ESTIMATOR
    first = next(iter(inspect.signature(thing).parameters.values()), None)
    takes_data = first and first.default is first.empty and first.name not in configured
    takes_data = takes_data and first and first.kind is not first.VAR_KEYWORD
    return FUNCTION if takes_data or not has_data else FACTORY


def signature_of(thing: Any) -> inspect.Signature:
    if isinstance(thing, type) or not hasattr(thing, "get_params"):
        return inspect.signature(thing)
    kind = inspect.Parameter.KEYWORD_ONLY
    known = [(k, v) for k, v in thing.get_params().items() if k.isidentifier()]
    return inspect.Signature([inspect.Parameter(k, kind, default=v) for k, v in known])


def is_classifier(solver: Any) -> bool:
    """Of a solver or its class: whether it takes class codes, rather than targets of ±1."""
    kind = solver if isinstance(solver, type) else type(solver)
    scored = any(hasattr(solver, name) for name in OUTPUTS[1:])
    return scored or any(base.__name__ == "ClassifierMixin" for base in kind.__mro__)


def is_foreign_estimator(kind: type) -> bool:
    """Whether a class follows scikit-learn's conventions."""
    return any(base.__name__ == "BaseEstimator" for base in kind.__mro__)


def build(thing: Any, form: str, parameters: dict[str, Any]) -> Any:
    if form == ESTIMATOR:
        from sklearn.base import clone

        return clone(thing).set_params(**parameters)
    solver = thing(**parameters)
    if not (hasattr(solver, "fit") or hasattr(solver, "denoise")):
        raise TypeError(
            f"{getattr(thing, '__name__', thing)} takes no data, so it must return a solver, "
            f"not a {type(solver).__name__}; to fit, it needs arguments such as (X, y)"
        )
    return solver


def learned(fit: Any) -> dict[str, Any]:
    """A fitted object in the form that a function returns: its plain results and its methods."""
    found = {name: getattr(fit, name) for name in OUTPUTS if hasattr(fit, name)}
    for name in {"coef_", "intercept_", "components_", "signal_", *getattr(fit, "__dict__", ())}:
        value = getattr(fit, name, None) if name.endswith("_") and name[0] != "_" else None
        if value is not None and is_plain(value):
            found[name[:-1]] = value
    return found


def is_plain(value: Any) -> bool:
    if isinstance(value, (dict, list, tuple)):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    if isinstance(value, (np.ndarray, np.number, np.bool_)):
        return value.dtype.kind in "biufc"
    return value is None or isinstance(value, (bool, int, float, str))


@functools.lru_cache(maxsize=None)
def extended(base: type, mixin: type) -> type:
    """`base` under its own name, with a mixin's methods in front."""

    def reduce(self: Any, protocol: int) -> Any:  # pickle would find `base` under that name
        state = base.__reduce_ex__(self, max(protocol, 2))[2:]  # type: ignore[call-arg]
        return (_blank, (*_layers(type(self)),), *state)

    names = {"__module__": base.__module__, "__doc__": base.__doc__, "__reduce_ex__": reduce}
    return type(base)(base.__name__, (mixin, base), {**names, "_extends": (base, mixin)})


def _layers(kind: type) -> tuple[type, ...]:
    base, mixin = vars(kind).get("_extends", (None, None))
    return (*_layers(base), mixin) if base else (kind,)


def _blank(base: type, *mixins: type) -> Any:
    return object.__new__(functools.reduce(extended, mixins, base))


class Around:
    """Puts a function around a method of the next class, if that has one. The signature stays."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, solver: Any, kind: type) -> Any:
        method = getattr(super(self.owner, kind if solver is None else solver), self.name)
        if solver is None:
            return method
        return functools.wraps(method)(functools.partial(self.function, solver, method))


def _as_table(X: Any) -> Any:
    return X.reshape(len(X), -1) if isinstance(X, np.ndarray) and X.ndim > 2 else X


def _fit(solver: Any, fit: Any, X: Any, *more: Any, **options: Any) -> Any:
    if _as_table(X) is X:
        return fit(X, *more, **options)
    solver._flattens = _is_all_scikit_learn(solver)
    if not solver._flattens:
        try:
            return fit(X, *more, **options)
        except ValueError as error:
            if not _WANTS_A_TABLE.search(str(error)):
                raise
    solver._flattens = True
    return fit(_as_table(X), *more, **options)


def _apply(solver: Any, method: Any, X: Any, *more: Any, **options: Any) -> Any:
    return method(_as_table(X) if vars(solver).get("_flattens") else X, *more, **options)


def _is_all_scikit_learn(solver: Any) -> bool:
    """Whether no step could be meant for tensors."""
    base = _layers(type(solver))[0]
    if not base.__module__.startswith("sklearn."):
        return False
    steps = [type(part) for part in solver.get_params().values() if hasattr(part, "fit")]
    return all(
        step.__module__.startswith("sklearn.") and step.__name__ != "FunctionTransformer"
        for step in steps
    )


class Flattening:
    """Hands an estimator one row for each sample, in C order, unless it can take the tensors."""

    fit = Around(_fit)
    predict, decision_function, predict_proba = Around(_apply), Around(_apply), Around(_apply)
    score, transform = Around(_apply), Around(_apply)


def flattening(solver: Any) -> Any:
    kind: Any = type(solver)
    if is_foreign_estimator(kind):
        solver.__class__ = extended(kind, Flattening)
    return solver
