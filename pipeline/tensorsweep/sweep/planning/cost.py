"""Estimates of the time and disk that an experiment's missing runs will take."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from math import prod
from statistics import fmean

import msgspec

from tensorsweep.results.status import Status
from tensorsweep.sweep.datasets.store import store_path
from tensorsweep.sweep.execution.driver.keeping import MAX_FIRST_ESTIMATES
from tensorsweep.sweep.execution.environment import versions
from tensorsweep.sweep.execution.here import compute_here, task_for
from tensorsweep.sweep.execution.tasks import Finished, NeedsFit
from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import FITS
from tensorsweep.sweep.planning.plan import Index, Plan, PlannedExperiment
from tensorsweep.sweep.planning.workload import Workload

RECORD_BYTES = 250
PILOT_RUNS = 3
PILOT_TIMEOUT = 20.0


@dataclass(frozen=True)
class Cost:
    seconds: float
    """For the runs of the solvers that have been timed."""
    basis: str
    disk: int
    untimed: list[str]
    """The other solvers."""
    is_lower_bound: bool


def estimate_cost(
    plan: Plan, found: Workload, ledger: Ledger, measure: bool, refits: Collection[Index]
) -> Cost:
    """A run takes as long as its setting did on the same data, or else on data of another size.

    Any parameter may change a solver's time, so a setting that has never run has no estimate.
    """
    experiment, basis = found.experiment, "from the ledger's times"
    weights = {point.part.spec: point.nbytes + 100_000 for point in experiment.points}
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for batch in ledger.batches:
        for run in batch.runs:
            point, setting = ledger.parts.get(run.point), ledger.parts.get(run.setting)
            if run.seconds and point and setting and point.spec in weights:
                times[setting.spec][point.spec].append(
                    run.seconds + batch.overhead / len(batch.runs)
                )

    todo = [index for index in found.todo if index in refits or index not in found.unscored]
    unknown: dict[str, list[Index]] = defaultdict(list)
    for index in todo:
        if (setting_ := experiment.settings[index[1]]).part.spec not in times:
            unknown[setting_.label].append(index)
    rates, is_lower_bound = dict[str, float](), False
    if unknown and measure:
        basis = f"from {PILOT_RUNS} trial runs of each solver, of at most {PILOT_TIMEOUT:.0f} s"
        rates, is_lower_bound = _pilot_rates(plan, experiment, unknown, weights)

    seconds = 0.0
    for (p, s), count in Counter(index[:2] for index in todo).items():
        spec, setting_ = experiment.points[p].part.spec, experiment.settings[s]
        if known := times.get(setting_.part.spec):
            nearest = min(known, key=lambda k: (k != spec, abs(weights[k] - weights[spec])))
            seconds += count * fmean(known[nearest]) * weights[spec] / weights[nearest]
        else:
            seconds += count * rates.get(setting_.label, 0.0) * weights[spec]
    untimed = [label for label in unknown if label not in rates]
    seconds *= found.remaining / len(found.todo)
    return Cost(seconds, basis, _disk(plan, found), untimed, is_lower_bound or bool(untimed))


def _pilot_rates(
    plan: Plan,
    experiment: PlannedExperiment,
    runs: dict[str, list[Index]],
    weights: dict[str, int],
) -> tuple[dict[str, float], bool]:
    """Each solver's seconds for a unit of weight, and whether some trial was cut short."""
    assert experiment.options
    limit = min(experiment.timeout or PILOT_TIMEOUT, PILOT_TIMEOUT)
    limited = replace(
        experiment, options=msgspec.structs.replace(experiment.options, timeout=limit)
    )
    sample = [
        sorted(indices)[len(indices) * (2 * k + 1) // (2 * PILOT_RUNS)]
        for indices in runs.values()
        for k in (0, *range(PILOT_RUNS))  # the first pays for compiling
    ]
    rates, is_cut = defaultdict(list), False
    jobs = [(limited, task_for(limited, index)) for index in sample]
    for number, result, seconds in compute_here(plan, jobs):
        point, setting, _ = sample[number]
        if number % (PILOT_RUNS + 1) and isinstance(result, Finished):
            weight = weights[experiment.points[point].part.spec]
            rates[experiment.settings[setting].label].append(seconds / weight)
            is_cut |= result.run.status is Status.TIMEOUT and limit != experiment.timeout
    return {label: fmean(values) for label, values in rates.items()}, is_cut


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
        jobs = [(found.experiment, task_for(found.experiment, k)) for k in samples.values()]
        for _, task in jobs:
            run = found.unscored[task.runs[0]]
            task.unscored = {0: (run, store.get(run.fit))}
    trials = compute_here(plan, jobs)
    needs = {list(samples)[k]: one.missing for k, one, _ in trials if isinstance(one, NeedsFit)}
    refits = {k: "the fit was not kept" for k, run in found.unscored.items() if run.fit not in kept}
    for index in found.unscored.keys() - refits.keys():
        if name := needs.get(names[index[1]]):
            refits[index] = f"a metric needs {name} of {names[index[1]]}, which was not kept"
    return refits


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
