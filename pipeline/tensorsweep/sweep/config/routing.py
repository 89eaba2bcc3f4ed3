"""Send each axis of an experiment to the data source or to the solvers that take it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

from tensorsweep.errors import InputError
from tensorsweep.problems.api import Source
from tensorsweep.problems.registry import is_built_in
from tensorsweep.problems.spec import Problem
from tensorsweep.results.store import PERMUTATION
from tensorsweep.sweep.config import schema
from tensorsweep.sweep.config.grid import Axis, Binding, bind, is_tie, name_own_axes, read_axis
from tensorsweep.sweep.config.mistakes import at, unknown
from tensorsweep.sweep.config.plugins import Named, find
from tensorsweep.sweep.config.rivals import Rival, RivalFinder, solver_blocks
from tensorsweep.sweep.config.values import canonical, distinct, expand, labels, text
from tensorsweep.sweep.planning.threshold import LEVELS

MAX_CANDIDATES = 100_000
WIDE_RANGE = 10
RESERVED = (
    "solver",
    "replicate",
    "status",
    "seconds",
    "cpu_seconds",
    "iterations",
    "success",
    "stale",
    "details",
)


@dataclass
class Solver:
    named: Named
    written: dict[str, Any]
    inputs: list[Path]
    bindings: dict[str, Binding] = field(default_factory=dict)
    tune: dict[str, list[Any]] = field(default_factory=dict)


class Routing:
    """An experiment's axes, and the bindings of its data source and of each solver."""

    def __init__(
        self,
        written: schema.Experiment,
        problem: Problem,
        folder: Path,
        options: Collection[str] = (),
    ) -> None:
        self._options = options
        self.axes: dict[str, Axis] = {}
        self.coords: dict[str, tuple[str, list[Any]]] = {}
        self.solvers: dict[str, Solver] = {}
        self.expanded: list[str] = []
        """The axes that follow from the `data` block, such as the images of a folder."""
        self.searched = written.search.axis if written.search else None
        self._reserved = {
            *RESERVED,
            *problem.metrics,
            *(k for k, m in written.metrics.items() if m.use),
        }
        self.is_function = written.problem in (None, "function")
        self.own_axes: set[str] = set()
        """Those from the solvers' own grids."""
        self._data, grid = {} if self.is_function else dict(written.data), dict(written.grid)
        self._grid = grid
        self._find_solvers(written, problem, folder)
        self._find_sources(grid, problem, folder)
        self._add_search(grid, written.search)
        if written.permutations:
            with at("permutations"):
                self._add_permutations(grid, written)

        self._to_data: dict[str, Binding] = {}
        self._to_solvers: dict[str, Binding] = {}
        self.data_defaults: dict[str, Binding] = {}
        self._written_as: dict[str, str] = {}
        self._shared_ties: dict[str, Any] = {}
        self._every_axis: dict[str, Binding] = {}
        self._followed = _leaders([written.data, written.grid, written.solvers])
        for name, values in grid.items():
            with at("search.axis" if name == self.searched else f"grid.{name}"):
                self._route(name, values, grid)
        with at("data"):
            for name in self._data.keys() - self._fields - {"source"}:
                raise unknown("parameter", name, self._fields)
            self.data = bind(self._data, self._to_data, self._every_axis)
        self._bind_solvers()
        if self.searched:
            self.searched = self._dim_name(self.searched, grid)
            self.axes[self.searched] = self.axes.pop(self.searched)

    def _find_solvers(self, written: schema.Experiment, problem: Problem, folder: Path) -> None:
        finder = RivalFinder(written.problem or "function", problem.solvers, folder)
        axes = {str(name).rpartition(".")[2] for name in [*written.grid, self.searched]}
        self._places: dict[str, str] = {}
        for label, place, block in solver_blocks(written, problem):
            self._places[label] = place
            with at(place):
                named = finder.find(block.pop("use", label), block, axes)
                self.solvers[label] = Solver(named, block, _take_inputs(block, named, folder))

    def _find_sources(self, grid: dict[str, Any], problem: Problem, folder: Path) -> None:
        columns = [grid, *(v["zip"] for v in grid.values() if isinstance(v, dict) and "zip" in v)]
        columns = [block for block in columns if isinstance(block, dict)]
        swept = [block["source"] for block in columns if "source" in block and not self.is_function]
        if not swept:
            first = "synthetic" if "synthetic" in problem.sources else next(iter(problem.sources))
            self._data.setdefault("source", first)
        with at("grid.source" if swept else "data.source"):
            names = expand(swept[0]) if swept else [self._data["source"]]
            self.sources = {str(n): find("source", n, problem.sources, folder) for n in names}
            for name, named in self.sources.items():
                if not (isinstance(named.thing, type) and issubclass(named.thing, Source)):
                    raise InputError(f"{name} must subclass tensorsweep.problems.api.Source")
        self._fields = ({"source"} if not self.is_function else set()).union(
            *(named.parameters for named in self.sources.values())
        )
        for named in self.sources.values():
            with at("data"):
                for name, values in named.thing.expand(dict(self._data), folder).items():
                    self._data.pop(name, None)
                    self.expanded.append(name)
                    grid[name] = [str(v) if isinstance(v, Path) else v for v in values]

    def _add_search(self, grid: dict[str, Any], search: schema.Search | None) -> None:
        self.log_search = bool(search and (search.start > 0 if search.log is None else search.log))
        if search:
            if search.axis in grid:
                raise InputError(f"{search.axis} is both searched and in the grid; keep one")
            span = {"from": search.start, "to": search.to, "log": self.log_search}
            grid[search.axis] = span | {"num": LEVELS}

    def _add_permutations(self, grid: dict[str, Any], written: schema.Experiment) -> None:
        if any(PERMUTATION not in named.parameters for named in self.sources.values()):
            raise InputError("only regression and classification on real data can be shuffled")
        if written.search or written.precision or PERMUTATION in grid | self._data:
            raise InputError("this cannot go with `search`, `precision` or a `permutation` axis")
        grid[PERMUTATION] = {"from": 0, "to": written.permutations, "step": 1}

    def _is_whole(self, name: str) -> bool:
        takers = [*self.sources.values(), *(solver.named for solver in self.solvers.values())]
        parameter, span = name.rpartition(".")[2], self._grid.get(name)
        if self.is_function and not any(named.is_typed(parameter) for named in takers):
            # A wide range of positive numbers loses nothing by being whole, and a size must be.
            ends = [span.get(k) for k in ("from", "to")] if isinstance(span, dict) else [None]
            is_range = all(isinstance(end, int | float) for end in ends)
            return is_range and ends[0] >= 1 and ends[1] - ends[0] >= WIDE_RANGE  # type: ignore[operator]
        return any(named.is_whole(parameter) for named in takers)

    def _dim_name(self, name: str, siblings: Collection[str]) -> str:
        """`data.noise` shows as `noise`, or as `data_noise` if the short name is in use."""
        short = name.rpartition(".")[2]
        rivals = [other for other in siblings if other.rpartition(".")[2] == short]
        if short == name and name in self._reserved:
            raise InputError(
                f"the dataset has a {name} already; write solver.{name} or data.{name}"
            )
        return short if len(rivals) < 2 and short not in self._reserved else name.replace(".", "_")

    def _route(self, name: str, written: Any, grid: Mapping[str, Any]) -> None:
        if is_tie(written):
            parameter, side = self._side(name)
            (self._data if side == "data" else self._shared_ties)[parameter] = written
            return
        dim, axis = self._dim_name(name, grid), read_axis(name, written, self._is_whole)
        self._add_axis(dim, name, axis)
        for column, values in axis.columns.items():
            if column in self._every_axis:
                raise InputError(f"{column} is on two axes; keep one")
            self._every_axis[column] = Binding(values, dim)
            parameter, side = self._side(column)
            self._written_as[parameter] = column
            (self._to_data if side == "data" else self._to_solvers)[parameter] = Binding(
                values, dim
            )

    def _add_axis(self, dim: str, name: str, axis: Axis, prefix: str = "") -> None:
        if dim in self.coords or "/" in dim:
            raise InputError(f"{dim} cannot name an axis here; rename it")
        self.axes[dim] = axis
        for column in [column for column in axis.columns if column != name]:
            coord = self._dim_name(column, axis.columns)
            coord = prefix + coord if coord in self.axes or coord in self.coords else coord
            self.coords[coord] = (dim, labels(axis.columns[column]))

    def _side(self, name: str) -> tuple[str, str]:
        """The parameter that an axis sets, and whether that is the `data`'s or a `solver`'s."""
        side, _, parameter = name.rpartition(".")
        takers = [k for k, solver in self.solvers.items() if self._takes(solver, name)]
        free = [label for label in takers if parameter not in self.solvers[label].written]
        if parameter in self._fields and side in ("", "data"):
            if free and not side:
                raise InputError(
                    f"both the data source and the solver {free[0]} take {name}; "
                    f"write data.{name} or solver.{name}"
                )
            if parameter in self._data:
                raise InputError(f"{parameter} is also set under data; keep one of the two")
            return parameter, "data"
        if (takers and side in ("", "solver")) or name in self._followed:
            return parameter, "solver"
        known = self._fields.union(*(solver.named.parameters for solver in self.solvers.values()))
        who = "the function does not take" if self.is_function else "no source or solver here takes"
        raise InputError(f"{who} it: {unknown('axis', name, known)}")

    def _takes(self, solver: Solver, axis: str) -> bool:
        """What takes any parameter gets a function's whole grid, or else `solver.NAME` alone."""
        side, _, parameter = axis.rpartition(".")
        named = solver.named
        return parameter in named.parameters or (
            named.is_open and (self.is_function or (side == "solver" and isinstance(named, Rival)))
        )

    def _bind_solvers(self) -> None:
        own: dict[str, dict[str, Axis]] = {label: {} for label in self.solvers}
        for label, solver in self.solvers.items():
            block = solver.written.get("grid", {})
            with at(f"solvers.{label}.grid"):
                if not isinstance(block, dict):
                    raise InputError("should be a mapping from parameters to their values")
                for name, values in block.items():
                    with at(name):
                        own[label][name] = read_axis(name, values, solver.named.is_whole)
        dims = name_own_axes(own, {*self.axes, *self.coords, *self._reserved})
        defaults = self.data_defaults
        for name in self._fields:
            known_to = [s.parameters[name] for s in self.sources.values() if name in s.parameters]
            values = distinct([parameter.default for parameter in known_to])
            if len(values) == 1 and isinstance(values[0], int | float | str | tuple):
                defaults[name] = Binding(canonical(values))
        outer = defaults | self._every_axis | self.data
        for label, solver in self.solvers.items():
            with at(self._places[label]):
                sent = self._to_solvers.items()
                known = {k: v for k, v in sent if self._takes(solver, self._written_as[k])}
                mine: dict[str, Binding] = {}
                for name, axis in own[label].items():
                    if (dim := dims[label, name]) not in self.axes:
                        self._add_axis(dim, name, axis, prefix=f"{label}_")
                        self.own_axes.add(dim)
                    mine |= {column: Binding(v, dim) for column, v in axis.columns.items()}
                self._bind_solver(solver, known, mine, outer)

    def _bind_solver(
        self,
        solver: Solver,
        shared: dict[str, Binding],
        own: dict[str, Binding],
        outer: Mapping[str, Binding],
    ) -> None:
        ties = self._shared_ties.items()
        written = {k: tie for k, tie in ties if self._takes(solver, k) and k not in own}
        written |= {name: value for name, value in solver.written.items() if name != "grid"}
        for name in written.keys() & own.keys():
            raise InputError(f"{name} is set both here and under its grid; keep one")
        for name, value in sorted(written.items()):
            if isinstance(value, dict) and "tune" in value:
                with at(f"{name}.tune"):
                    if self.is_function:
                        raise InputError("a function has no validation data; use a grid instead")
                    if len(value) > 1:
                        raise InputError("takes only values; the experiment sets validation_folds")
                    if name in _leaders(written):
                        raise InputError("another parameter cannot follow one that is tuned")
                    values = distinct(
                        expand(written.pop(name)["tune"], solver.named.is_whole(name))
                    )
                    numeric = all(isinstance(entry, int | float) for entry in values)
                    solver.tune[name] = sorted(values, key=float if numeric else text)
                shared.pop(name, None)
            elif isinstance(value, dict) and value.keys() & {"from", "zip"}:
                raise InputError(f"to sweep {name}, put it under grid; to choose it, under tune")
        if (count := prod(map(len, solver.tune.values()))) > MAX_CANDIDATES:
            raise InputError(
                f"tune has {count:,} candidates, each fitted on every fold of every run, and the "
                f"limit is {MAX_CANDIDATES:,}; give fewer values"
            )
        solver.bindings = bind(written, shared | own, outer)
        given, named = solver.bindings | solver.tune, solver.named
        # The protocol's options are for the solvers that it fits itself.
        if named.adapter is None and named.has("fit"):
            given = {
                k: v for k, v in given.items() if k in named.parameters or k not in self._options
            }
        named.check_names(given)


def _take_inputs(block: dict[str, Any], named: Named, folder: Path) -> list[Path]:
    """Remove `inputs` from a solver's block, unless that is one of its parameters."""
    if "inputs" in named.parameters or "inputs" not in block:
        return []
    names = block.pop("inputs") or []
    paths = [
        folder / Path(str(k)).expanduser() for k in (names if type(names) is list else [names])
    ]
    for path in paths:
        if is_built_in(named.reference):
            raise InputError("inputs are for your own solvers; a built-in reads no files")
        if not path.exists():
            raise InputError(
                f"inputs: {path} does not exist; paths are relative to the config file"
            )
    return paths


def _leaders(written: Any) -> set[str]:
    """Every name that some tie follows."""
    if is_tie(written):
        return {str(written["same_as"])}
    nested = written.values() if isinstance(written, dict) else written
    return set().union(*map(_leaders, nested)) if isinstance(written, dict | list) else set()
