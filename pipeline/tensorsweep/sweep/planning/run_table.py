"""The runs that an experiment asks for, and what the ledger has of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tensorsweep.results.status import SCORED, Status
from tensorsweep.sweep.ledger.records import Key, Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning import threshold
from tensorsweep.sweep.planning.plan import Index, PlannedExperiment
from tensorsweep.sweep.planning.returned import RENAMED

Lookup = Callable[[Index], Run | None]


@dataclass
class RunTable:
    """The distinct runs, ordered by replicate and then by instance."""

    experiment: PlannedExperiment
    indices: np.ndarray
    """(runs, 3): an `Index` a row."""
    cells: np.ndarray
    """The run of each (solver, *axes, replicate), or -1 where no round has placed one."""
    levels: np.ndarray | None = None
    """For a search, each cell's position on the searched axis."""
    unplaced: int = 0
    """The most runs that later rounds can add."""
    not_needed: np.ndarray | None = None
    """The cells that nothing will place: beyond a `precision`, or `excluded`."""
    excluded: np.ndarray | None = None

    def __iter__(self) -> Iterator[tuple[Index, Key, str]]:
        """Each run's index, its key, and why it is infeasible if it is."""
        experiment = self.experiment
        points = [point.part.id for point in experiment.points]
        settings = [setting.part.id for setting in experiment.settings]
        for p, s, replicate in zip(*self.indices.T.tolist(), strict=True):
            key = points[p], settings[s], replicate
            yield (p, s, replicate), key, experiment.why_infeasible(p, s)


def recorded(experiment: PlannedExperiment, ledger: Ledger) -> Lookup:
    """Finds the current record of a run, as it counts in this experiment."""
    options = experiment.options
    assert options
    return lambda index: (run := ledger.runs.get(experiment.key(index))) and options.judged(run)


def decides(experiment: PlannedExperiment, run: Run) -> bool:
    """Whether a run's outcome is final, so that a later round can follow from it."""
    criterion = experiment.meta.precision or experiment.meta.success
    assert experiment.options and criterion
    success = experiment.meta.success
    metric = success.metric if success and criterion.metric == "success" else criterion.metric
    lacking = experiment.options.lacking(run)
    awaited = any(s is experiment.options.scorer or s.name == metric for s in lacking)
    return run.stands(experiment.timeout) and not awaited


def make_run_table(experiment: PlannedExperiment, lookup: Lookup) -> RunTable:
    """A grid's runs are fixed. Those of a search or a precision follow from `lookup`'s outcomes."""
    points, settings = experiment.point_of[..., None], experiment.setting_of[..., None]
    levels, unplaced, not_needed = None, 0, None
    if experiment.meta.searched:
        levels, unplaced = _place(experiment, lookup)
        points = np.take_along_axis(experiment.point_of, levels, axis=-1)
        settings = np.take_along_axis(experiment.setting_of, levels, axis=-1)
    sizes = experiment.replicates, len(experiment.points), len(experiment.settings)
    codes = (np.arange(sizes[0]) * sizes[1] + points) * sizes[2] + settings
    placed = np.ones(codes.shape, bool) if levels is None else levels >= 0
    if (excluded := experiment.excluded) is not None:
        whole = excluded.all(-1, keepdims=True) if experiment.meta.searched else excluded[..., None]
        not_needed = excluded = np.broadcast_to(whole, codes.shape)
        placed &= ~excluded
    if experiment.meta.precision:
        from tensorsweep.sweep.planning.precision import needed_replicates  # imports scipy

        needed, final = needed_replicates(experiment, lookup, partial(measure, experiment))
        placed &= np.arange(sizes[0]) < needed[..., None]
        not_needed = ~placed & (final[..., None] | (False if excluded is None else excluded))
        unplaced = len(np.setdiff1d(codes[~placed & ~not_needed], codes[placed]))
    distinct, inverse = np.unique(codes[placed], return_inverse=True)
    cells = np.full(codes.shape, -1)
    cells[placed] = inverse
    replicate, point, setting = np.unravel_index(distinct, sizes)
    indices = np.stack([point, setting, replicate], 1)
    return RunTable(experiment, indices, cells, levels, unplaced, not_needed, excluded)


def measure(experiment: PlannedExperiment, run: Run, name: str) -> float | None:
    """A metric, a cost or `success`; None if the run has no such value."""
    assert experiment.options
    if name == "success" and experiment.meta.success:
        return None if run.status is Status.INFEASIBLE else succeeded(experiment, run)
    if name in ("seconds", "cpu_seconds", "iterations"):
        return getattr(run, name)
    value = experiment.values(run).get(name)
    return value if value is None or type(value) is bool else float(value)


def succeeded(experiment: PlannedExperiment, run: Run) -> bool | None:
    """None for a run that was scored, but not by the criterion's metric."""
    success = experiment.meta.success
    assert success
    if run.status not in SCORED:
        return False
    name = RENAMED.format("success") if success.metric == "success" else success.metric
    if (value := measure(experiment, run, name)) is None:
        return None
    if success.below is not None:
        return value < success.below
    return success.above is not None and value > success.above


def unit_axis(
    experiment: PlannedExperiment,
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The threshold's axis mapped to [0, 1], and the map back."""
    assert experiment.meta.success and experiment.meta.success.axis
    values = np.array(experiment.dims[experiment.meta.success.axis], float)
    values = np.log(values) if experiment.log_axis else values
    low, span = values.min(), np.ptp(values)
    back = np.exp if experiment.log_axis else np.asarray
    return (values - low) / span, lambda u: back(low + span * u)


def _place(experiment: PlannedExperiment, lookup: Lookup) -> tuple[np.ndarray, int]:
    """Replay every search from the ledger, up to its first round that is not complete.

    A round depends only on the rounds before it, so neither the number of workers nor an
    interruption can change where runs go. Each run has a replicate of its own.
    """
    levels = np.full((*experiment.point_of.shape[:-1], experiment.replicates), -1)
    searches: dict[bytes, np.ndarray] = {}
    for cell in np.ndindex(levels.shape[:-1]):
        pairs = np.stack([experiment.point_of[cell], experiment.setting_of[cell]], axis=1)
        kept = (
            np.ones(len(pairs), bool) if experiment.excluded is None else ~experiment.excluded[cell]
        )
        if not kept.any():
            continue
        if (name := pairs.tobytes() + kept.tobytes()) not in searches:  # else broadcast
            searches[name] = _search(experiment, pairs.tolist(), kept, lookup)
        levels[cell] = searches[name]
    return levels, sum(int((search < 0).sum()) for search in searches.values())


def _search(
    experiment: PlannedExperiment, pairs: list[list[int]], kept: np.ndarray, lookup: Lookup
) -> np.ndarray:
    axis, _ = unit_axis(experiment)
    levels = np.full(experiment.replicates, -1)
    feasible = np.flatnonzero(kept & [not experiment.why_infeasible(*pair) for pair in pairs])
    if not len(feasible):
        return np.full_like(levels, kept.argmax())
    outcomes: list[bool] = []
    while (done := len(outcomes)) < len(levels):
        places = threshold.next_round(axis[levels[:done]], np.array(outcomes))[: len(levels) - done]
        chosen = feasible[np.abs(places[:, None] - axis[feasible]).argmin(axis=1)]
        levels[done : done + len(chosen)] = chosen
        for replicate, level in enumerate(chosen, start=done):
            point, setting = pairs[level]
            if (run := lookup((point, setting, replicate))) is None:
                return levels
            outcomes.append(bool(succeeded(experiment, run)))
    return levels
