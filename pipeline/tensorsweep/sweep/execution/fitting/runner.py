"""Build instances, and turn a fit, or its failure, into a record."""

import math
import os
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tensorsweep.errors import DivergedError, InfeasibleError, PluginWarning
from tensorsweep.problems.api import Arrays, Instance, Score
from tensorsweep.problems.registry import is_built_in, resolve
from tensorsweep.results.status import Status
from tensorsweep.sweep.adapters.adapter import ForeignCrashError, ForeignError
from tensorsweep.sweep.adapters.solver import find_solver
from tensorsweep.sweep.datasets.contexts import StoreContext
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution.fitting import kept_fit, scoring
from tensorsweep.sweep.execution.fitting.kept_fit import NotKept
from tensorsweep.sweep.execution.fitting.sharing import is_never_lent, private
from tensorsweep.sweep.execution.fitting.sketch import sketch
from tensorsweep.sweep.execution.fitting.stopwatch import Stopwatch
from tensorsweep.sweep.execution.fitting.trial import Trial, seed_globals
from tensorsweep.sweep.ledger.records import NOT_A_NUMBER, Key, MetricScore, Run
from tensorsweep.sweep.planning.plan import Point, RunOptions, Scorer, Setting

MAX_MESSAGE, MAX_TRACEBACK = 500, 2000
TINY = 100_000
"""Bytes of an instance, which take microseconds to copy."""
_warned: set[tuple[str, str, int]] = set()


def make_trial(
    options: RunOptions, point: Point, replicate: int, folder: Path, store: Store, private: bool
) -> Trial:
    """With `private`, for solvers or a protocol that are not ours."""
    protocol = resolve(options.protocol)()
    context = StoreContext(options.seed, replicate, point, store)
    with PluginState():
        instance = context.instance(folder)
    is_large, sketched = not 0 < point.nbytes < TINY, None if point.sampling else sketch(instance)
    return Trial(protocol, instance, context, options.folds, private, is_large, sketched)


def has_plugins(options: RunOptions, setting: Setting) -> bool:
    """Whether fitting or scoring runs code that is not ours."""
    return not all(map(is_built_in, (options.protocol, options.scorer.reference, setting.solver)))


class PluginState:
    """Undo what a block does to numpy's handling of errors and to the working directory."""

    def __enter__(self) -> None:
        self._folder, self._errors = os.getcwd(), np.errstate()
        self._errors.__enter__()

    def __exit__(self, *_: object) -> None:
        self._errors.__exit__(None, None, None)
        if os.getcwd() != self._folder:
            os.chdir(self._folder)


class Computed(NamedTuple):
    run: Run
    estimate: Callable[[], Arrays] | None = None
    fit: bytes = b""
    """The fit as plain data, if it is worth keeping."""
    fits: Callable[[], list[Any]] = list
    """Gives the fits, for a user's metric to keep or spoil."""


def compute(
    trial: Trial,
    options: RunOptions,
    setting: Setting,
    key: Key,
    tell: Callable[[float | None], None] | None = None,
    least_seconds: float = math.inf,
) -> Computed:
    """Fit and score. `tell` hears when the clock starts and stops; a slow enough fit is kept."""
    scorer, solver = _scorer(trial, options), find_solver(setting.solver, setting.adapter)
    with warnings.catch_warnings(record=True) as caught, PluginState():
        warnings.simplefilter("always", UserWarning)
        with Stopwatch(tell) as watch:
            fits, choices = trial.fit(solver, setting.parameters, setting.tune, setting.seeded)
            seconds, cpu_seconds = watch.lap()
            is_exposed = trial.private and not is_never_lent(trial.instance.truth)
            instance = trial.lend(trial.instance) if is_exposed else trial.instance
            metrics, score = _score(trial, scorer, fits, instance)
    for warning in caught:
        if (place := (setting.part.name, warning.filename, warning.lineno)) not in _warned:
            _warned.add(place)
            with suppress(OSError):
                print("{}: {}, line {}:".format(*place), warning.message, file=sys.stderr)
    warned = [str(w.message) for w in caught if w.category.__name__ == "ConvergenceWarning"]
    converged = all(getattr(fit, "converged_", not warned) for fit in fits)
    counts = [n.max() for fit in fits if (n := _numbers(getattr(fit, "n_iter_", None))).size]
    status = Status.OK if converged else Status.NOT_CONVERGED
    run = Run(*key, status, round(seconds, 7), int(sum(counts)) if counts else None, metrics)
    if warned and not converged:
        run.message = _storable(" ".join(warned[-1].split()), MAX_MESSAGE)
    elif not is_built_in(setting.solver):
        run.message = _described_warnings(caught)
    run.parts, run.sketch = dict(score.parts) or None, trial.sketch
    run.chosen = _commonest(choices) if choices[0] else None
    run.cpu_seconds, run.scorer = round(cpu_seconds, 7), options.scorer.id
    run.scoring_seconds = round(watch.seconds - seconds, 3)
    kept = kept_fit.encode(fits, score.predictions, solver) if seconds >= least_seconds else b""
    return Computed(run, lambda: _estimate(score, fits), kept, lambda: _copies(fits))


def rescore(trial: Trial, options: RunOptions, setting: Setting, old: Run, kept: bytes) -> Computed:
    """A run with its kept fit, scored again if need be. Raises `NotKept` if that will not do."""
    scorer, solver = _scorer(trial, options), find_solver(setting.solver, setting.adapter)
    run = msgspec.structs.replace(old, scorer=options.scorer.id)
    estimate, run_methods = None, False
    with warnings.catch_warnings(action="ignore"), PluginState():
        if options.scorer in options.lacking(old):
            fits = kept_fit.decode(kept, solver, False)
            run.metrics, score = _score(trial, scorer, fits, private(trial.instance))
            run.parts, estimate = dict(score.parts) or None, partial(_estimate, score, fits)
        else:
            # A plug-in may have left part of its fit outside itself, such as in a global.
            with suppress(Exception, NotKept):
                fits = kept_fit.decode(kept, solver, True)
                run_methods = _score(trial, scorer, fits, private(trial.instance))[0] == old.metrics
    return Computed(run, estimate, b"", partial(kept_fit.decode, kept, solver, run_methods))


def failure(key: Key, error: BaseException) -> Run:
    """The record of a run that raised."""
    if isinstance(error, InfeasibleError):
        return Run(*key, Status.INFEASIBLE, message=str(error)[:MAX_MESSAGE])
    if isinstance(error, DivergedError | FloatingPointError | OverflowError):
        return Run(*key, Status.DIVERGED, message=str(error)[:MAX_MESSAGE])
    status = Status.CRASHED if isinstance(error, MemoryError | ForeignCrashError) else Status.ERROR
    return Run(*key, status, message=_described(error))


def _described(error: BaseException) -> str:
    """One line, with the innermost place that is not in a library; or a foreign traceback."""
    if isinstance(error, ForeignError):
        return _storable(str(error), MAX_TRACEBACK)
    frames = traceback.StackSummary.extract(
        traceback.walk_tb(error.__traceback__), lookup_lines=False
    )
    own = [
        f for f in frames if "site-packages" not in f.filename and sys.base_prefix not in f.filename
    ]
    place = (own or frames)[-1]
    said = _storable(" ".join(str(error).split()), MAX_MESSAGE)
    return f"{type(error).__name__}: {said} ({Path(place.filename).name}, line {place.lineno})"


def _described_warnings(caught: list[warnings.WarningMessage]) -> str:
    """Each different warning about a plug-in's numbers, as opposed to deprecations."""
    texts: dict[str, None] = {}
    for one in caught:
        if one.category is PluginWarning:
            texts[str(one.message)] = None
        elif issubclass(one.category, UserWarning | RuntimeWarning):
            place, said = f"{Path(one.filename).name}, line {one.lineno}", str(one.message).split()
            texts[f"{one.category.__name__}: {' '.join(said)} ({place})"] = None
    return _storable("\n".join(texts), MAX_MESSAGE)


def _storable(text: str, length: int) -> str:
    return text[:length].encode(errors="replace").decode()


def _scorer(trial: Trial, options: RunOptions) -> Callable[..., Score]:
    own = options.scorer.reference == options.protocol
    return trial.protocol.score if own else resolve(options.scorer.reference)


def _score(
    trial: Trial, scorer: Callable[..., Score], fits: list[Any], instance: Instance
) -> tuple[dict[str, Any], Score]:
    score = scorer(fits if instance.pooled else fits[0], instance)
    return scoring.checked_metrics(score, trial.protocol.may_be_infinite), score


def measure(metric: Scorer, trial: Trial, fits: Callable[[], list[Any]]) -> MetricScore:
    """A user's metric, on fits and an instance of its own. Its failure costs only its value."""
    seed_globals(trial.seed)
    try:
        function = resolve(metric.reference)
        with warnings.catch_warnings(action="ignore"), PluginState():
            instance = private(trial.instance, everything=True)
            value, parts = scoring.measure(function, fits(), instance)
    except (Exception, SystemExit) as error:
        return MetricScore(metric.name, None, _described(error))
    if value is not None and math.isnan(value):
        return MetricScore(metric.name, None, NOT_A_NUMBER)
    return MetricScore(metric.name, value and scoring.stored(value), parts=parts)


def _copies(fits: list[Any]) -> list[Any]:
    with suppress(Exception):  # a fit may hold an open file or a lock
        return deepcopy(fits)
    return fits


def _estimate(score: Score, fits: list[Any]) -> Arrays:
    if score.only_metrics:
        return {}
    trace = _numbers(getattr(fits[0], "trace_", None))
    return {**score.estimate(), **({"trace": trace} if trace.size else {})}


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
