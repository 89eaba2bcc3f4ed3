"""Expand a config into a plan, refusing bad input before anything is computed or written."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import product, repeat
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.problems.registry import resolve
from tensorsweep.problems.spec import Problem
from tensorsweep.results.meta import Meta, Metric, SolverInfo
from tensorsweep.sweep.config import schema
from tensorsweep.sweep.config.grid import Binding
from tensorsweep.sweep.config.mistakes import at
from tensorsweep.sweep.config.plugins import find, load_problem
from tensorsweep.sweep.config.routing import RESERVED, Routing
from tensorsweep.sweep.config.values import canonical
from tensorsweep.sweep.config.where import excluded_cells
from tensorsweep.sweep.datasets.store import store_path
from tensorsweep.sweep.execution.fitting.trial import Trial
from tensorsweep.sweep.planning.builder import Builder, why_impossible
from tensorsweep.sweep.planning.plan import Plan, PlannedExperiment, RunOptions
from tensorsweep.sweep.planning.presentation import check_presentation
from tensorsweep.sweep.planning.returned import find_returned

UNNEEDED = -1
MAX_CELLS = 10_000_000
TRUTHS = ("true_", "noise")
SEARCH_RUNS, PRECISION_RUNS = 100, 1000


def make_plan(path: Path, quick: bool = False) -> Plan:
    name, folder = os.path.relpath(path), path.absolute().parent
    try:
        written = schema.read_config(path, quick)
        builder = Builder(folder, written.seed)
        experiments = []
        for key, experiment in written.experiments.items():
            with at(f"experiments.{key}"):
                base = {"name": key, "config_file": name, "seed": written.seed, "quick": quick}
                experiments.append(_plan_experiment(experiment, base, builder))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Plan(name, folder, written.cluster, written.storage, experiments, builder.codes)


def _plan_experiment(
    written: schema.Experiment, base: dict[str, Any], builder: Builder
) -> PlannedExperiment:
    with at("problem"):
        problem, reference = load_problem(written.problem or "function", builder.folder)
    resolved = written.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    resolved = {
        k: v for k, v in resolved.items() if k not in ("quick", "references", "description")
    }
    meta = Meta(**base, problem=reference, config=resolved, description=written.description)
    try:
        return _Expansion(written, problem, meta, builder).experiment
    except MissingDataError as error:
        if not written.optional:
            raise
        return PlannedExperiment(meta.model_copy(update={"skipped": str(error)}))


class _Expansion:
    def __init__(
        self, written: schema.Experiment, problem: Problem, meta: Meta, builder: Builder
    ) -> None:
        self.written, self.builder = written, builder
        self.protocol = find("protocol", "own", {"own": problem.protocol}, builder.folder)
        options = self.protocol.thing.solver_options
        self.routing = routing = Routing(written, problem, builder.folder, options)
        scorer = find("scorer", "own", {"own": problem.scorer or problem.protocol}, builder.folder)
        scorers = [builder.scorer("the problem's metrics", scorer)]
        for name, extra in written.metrics.items():
            with at(f"metrics.{name}"):
                if not extra.use:
                    if not routing.is_function:
                        raise InputError("'use' is missing; add it")
                    continue
                taken = name in (*problem.metrics, *RESERVED) or name.startswith(
                    ("chosen_", "threshold_")
                )
                if taken or not name.isidentifier():
                    raise InputError("give it a new name, of letters, digits and '_'")
                scorers.append(builder.scorer(name, find("metric", extra.use, {}, builder.folder)))
        options = RunOptions(
            protocol=self.protocol.reference,
            scorer=scorers[0],
            metrics=scorers[1:],
            seed=meta.seed,
            folds=written.validation_folds,
            timeout=written.timeout,
            store=str(store_path(meta.name).absolute()),
        )
        dims = {"solver": list(routing.solvers)} | {d: a.labels for d, a in routing.axes.items()}
        default = SEARCH_RUNS if written.search else PRECISION_RUNS if written.precision else 1
        replicates = written.replicates or default
        self.experiment = PlannedExperiment(
            meta, options, replicates, self.protocol.name, dims, routing.coords
        )
        self._check_size()
        if written.where is not None:
            with at("where"):
                self.experiment.excluded = excluded_cells(written.where, routing)
        with at("data"):
            data = self._expand_points()
        solvers = self._expand_settings(data.pop("dims"))
        if routing.is_function:  # its grid is the study's design, and no choice of a solver
            data["solver_axes"] = [dim for dim in routing.axes if dim in routing.own_axes]
            data["data"] = dict(written.data)
            data["truths"] = {
                k: str(canonical(m.truth))
                for k, m in written.metrics.items()
                if m.truth is not None
            }
            self._expect_returned()
        metrics = dict(problem.metrics) | {
            name: Metric(label=extra.label or name, better=extra.better, log=extra.log)
            for name, extra in written.metrics.items()
            if extra.use
        }
        self.experiment.meta = meta.model_copy(
            update=data
            | {"solvers": solvers, "metrics": metrics, "searched": bool(routing.searched)}
            | {"axes": {dim: axis.columns for dim, axis in routing.axes.items()}}
        )
        check_presentation(self.experiment, written, routing)

    def _expect_returned(self) -> None:
        taken = {*RESERVED, *self.routing.axes, *self.routing.coords} - {"success"}
        parameters = {
            setting.part.id: (setting.part.defaults or {}) | setting.parameters
            for setting in self.experiment.settings
        }
        self.experiment.returned = find_returned(self.written, taken, parameters)

    def _check_size(self) -> None:
        sizes = {dim: len(labels) for dim, labels in self.experiment.dims.items()}
        levels = sizes.pop(self.routing.searched or "", 1)
        sizes["replicates"] = self.experiment.replicates
        cells = prod(sizes.values()) * max(levels / self.experiment.replicates, 1)
        if cells > MAX_CELLS:
            factors = " × ".join(f"{size:,} {dim}" for dim, size in sizes.items())
            raise InputError(
                f"the grid has {cells:,.0f} cells ({factors}), and the limit is {MAX_CELLS:,}; "
                "use fewer values, or split the experiment"
            )

    def _positions(
        self, bindings: Mapping[str, Binding], solvers: slice
    ) -> tuple[list[str], Iterator[dict[str, Any] | None]]:
        """The dimensions that `bindings` vary along, and their values at each position.

        A position has none, and so is not checked, if it is excluded for all these `solvers`.
        """
        used = {binding.dim for binding in bindings.values()}
        dims = [dim for dim in self.routing.axes if dim in used]
        indices = product(*(range(len(self.experiment.dims[dim])) for dim in dims))
        positions = (dict(zip(dims, index, strict=True)) for index in indices)
        is_needed: Iterable[Any] = repeat(True)
        if (excluded := self.experiment.excluded) is not None:
            others = [k for k, dim in enumerate(self.experiment.dims) if dim not in dims]
            is_needed = np.ravel(~excluded[solvers].all(tuple(others)))
        return dims, (
            {k: binding.at(position) for k, binding in bindings.items()} if needed else None
            for position, needed in zip(positions, is_needed, strict=False)
        )

    def _spread(self, indices: Iterable[int], dims: list[str]) -> np.ndarray:
        sizes = {dim: len(axis.labels) for dim, axis in self.routing.axes.items()}
        block = np.array(indices, np.int32).reshape([sizes[d] if d in dims else 1 for d in sizes])
        block[block == UNNEEDED] = max(block.max(), 0)
        return np.broadcast_to(block, tuple(sizes.values()))

    def _expand_points(self) -> dict[str, Any]:
        routing, points = self.routing, self.experiment.points
        shared = [Trial, *self.protocol.code]
        codes = {k: self.builder.code(named.code + shared) for k, named in routing.sources.items()}
        dims, positions = self._positions(routing.data, slice(None))
        known: dict[str, int] = {}
        notes: dict[str, None] = {}
        indices = []
        for values in positions:
            if values is None:
                indices.append(UNNEEDED)
                continue
            source = str(values.pop("source"))
            named = routing.sources[source]
            values = {name: value for name, value in values.items() if name in named.parameters}
            point, remarks = self.builder.point(named, codes[source], values, self.protocol)
            notes |= dict.fromkeys(remarks)
            indices.append(known.setdefault(point.part.id, len(points)))
            if indices[-1] == len(points):
                points.append(point)
        self.experiment.point_of = np.stack([self._spread(indices, dims)] * len(routing.solvers))
        assert self.experiment.options
        scoring = [
            s.code for s in (self.experiment.options.scorer, *self.experiment.options.metrics)
        ]
        return {
            "dims": dims,
            "solver_axes": [dim for dim in routing.axes if dim not in dims],
            "notes": list(notes),
            "data": {k: b.values[0] for k, b in routing.data.items() if not b.dim},
            "ties": {
                k: (b.leader, b.factor) for k, b in routing.data.items() if b.leader and b.dim
            },
            "code": {
                k: v
                for code in [*codes.values(), *scoring]
                for k, v in self._meanings(code).items()
            },
        }

    def _expand_settings(self, data_dims: list[str]) -> dict[str, SolverInfo]:
        settings, folds = self.experiment.settings, self.written.validation_folds
        known: dict[str, int] = {}
        blocks, infos = [], {}
        for row, (label, solver) in enumerate(self.routing.solvers.items()):
            with at(f"solvers.{label}"):
                named = solver.named
                for method in self.protocol.thing.methods:
                    if not any(map(named.has, choices := method.split("|"))):
                        wanted = " or ".join(f"{choice}()" for choice in choices)
                        raise InputError(f"{named.name} needs a method {wanted} for this problem")
                code = self.builder.code(named.code)
                dims, positions = self._positions(solver.bindings, slice(row, row + 1))
                indices = []
                for values in positions:
                    if values is None:
                        indices.append(UNNEEDED)
                        continue
                    setting = self.builder.setting(
                        named, code, values, solver.tune, folds, solver.inputs
                    )
                    indices.append(known.setdefault(setting.part.id, len(settings)))
                    if indices[-1] == len(settings):
                        setting.label = label
                        settings.append(setting)
                blocks.append(self._spread(indices, dims))
                if isinstance(named.thing, type) and named.has("check_shape"):
                    resolve(named.reference)  # its own neighbours, for what it imports late
                    self._check_shapes(named.thing, blocks[-1], row)
            if (excluded := self.experiment.excluded) is not None:  # its cells differ along these
                along = enumerate(self.routing.axes)
                dims += [dim for k, dim in along if np.diff(excluded[row], axis=k).any()]
            infos[label] = SolverInfo(
                use=named.name,
                axes=[dim for dim in self.routing.axes if dim in dims or dim in data_dims],
                parameters=solver.written,
                oracle=[k for k, b in solver.bindings.items() if self._is_oracle(k, b)],
                tuned=list(solver.tune),
                code=self._meanings(code),
            )
        self.experiment.setting_of = np.stack(blocks)
        return infos

    def _is_oracle(self, name: str, binding: Binding) -> bool:
        """Whether a solver's parameter tells it what real data would not: it follows the truth."""
        if (binding.leader or "").rpartition(".")[2].startswith(TRUTHS):
            return True
        for key, truth in self.routing.data.items():
            together = key.startswith(TRUTHS) and truth.dim == binding.dim
            tied = (truth.leader or key) == (binding.leader or name)
            if (
                together
                and (truth.dim or binding.leader)
                and (tied or (truth.dim and truth.values == binding.values))
            ):
                return True
        return False

    def _check_shapes(self, solver: type, setting_of: np.ndarray, row: int) -> None:
        experiment = self.experiment
        shapes: dict[tuple[int, ...] | None, int] = {None: 0}
        shape_of = np.array(
            [
                shapes.setdefault(None if point.infeasible else point.shape, len(shapes))
                for point in experiment.points
            ]
        )
        ordered, options = list(shapes), self.protocol.thing.solver_options
        pairs = setting_of.astype(int) * len(shapes) + shape_of[experiment.point_of[0]]
        kept = ... if experiment.excluded is None else ~experiment.excluded[row]
        for pair in np.unique(np.asarray(pairs)[kept]).tolist():
            index, shape = pair // len(shapes), ordered[pair % len(shapes)]
            setting = experiment.settings[index]
            if shape and (reason := why_impossible(solver, setting, shape, options)):
                experiment.impossible[shape, index] = reason

    def _meanings(self, code: str) -> dict[str, str]:
        return {name: module.meaning for name, module in self.builder.codes[code].items()}
