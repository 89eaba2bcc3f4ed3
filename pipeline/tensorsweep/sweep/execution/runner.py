"""Build instances, and turn a fit, or its failure, into a record."""

import math
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tensorsweep.errors import DivergedError, InfeasibleError
from tensorsweep.problems import registry
from tensorsweep.problems.api import Arrays, Score
from tensorsweep.results.status import Status
from tensorsweep.sweep.datasets.store import Store, StoreContext, source_of
from tensorsweep.sweep.execution import kept_fit, scoring
from tensorsweep.sweep.execution.fitting import Trial, seed_globals
from tensorsweep.sweep.execution.kept_fit import NotKept
from tensorsweep.sweep.execution.sharing import tried_to_write
from tensorsweep.sweep.execution.stopwatch import Stopwatch
from tensorsweep.sweep.ledger.records import NOT_A_NUMBER, Key, MetricScore, Run
from tensorsweep.sweep.planning.plan import Point, RunOptions, Scorer, Setting

resolve = cache(registry.resolve)
MAX_MESSAGE = 500
_warned: set[tuple[str, str, int]] = set()


def make_trial(
    options: RunOptions, point: Point, replicate: int, folder: Path, store: Store
) -> Trial:
    context = StoreContext(options.seed, replicate, point, store)
    instance = source_of(point, folder).instance(context)
    return Trial(resolve(options.protocol)(), instance, context, options.folds)


class Computed(NamedTuple):
    run: Run
    estimate: Callable[[], Arrays] | None = None
    fit: bytes = b""
    """The fit as plain data, if it is worth keeping."""


def compute(
    trial: Trial,
    options: RunOptions,
    setting: Setting,
    key: Key,
    tell: Callable[[float | None], None] | None = None,
    least_seconds: float = math.inf,
) -> Computed:
    """Fit and score. `tell` hears when the clock starts and stops; a slow enough fit is kept."""
    solver = resolve(setting.solver)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            with Stopwatch(tell) as watch:
                fits, choices = trial.fit(solver, setting.parameters, setting.tune, setting.seeded)
            metrics, score = _score(trial, options, fits)
        except Exception as error:
            if trial.private or not tried_to_write(error):
                raise
            return compute(replace(trial, private=True), options, setting, key, tell, least_seconds)
    for warning in caught:
        if (place := (setting.part.name, warning.filename, warning.lineno)) not in _warned:
            _warned.add(place)
            with suppress(OSError):
                print("{}: {}, line {}:".format(*place), warning.message, file=sys.stderr)
    warned = any(warning.category.__name__ == "ConvergenceWarning" for warning in caught)
    converged = all(getattr(fit, "converged_", not warned) for fit in fits)
    counts = [n.max() for fit in fits if (n := _numbers(getattr(fit, "n_iter_", None))).size]
    status = Status.OK if converged else Status.NOT_CONVERGED
    run = Run(*key, status, watch.seconds, int(sum(counts)) if counts else None, metrics)
    run.chosen = _commonest(choices) if choices[0] else None
    run.cpu_seconds, run.scorer = watch.cpu_seconds, options.scorer.id
    kept = (
        kept_fit.encode(fits, score.predictions, solver) if watch.seconds >= least_seconds else b""
    )
    if options.metrics:
        run.scores = {m.id: _measure(m, trial, lambda: _copies(fits)) for m in options.metrics}
    return Computed(run, lambda: _estimate(score, fits), kept)


def rescore(trial: Trial, options: RunOptions, setting: Setting, old: Run, kept: bytes) -> Computed:
    """Add the scores that a run lacks, from its kept fit. Raises `NotKept` if that will not do."""
    solver, lacking = resolve(setting.solver), options.lacking(old)
    trial, run = (
        replace(trial, private=True),
        msgspec.structs.replace(old, scorer=options.scorer.id),
    )
    estimate, run_methods = None, False
    if not kept:
        raise NotKept("the fit")
    with warnings.catch_warnings(action="ignore"):
        if options.scorer in lacking:
            fits = kept_fit.decode(kept, solver, False)
            run.metrics, score = _score(trial, options, fits)
            estimate = partial(_estimate, score, fits)
        else:
            # A plug-in may have left part of its fit outside itself, such as in a global.
            with suppress(Exception, NotKept):
                again, _ = _score(trial, options, kept_fit.decode(kept, solver, True))
                run_methods = again == old.metrics
    restore = partial(kept_fit.decode, kept, solver, run_methods)
    scores = {m.id: _measure(m, trial, restore) for m in lacking if m is not options.scorer}
    run.scores = (old.scores or {}) | scores or None
    return Computed(run, estimate)


def failure(key: Key, error: BaseException) -> Run:
    """The record of a run that raised."""
    if isinstance(error, InfeasibleError):
        return Run(*key, Status.INFEASIBLE, message=str(error)[:MAX_MESSAGE])
    if isinstance(error, DivergedError | FloatingPointError | OverflowError):
        return Run(*key, Status.DIVERGED, message=str(error)[:MAX_MESSAGE])
    status = Status.CRASHED if isinstance(error, MemoryError) else Status.ERROR
    return Run(*key, status, message=_described(error))


def _described(error: BaseException) -> str:
    """One line, with the innermost place that is not in a library."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f for f in frames if "site-packages" not in f.filename and sys.base_prefix not in f.filename
    ]
    place = (own or frames)[-1]
    said = " ".join(str(error).split())[:MAX_MESSAGE].encode(errors="replace").decode()
    return f"{type(error).__name__}: {said} ({Path(place.filename).name}, line {place.lineno})"


def _score(trial: Trial, options: RunOptions, fits: list[Any]) -> tuple[dict[str, Any], Score]:
    own = options.scorer.reference == options.protocol
    scorer = trial.protocol.score if own else resolve(options.scorer.reference)
    instance = trial.lend(trial.instance) if trial.private else trial.instance
    score = scorer(fits if instance.pooled else fits[0], instance)
    return scoring.checked_metrics(score, trial.protocol.may_be_infinite), score


def _measure(metric: Scorer, trial: Trial, fits: Callable[[], list[Any]]) -> MetricScore:
    """A user's metric, on fits and an instance of its own. Its failure costs only its value."""
    seed_globals(trial.seed)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = scoring.measure(resolve(metric.reference), fits(), deepcopy(trial.instance))
    except (Exception, SystemExit) as error:
        return MetricScore(metric.name, None, _described(error))
    if value is not None and math.isnan(value):
        return MetricScore(metric.name, None, NOT_A_NUMBER)
    return MetricScore(metric.name, value and scoring.stored(value))


def _copies(fits: list[Any]) -> list[Any]:
    with suppress(Exception):  # a fit may hold an open file or a lock
        return deepcopy(fits)
    return fits


def _estimate(score: Score, fits: list[Any]) -> Arrays:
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
