"""An experiment's results as arrays over its grid, for the statistics to index by position."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from tensorsweep.errors import InputError
from tensorsweep.results.axis import Axis, evenly_spaced
from tensorsweep.results.meta import Meta, Metric
from tensorsweep.results.status import FAILED, SCORED, Status
from tensorsweep.results.store import Results
from tensorsweep.results.text import INFINITE, value_text

COSTS = {
    "seconds": Metric(label="Time to fit (s)", log=True),
    "iterations": Metric(label="Iterations", better=None),
}
MESSAGE = "run message"
"""With a space, since a metric may be called `message`."""
MAX_AXIS_VALUES = 250
"""In a thinned grid: about one for each point of a figure's width."""
Positions = Mapping[str, Sequence[int] | np.ndarray]


@dataclass(frozen=True, eq=False)
class ResultGrid:
    """Arrays have the dimensions `dims` and then `replicate`, and are indexed by position.

    Numeric axes are in rising order. Axes with one value are set aside in `fixed`.
    """

    results: Results
    data: xr.Dataset
    """The variables of the dataset, of its details and of the sample-complexity curves."""
    solvers: Axis
    grid: dict[str, Axis]
    fixed: dict[str, Axis] = field(default_factory=dict)
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)
    """For statistics that several analyses use."""

    @classmethod
    def of(cls, results: Results) -> Self:
        meta, data = results.meta, results.data
        dims = [str(dim) for dim in data["status"].dims if dim not in ("solver", "replicate")]
        grid = {
            dim: Axis.of(dim, data[dim].values.tolist(), meta.axes.get(dim), meta.labels)
            for dim in dims
        }
        details = results.details.drop_vars("estimate").rename(message=MESSAGE)
        groups = (data, details, results.figure_data.get("complexity", xr.Dataset()))
        merged = xr.Dataset({name: group[name].variable for group in groups for name in group})
        merged = merged.transpose("solver", *dims, "replicate", ...)
        whole = cls(results, merged, _solver_axis(meta, data), grid)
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

    def thinned(self, points: int) -> Self:
        """An evenly spaced part of the grid with at most `points` points; itself if it fits."""
        sizes = {dim: min(len(axis), MAX_AXIS_VALUES) for dim, axis in self.grid.items()}
        while math.prod(sizes.values()) > max(points, 1):
            sizes[max(sizes, key=sizes.__getitem__)] -= 1
        if math.prod(sizes.values()) == self.points:
            return self
        return self.select({k: evenly_spaced(len(self.grid[k]), size) for k, size in sizes.items()})

    @property
    def meta(self) -> Meta:
        return self.results.meta

    @property
    def axes(self) -> dict[str, Axis]:
        return {"solver": self.solvers, **self.grid}

    @property
    def solver_names(self) -> dict[str, str]:
        return dict(zip(self.solvers.keys, self.solvers.names, strict=True))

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
        """Grid axes in the order in which they suit a figure's x axis, best first."""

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

    @cached_property
    def stale(self) -> np.ndarray:
        """The runs that were recorded with other code or inputs than the config now asks for."""
        shape = self.data["status"].shape
        return self.data["stale"].values if self.meta.stale else np.zeros(shape, bool)

    def unmeasured(self, metric: str) -> np.ndarray:
        """The scored runs for which a metric failed or does not apply."""
        return self.has_status(*SCORED) & np.isnan(self.data[metric].values)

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

        A run that is pending or infeasible, or scored without this metric, is NaN. A failed run
        is +inf, worse than any scored run, unless the scored runs of its cell or of its solver
        all lack the metric: then it has nothing to be worse than, and is NaN too.
        """
        values = self.data[prefix + metric].values.astype(float)
        scored = self.has_status(*SCORED, prefix=prefix)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.clip(np.log(values) if log else values, -INFINITE, INFINITE)
        loss = np.where(scored, self.sign(metric) * values, np.nan)
        if self.metrics[metric].better:
            failed, measured = self.has_status(*FAILED, prefix=prefix), ~np.isnan(loss)
            for runs in (-1, tuple(range(1, loss.ndim))):
                failed &= measured.any(runs, keepdims=True) | ~scored.any(runs, keepdims=True)
            loss[failed] = np.inf
        if prefix:  # A stale run is itself the earlier version.
            loss[self.stale] = np.nan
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

    def labels_at(self, cell: Sequence[int]) -> dict[str, Any]:
        """The dataset's labels for a position along `dims`, with those of the fixed axes."""
        labels = {dim: self.axes[dim].keys[i] for dim, i in zip(self.dims, cell, strict=True)}
        return labels | {dim: axis.keys[0] for dim, axis in self.fixed.items()}

    def replay_command(self, run: Sequence[int]) -> str:
        return self.results.replay_command(**self.labels_at(run[:-1]), replicate=run[-1])

    def describe(self, point: Sequence[int]) -> str:
        return ", ".join(a.describe([i]) for a, i in zip(self.grid.values(), point, strict=True))


def _solver_axis(meta: Meta, data: xr.Dataset) -> Axis:
    keys = [str(label) for label in data["solver"].values.tolist()]
    oracle = [" ".join(meta.solvers[key].oracle) for key in keys]
    names = [key + " (oracle)" * bool(given) for key, given in zip(keys, oracle, strict=True)]
    columns = {"solver": keys} | ({"oracle": oracle} if any(oracle) else {})
    return Axis("solver", "Solver", keys, names, columns)
