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
from tensorsweep.results.meta import Meta, Metric, Statistic
from tensorsweep.results.statistics.evidence import Sample, Sampling, is_binary
from tensorsweep.results.status import FAILED, SCORED, Status
from tensorsweep.results.store import PARTS, SAMPLING, TEST_RATIO, Results
from tensorsweep.results.text import INFINITE, value_text

COSTS = {
    "cpu_seconds": Metric(label="CPU time to fit (s)", log=True),
    "seconds": Metric(label="Clock time to fit (s)", log=True),
    "iterations": Metric(label="Iterations", better=None),
}
SUCCESS = Metric(label="Success rate", better="higher", rate=True, bounds=(0, 1))
MESSAGE = "run message"
"""With a space, since a metric may be called `message`."""
RUN_COUNT = "count of {}"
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
    averaged: dict[str, Axis] = field(default_factory=dict)
    """The axes that were averaged over. The first has then taken the place of `replicate`."""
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

    def dimension(self, name: str) -> str:
        """The axis of this name, or that has this zipped parameter."""
        for dim, axis in self.grid.items():
            if name == dim or name in axis.columns:
                return dim
        raise InputError(f"{name} is not an axis with several values")

    def along(self, name: str) -> tuple[Self, str]:
        """The grid for drawing against `name`, and its dimension. Of zipped ones, `name` leads."""
        dim = self.dimension(name)
        if name not in (axis := self.grid[dim]).columns or len(axis.columns) == 1:
            return self, dim
        axis = Axis.of(dim, axis.keys, {name: axis.columns[name]} | axis.columns, self.meta.labels)
        led = replace(self, grid=self.grid | {dim: axis})
        return led.select({dim: np.argsort(axis.places)}), dim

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
        declared = self.meta.metrics | {"success": SUCCESS} | COSTS
        return {name: metric for name, metric in declared.items() if name in self.data}

    def has_values(self, metric: str) -> bool:
        return metric in self.metrics and not np.isnan(self.data[metric].values).all()

    @cached_property
    def headline(self) -> str:
        """The metric that findings are about; "" if no run has one."""
        own = sorted(self.meta.metrics, key=lambda name: not self.meta.metrics[name].better)
        return next(
            filter(self.has_values, [self.meta.headline] if self.meta.headline else own), ""
        )

    @cached_property
    def ranked(self) -> list[str]:
        """The headline, and then the others that rank solvers or are featured, if they exist."""
        names = [
            name for name, metric in self.meta.metrics.items() if metric.better or metric.featured
        ]
        return list(filter(self.has_values, dict.fromkeys([self.headline, *names])))

    @cached_property
    def time(self) -> str:
        """What solvers' speeds are compared by. Runs of the first release have only clock time."""
        timed = [
            ~np.isnan(self.data[k].values) for k in ("cpu_seconds", "seconds") if k in self.data
        ]
        scored = True if self.averaged else self.has_status(*SCORED)
        is_whole = len(timed) == 2 and not (scored & timed[1] & ~timed[0]).any()
        return "cpu_seconds" if is_whole else "seconds"

    def is_rate(self, metric: str) -> bool:
        """Whether a metric is a yes or no: declared so, or found so unless a median is asked."""
        if (key := ("rate", metric)) not in self.cache:
            values, info = self.results.data[metric].values, self.metrics[metric]
            found = not info.log and metric not in COSTS and self.meta.statistic != "median"
            self.cache[key] = info.rate or (found and is_binary(values))
        return self.cache[key]

    def statistic(self, metric: str) -> Statistic:
        if self.is_rate(metric):
            return "mean"
        return self.meta.statistic or ("mean" if self.averaged else "median")

    @cached_property
    def samplings(self) -> list[Sampling]:
        """The kinds of replicate that the grid has."""
        if SAMPLING not in self.data:
            return [Sampling.DRAWS]
        return [Sampling(kind) for kind in sorted(set(self.data[SAMPLING].values.flat))]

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

    def distinct_pair(self, first: int, second: int) -> np.ndarray:
        """Over the grid: false where a comparison of two solvers only repeats another."""
        mask = np.zeros([len(axis) for axis in self.grid.values()], bool)
        varies = (self.varies(first, dim) or self.varies(second, dim) for dim in self.grid)
        mask[*(slice(None) if differs else 0 for differs in varies)] = True
        return mask

    def lacks_units(self, metric: str) -> np.ndarray:
        """The cells with only some of the averaged images or datasets that other solvers have."""
        missing = np.isnan(self.data[metric].values)
        return (missing & ~missing.all(0)).any(-1) & ~missing.all(-1)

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
        has_failed = self.sign(metric) * values == np.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.clip(np.log(values) if log else values, -INFINITE, INFINITE)
        if self.averaged or metric == "success":  # These already account for failures.
            return np.where(has_failed, np.inf, self.sign(metric) * values)
        scored = self.has_status(*SCORED, prefix=prefix)
        loss = np.where(scored, self.sign(metric) * values, np.nan)
        if self.metrics[metric].better:
            failed, measured = self.has_status(*FAILED, prefix=prefix), ~np.isnan(loss)
            for runs in (-1, tuple(range(1, loss.ndim))):
                failed &= measured.any(runs, keepdims=True) | ~scored.any(runs, keepdims=True)
            loss[failed] = np.inf
        if prefix:  # A stale run is itself the earlier version.
            loss[self.stale] = np.nan
        return loss

    def sample(self, metric: str, log: bool = False, prefix: str = "") -> Sample:
        """The losses, with what they are evidence of. Times vary from run to run on any data."""
        loss = self.loss(metric, log, prefix)
        rate = self.is_rate(metric) and not self.averaged
        if SAMPLING not in self.data or metric in ("cpu_seconds", "seconds"):
            return Sample.of(loss, rate=rate)
        parts = None
        if (name := prefix + PARTS.format(metric)) in self.data:
            parts = self.sign(metric) * self.data[name].values.astype(float)
            with np.errstate(divide="ignore", invalid="ignore"):
                parts = parts / self.data[prefix + metric].values[..., None] if log else parts
            parts[~(np.abs(loss) < INFINITE)] = np.nan
        kinds = self.data[SAMPLING].values.astype(object)
        return Sample.of(loss, kinds, self.data[TEST_RATIO].values, parts=parts, rate=rate)

    def by_ratio(self, metric: str) -> bool:
        """Whether two values of a metric are better compared by their ratio."""
        return self.metrics[metric].log and not (self.results.data[metric].values < 0).any()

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
    names = list(map(meta.solver_name, keys))
    columns = {"solver": keys} | ({"oracle": oracle} if any(oracle) else {})
    return Axis("solver", "Solver", keys, names, columns)
