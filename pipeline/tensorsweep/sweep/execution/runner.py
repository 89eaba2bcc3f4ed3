"""Build instances, and turn a fit, or its failure, into a record."""

import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tensorsweep.errors import DivergedError, InfeasibleError
from tensorsweep.problems import registry
from tensorsweep.problems.api import Arrays
from tensorsweep.results.status import Status
from tensorsweep.sweep.datasets.store import Store, StoreContext, source_of
from tensorsweep.sweep.execution.fitting import Trial
from tensorsweep.sweep.execution.sharing import tried_to_write
from tensorsweep.sweep.execution.stopwatch import Stopwatch
from tensorsweep.sweep.ledger.records import Key, Run
from tensorsweep.sweep.planning.plan import Method, Point, Setting

resolve = cache(registry.resolve)
MAX_MESSAGE = 500
_warned: set[tuple[str, str, int]] = set()


def make_trial(method: Method, point: Point, replicate: int, folder: Path, store: Store) -> Trial:
    context = StoreContext(method.seed, replicate, point, store)
    instance = source_of(point, folder).instance(context)
    return Trial(resolve(method.protocol)(), instance, context, method.folds)


def compute(
    trial: Trial,
    method: Method,
    setting: Setting,
    key: Key,
    tell: Callable[[float | None], None] | None = None,
) -> tuple[Run, Callable[[], Arrays]]:
    """A run's record and its arrays. `tell` hears when the clock starts and stops."""
    arguments = resolve(setting.solver), setting.parameters, setting.tune, setting.seeded
    extra = {name: resolve(metric) for name, metric in method.metrics.items()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            with Stopwatch(tell) as watch:
                fits, choices = trial.fit(*arguments)
            metrics, arrays = trial.score(fits, extra)
        except Exception as error:
            if trial.private or not tried_to_write(error):
                raise
            return compute(replace(trial, private=True), method, setting, key, tell)
    for warning in caught:
        if (place := (setting.part.name, warning.filename, warning.lineno)) not in _warned:
            _warned.add(place)
            with suppress(OSError):
                print("{}: {}, line {}:".format(*place), warning.message, file=sys.stderr)
    warned = any(warning.category.__name__ == "ConvergenceWarning" for warning in caught)
    converged = all(getattr(fit, "converged_", not warned) for fit in fits)
    counts = [n.max() for fit in fits if (n := _numbers(getattr(fit, "n_iter_", None))).size]
    status = Status.OK if converged else Status.NOT_CONVERGED
    run = Run(*key, status, watch.seconds, int(sum(counts)) if counts else None)
    run.metrics = {name: "inf" if value == np.inf else value for name, value in metrics.items()}
    run.chosen = _commonest(choices) if choices[0] else None

    def estimate() -> Arrays:
        trace = _numbers(getattr(fits[0], "trace_", None))
        return {**arrays(), **({"trace": trace} if trace.size else {})}

    return run, estimate


def failure(key: Key, error: BaseException) -> Run:
    """The record of a run that raised."""
    if isinstance(error, InfeasibleError):
        return Run(*key, Status.INFEASIBLE, message=str(error)[:MAX_MESSAGE])
    if isinstance(error, DivergedError | FloatingPointError | OverflowError):
        return Run(*key, Status.DIVERGED, message=str(error)[:MAX_MESSAGE])
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f for f in frames if "site-packages" not in f.filename and sys.base_prefix not in f.filename
    ]
    place = (own or frames)[-1]
    said = " ".join(str(error).split())[:MAX_MESSAGE].encode(errors="replace").decode()
    message = f"{type(error).__name__}: {said} ({Path(place.filename).name}, line {place.lineno})"
    status = Status.CRASHED if isinstance(error, MemoryError) else Status.ERROR
    return Run(*key, status, message=message)


def _numbers(value: Any) -> np.ndarray:
    """An optional attribute as a vector; empty if the solver uses its name for something else."""
    with suppress(TypeError, ValueError):
        return np.zeros(0) if value is None else np.asarray(value, float).ravel()
    return np.zeros(0)


def _commonest(choices: list[dict[str, Any]]) -> dict[str, Any]:
    """Each chosen parameter in plain types; over several folds, its most frequent value."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)

    def written(value: Any) -> bytes:
        infinite = isinstance(value, float) and not np.isfinite(value)
        return msgspec.json.encode(str(value) if infinite else value, enc_hook=plain)

    counts = {name: Counter(written(one.get(name)) for one in choices) for name in choices[0]}
    return {str(k): msgspec.json.decode(count.most_common(1)[0][0]) for k, count in counts.items()}
