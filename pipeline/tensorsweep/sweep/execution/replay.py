"""Find one run by its labels, and compute it in this process."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.results.store import PERMUTATION
from tensorsweep.sweep.adapters.solver import find_solver
from tensorsweep.sweep.config.mistakes import unknown
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution.fitting import runner
from tensorsweep.sweep.ledger.records import Key, Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import LEDGER
from tensorsweep.sweep.planning.plan import Plan, Point, RunOptions, Setting
from tensorsweep.sweep.planning.planner import make_plan
from tensorsweep.sweep.planning.run_table import make_run_table, recorded


@dataclass(frozen=True)
class Replay:
    plan: Plan
    options: RunOptions
    point: Point
    setting: Setting
    key: Key
    recorded: Run | None

    def compute(self) -> runner.Computed:
        """With as many threads as in the sweep, since a sum's last bit depends on that."""
        options, setting = self.options, self.setting
        find_solver(setting.solver, setting.adapter)  # load its BLAS before limiting it
        with threadpool_limits(self.plan.cluster.threads if self.plan.cluster else 1):
            place = self.point, self.key[2], self.plan.folder, Store(options.store)
            trial = runner.make_trial(options, *place, runner.has_plugins(options, setting))
            run, _, _, fits = computed = runner.compute(trial, options, setting, self.key)
            run.scores = {m.id: runner.measure(m, trial, fits) for m in options.metrics} or None
        return computed


def find_run(config: Path, name: str, where: Mapping[str, Any], quick: bool = False) -> Replay:
    """An axis may be left out where all its values give the same run, and `replicate` for 0."""
    plan = make_plan(config, quick)
    experiments = {experiment.name: experiment for experiment in plan.experiments}
    experiment = experiments.get(name) or experiments.get(f"{name}-quick")
    if experiment is None:
        raise unknown("experiment", name, experiments)
    if experiment.options is None:
        raise InputError(f"{name} is skipped: {experiment.meta.skipped}")
    ledger = Ledger(LEDGER)
    run_table = make_run_table(experiment, recorded(experiment, ledger))
    dims = dict(list(experiment.dims.items())[: run_table.cells.ndim - 1])
    dims["replicate"] = list(range(experiment.replicates))
    where = {**{dim: 0 for dim in ("replicate", PERMUTATION) if dim in dims}, **where}
    for dim in where.keys() - dims.keys():
        raise unknown("axis", dim, dims)
    choice = [[_position(d, where[d], v)] if d in where else range(len(v)) for d, v in dims.items()]
    cells = run_table.cells[np.ix_(*choice)]
    open_dims = [dim for k, dim in enumerate(dims) if np.ptp(cells, axis=k).any()]
    if open_dims:
        examples = " ".join(f"{dim}={dims[dim][0]}" for dim in open_dims)
        raise InputError(f"that names several runs; also give, for example, {examples}")
    if cells.flat[0] < 0:
        raise InputError("no round of the search or precision has placed that run")
    p, s, replicate = run_table.indices[cells.flat[0]].tolist()
    if reason := experiment.why_infeasible(p, s):
        raise InfeasibleError(f"that run is infeasible: {reason}")
    point, setting = experiment.points[p], experiment.settings[s]
    key = point.part.id, setting.part.id, replicate
    return Replay(plan, experiment.options, point, setting, key, ledger.runs.get(key))


def _position(dim: str, value: Any, labels: list[Any]) -> int:
    texts = [str(label) for label in labels]
    if str(value) in texts:
        return texts.index(str(value))
    with suppress(ValueError):
        return labels.index(float(value))
    raise unknown(f"value of {dim}", value, texts[:50])
