"""Estimates of the time and disk that an experiment's missing runs will take."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from math import prod
from statistics import fmean
from tempfile import TemporaryDirectory

import msgspec
import psutil

from tensorsweep.results.status import Status
from tensorsweep.sweep.datasets.store import store_path
from tensorsweep.sweep.execution.environment import versions
from tensorsweep.sweep.execution.keeping import MAX_FIRST_ESTIMATES
from tensorsweep.sweep.execution.supervisor import Supervisor
from tensorsweep.sweep.execution.tasks import Finished, Keep, Task, Unit, make_setup
from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import FITS, Index, Plan
from tensorsweep.sweep.planning.workload import Workload

RECORD_BYTES = 250
GUESSED_SECONDS_PER_BYTE = 1e-8
"""A hundred passes over the data at 10 GB/s."""
PILOT_RUNS = 3
PILOT_TIMEOUT = 20.0


@dataclass(frozen=True)
class Cost:
    seconds: float
    basis: str
    disk: int


def estimate_cost(
    plan: Plan, found: Workload, ledger: Ledger, measure: bool, refits: Collection[Index]
) -> Cost:
    """Times come from runs of the same solver in this experiment, scaled by the data's size."""
    experiment = found.experiment
    weights = [point.nbytes + 100_000 for point in experiment.points]
    weight_of = {point.part.spec: w for point, w in zip(experiment.points, weights, strict=True)}
    rates: dict[str, list[float]] = defaultdict(list)
    for batch in ledger.batches:
        for run in batch.runs:
            point, setting = ledger.parts.get(run.point), ledger.parts.get(run.setting)
            if run.seconds and point and setting and point.spec in weight_of:
                seconds = run.seconds + batch.overhead / len(batch.runs)
                rates[setting.name].append(seconds / weight_of[point.spec])

    todo: dict[str, list[Index]] = defaultdict(list)
    for index in found.todo:
        if index in refits or index not in found.unscored:
            todo[experiment.settings[index[1]].part.name].append(index)
    unknown = {name: indices for name, indices in todo.items() if name not in rates}
    basis = "from the ledger's times"
    if unknown and measure:
        basis = f"from {PILOT_RUNS} trial runs of each solver, of at most {PILOT_TIMEOUT:.0f} s"
        for name, indices in unknown.items():
            sample = [
                indices[len(indices) * (2 * k + 1) // (2 * PILOT_RUNS)] for k in range(PILOT_RUNS)
            ]
            timed = _try(plan, found, [sample[0], *sample], {})[1:]  # the first pays for imports
            rates[name] = [seconds / weights[index[0]] for index, _, seconds in timed]
    elif unknown:
        basis = "a rough guess from the data's size; --measure times a few runs"
    seconds = sum(
        fmean(rates.get(name) or [GUESSED_SECONDS_PER_BYTE]) * sum(weights[i[0]] for i in indices)
        for name, indices in todo.items()
    )
    return Cost(seconds * found.remaining / len(found.todo), basis, _disk(plan, found))


def mixed_versions(found: Workload, ledger: Ledger) -> list[str]:
    """A warning for each library that the experiment's runs have, or will have, two versions of."""
    batches = {run.batch for run in found.experiment.runs_in(ledger.runs.values())}
    ids = {ledger.batches[batch].environment for batch in batches} & ledger.environments.keys()
    used = [ledger.environments[k].facts for k in ids] + [versions()] * bool(found.remaining)
    seen = {name: sorted({facts[name] for facts in used if name in facts}) for name in versions()}
    return [f"its runs mix {name} {' and '.join(v)}" for name, v in seen.items() if len(v) > 1]


def find_refits(plan: Plan, found: Workload) -> dict[Index, str]:
    """The runs that lack scores and must be fitted again, with the reason.

    Whether a kept fit will do is tried on one run of each solver.
    """
    with FitStore(FITS) as store:
        kept, names = store.addresses(), [s.label for s in found.experiment.settings]
        samples = {names[k[1]]: k for k, run in found.unscored.items() if run.fit in kept}
        runs = {k: found.unscored[k] for k in samples.values()}
        trials = _try(plan, found, list(runs), {k: (r, store.get(r.fit)) for k, r in runs.items()})
    needs = {names[k[1]]: run.message for k, run, _ in trials if run.status is Status.PENDING}
    refits = {k: "the fit was not kept" for k, run in found.unscored.items() if run.fit not in kept}
    for index in found.unscored.keys() - refits.keys():
        if name := needs.get(names[index[1]]):
            refits[index] = f"a metric needs {name} of {names[index[1]]}, which was not kept"
    return refits


def _try(
    plan: Plan, found: Workload, indices: list[Index], unscored: dict[Index, tuple[Run, bytes]]
) -> list[tuple[Index, Run, float]]:
    """Compute some runs here without recording them, and give the seconds that each took."""
    experiment, timed = found.experiment, []
    assert experiment.options
    options = msgspec.structs.replace(experiment.options, timeout=PILOT_TIMEOUT)
    with TemporaryDirectory() as logs:
        supervisor = Supervisor(make_setup(plan, logs, 1, psutil.virtual_memory().available))
        for index in indices:
            point, setting, replicate = index
            parts = {point: experiment.points[point]}, {setting: experiment.settings[setting]}
            task = Task(
                options, *parts, [Unit(point, replicate, [setting])], Keep(), unscored, False
            )
            outcome = supervisor.perform(task)
            timed += [
                (index, r.run, outcome.seconds) for r in outcome.results if isinstance(r, Finished)
            ]
        supervisor.close()
    return timed


def _disk(plan: Plan, found: Workload) -> int:
    experiment, storage = found.experiment, plan.storage
    kept = Counter(
        point
        for point, _, replicate in found.todo
        if storage.estimates == "all" or (storage.estimates == "first" and replicate == 0)
    )
    estimates = sum(n * (8 * prod(experiment.points[k].shape) + 1000) for k, n in kept.items())
    if storage.estimates == "first" and kept.total() > MAX_FIRST_ESTIMATES:
        estimates = estimates * MAX_FIRST_ESTIMATES // kept.total()
    sizes = [point.nbytes for point in experiment.points]
    arrays = min(sum(sizes) * experiment.replicates, storage.draws_budget)
    if any(point.files for point in experiment.points):
        arrays = max(sizes)
    stored = 0 if store_path(experiment.name).exists() else arrays
    return found.remaining * RECORD_BYTES + min(estimates, storage.estimates_budget) + stored
