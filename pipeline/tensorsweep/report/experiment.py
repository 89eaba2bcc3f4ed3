"""An experiment's results, arranged for summarising."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from tensorsweep.errors import InputError
from tensorsweep.problems.registry import find_problem
from tensorsweep.problems.spec import Problem
from tensorsweep.report.axis import Axis, spread
from tensorsweep.report.text import INFINITE, value_text
from tensorsweep.results.meta import Meta, Metric
from tensorsweep.results.status import FAILED, SCORED, Status
from tensorsweep.results.store import Results

COSTS = {
    "seconds": Metric(label="Time to fit (s)", log=True),
    "iterations": Metric(label="Iterations", better=None),
}
Positions = Mapping[str, Sequence[int] | np.ndarray]


@dataclass(frozen=True, eq=False)
class Experiment:
    """Arrays have the dimensions `dims` and then `replicate`, and are indexed by position.

    Numeric axes are in rising order. Axes with one value are set aside in `fixed`.
    """

    results: Results
    problem: Problem
    data: xr.Dataset
    """The variables of the dataset and of its details."""
    solvers: Axis
    grid: dict[str, Axis]
    fixed: dict[str, Axis] = field(default_factory=dict)
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)
    """For statistics that several topics use."""

    @classmethod
    def of(cls, results: Results) -> Self:
        meta, data = results.meta, results.data
        problem = find_problem(meta.problem)
        dims = [str(dim) for dim in data["status"].dims if dim not in ("solver", "replicate")]
        grid = {
            dim: Axis.of(dim, data[dim].values.tolist(), meta.axes.get(dim), problem.labels)
            for dim in dims
        }
        merged = xr.Dataset(
            {name: part[name].variable for part in (data, results.details) for name in part}
        ).transpose("solver", *dims, "replicate")
        whole = cls(results, problem, merged, _solver_axis(meta, data), grid)
        return whole.select({dim: np.argsort(axis.places) for dim, axis in grid.items()})

    def select(self, positions: Positions) -> Self:
        """The part at these positions of `solver` and of grid axes."""
        axes = {
            dim: axis.take(positions[dim]) if dim in positions else axis
            for dim, axis in self.axes.items()
        }
        solvers = axes.pop("solver")
        single = {dim: axis for dim, axis in axes.items() if len(axis) == 1}
        moved = {
            dim: list(kept)
            for dim, kept in positions.items()
            if not np.array_equal(kept, np.arange(len(self.axes[dim])))
        }
        return replace(
            self,
            data=self.data.isel(moved).isel(dict.fromkeys(single, 0)),
            solvers=solvers,
            grid={dim: axis for dim, axis in axes.items() if dim not in single},
            fixed=self.fixed | single,
            cache={},
        )

    def thinned(self, points: int, longest: int = 250) -> Self:
        """An evenly spaced part of the grid with at most `points` points; itself if it fits."""
        sizes = {dim: min(len(axis), longest) for dim, axis in self.grid.items()}
        while math.prod(sizes.values()) > max(points, 1):
            sizes[max(sizes, key=sizes.__getitem__)] -= 1
        if math.prod(sizes.values()) == self.points:
            return self
        return self.select({dim: spread(len(self.grid[dim]), size) for dim, size in sizes.items()})

    @property
    def meta(self) -> Meta:
        return self.results.meta

    @property
    def axes(self) -> dict[str, Axis]:
        return {"solver": self.solvers, **self.grid}

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(self.axes)

    @property
    def points(self) -> int:
        return math.prod(map(len, self.grid.values()))

    @property
    def replicates(self) -> int:
        return self.data.sizes["replicate"]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: m for name, m in (self.meta.metrics | COSTS).items() if name in self.data}

    @cached_property
    def ranked(self) -> list[str]:
        """The metrics that can rank solvers and that some run has, headline first."""
        names = [name for name, metric in self.metrics.items() if metric.better]
        return [name for name in names if name not in COSTS and self.data[name].notnull().any()]

    @cached_property
    def solver_axes(self) -> list[str]:
        """The axes that set a solver's parameter, and leave the data alone."""
        return [dim for dim in self.grid if dim in self.meta.solver_axes]

    @cached_property
    def axes_by_interest(self) -> list[str]:
        """Grid axes in the order in which they deserve to be a figure's x axis."""

        def interest(dim: str) -> tuple[bool, bool, int]:
            axis = self.grid[dim]
            is_curve = axis.numbers is not None and len(axis) > 2
            return is_curve, dim not in self.solver_axes, len(axis)

        return sorted(self.grid, key=interest, reverse=True)

    def has_status(self, *statuses: Status, prefix: str = "") -> np.ndarray:
        for status in statuses:
            if (key := (prefix, status)) not in self.cache:
                self.cache[key] = self.data[f"{prefix}status"].values == status.value
        return np.logical_or.reduce([self.cache[prefix, status] for status in statuses])

    def varies(self, solver: int, dim: str) -> bool:
        return dim in self.meta.solvers[self.solvers.keys[solver]].axes

    def distinct(self, dims: Iterable[str] | None = None) -> np.ndarray:
        """(solver, *dims): false where a cell only repeats that of a broadcast solver."""
        dims = list(self.grid if dims is None else dims)
        mask = np.zeros([len(self.solvers), *(len(self.grid[dim]) for dim in dims)], bool)
        for solver in range(len(self.solvers)):
            mask[solver, *(slice(None) if self.varies(solver, dim) else 0 for dim in dims)] = True
        return mask

    def sign(self, metric: str) -> int:
        """The factor that makes lower better."""
        return -1 if self.metrics[metric].better == "higher" else 1

    def loss(self, metric: str, log: bool = False, prefix: str = "") -> np.ndarray:
        """A metric turned so that lower is better.

        A failed run is +inf, worse than any scored run. A run that is pending or infeasible is
        NaN, as are all runs of a solver that the metric does not apply to.
        """
        values = self.data[prefix + metric].values.astype(float)
        scored = self.has_status(*SCORED, prefix=prefix)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.clip(np.log(values) if log else values, -INFINITE, INFINITE)
        loss = np.where(scored, self.sign(metric) * values, np.nan)
        if self.metrics[metric].better:
            runs = tuple(range(1, loss.ndim))
            applies = ~np.isnan(loss).all(runs, keepdims=True) | ~scored.any(runs, keepdims=True)
            loss[self.has_status(*FAILED, prefix=prefix) & applies] = np.inf
        return loss

    def by_ratio(self, metric: str) -> bool:
        """Whether two values of a metric are better compared by their ratio."""
        return self.metrics[metric].log and not (self.data[metric].values < 0).any()

    def locate(self, at: Mapping[str, Any]) -> dict[str, list[int]]:
        """The positions that `at` names, by axis or zipped parameter."""
        positions: dict[str, list[int]] = {}
        for name, value in at.items():
            axes = (self.grid | self.fixed).values()
            axis = next((axis for axis in axes if name == axis.name or name in axis.columns), None)
            if axis is None:
                matches = value_text(self.meta.data.get(name)) == value_text(value)
            else:
                found = axis.find(name, value)
                positions[axis.name] = [i for i in found if i in positions.get(axis.name, found)]
                matches = bool(positions[axis.name])
            if not matches:
                raise InputError(f"the grid has no {name} = {value_text(value)}")
        return {dim: found for dim, found in positions.items() if dim in self.grid}

    def where(self, position: Mapping[str, int]) -> dict[str, Any]:
        """The dataset's labels for a position, with those of the fixed axes."""
        labels = {dim: self.axes[dim].keys[index] for dim, index in position.items()}
        return labels | {dim: axis.keys[0] for dim, axis in self.fixed.items()}

    def replay_command(self, position: Mapping[str, int], replicate: int) -> str:
        return self.results.replay_command(**self.where(position), replicate=replicate)

    def describe(self, position: Mapping[str, int]) -> str:
        return ", ".join(self.grid[dim].describe([index]) for dim, index in position.items())


def _solver_axis(meta: Meta, data: xr.Dataset) -> Axis:
    keys = [str(label) for label in data["solver"].values.tolist()]
    oracle = [" ".join(meta.solvers[key].oracle) for key in keys]
    names = [key + " (oracle)" * bool(told) for key, told in zip(keys, oracle, strict=True)]
    columns = {"solver": keys} | ({"oracle": oracle} if any(oracle) else {})
    return Axis("solver", "Solver", keys, names, columns)
