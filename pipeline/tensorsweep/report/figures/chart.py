"""What a figure shows, at every position of its selectors."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import xarray as xr

from tensorsweep.results.axis import Axis
from tensorsweep.results.pictures import Panels

NO_AXIS = Axis("_none", "", [0], [""], {})
"""The x axis of an experiment that has none: the solvers stand side by side."""
FRAME = "picture frame"
"""With a space, so that no parameter can have this name."""
INTERVAL = "95% interval"


@dataclass(frozen=True, kw_only=True)
class Selectable:
    """A figure with one view for each combination of its selectors, numbered in C order."""

    key: str
    title: str
    caption: str
    axes: dict[str, Axis]
    start: dict[str, int] = field(default_factory=dict)
    """The selectors' positions when the page opens; by default their middles."""
    held: str = ""
    """The values that it holds fixed. They are drawn above it, with the selectors' positions."""
    warning: str = ""
    """Drawn above the figure, and written into its CSV."""

    @property
    def selectors(self) -> dict[str, Axis]:
        return self.axes

    @property
    def views(self) -> int:
        return math.prod(map(len, self.selectors.values()))

    @property
    def first_view(self) -> int:
        view = 0
        for dim, axis in self.selectors.items():
            view = view * len(axis) + self.start.get(dim, axis.middle)
        return view

    def position(self, view: int) -> dict[str, int]:
        indices = np.unravel_index(view, [len(axis) for axis in self.selectors.values()] or [1])
        return dict(zip(self.selectors, map(int, indices), strict=False))


@dataclass(frozen=True, kw_only=True)
class Gallery(Selectable):
    panels: list[Panels | None]
    """For each view; None where none was kept."""


@dataclass(frozen=True, kw_only=True)
class Chart(Selectable):
    """A line, or a heat map's row, for each position `across`, with a point for each `along`."""

    columns: xr.Dataset
    """All that the CSV holds and the pointer shows. `x`, `y` and the like name its variables."""
    along: str
    across: str = "solver"
    kind: Literal["curve", "scatter", "heatmap"] = "curve"
    y: str
    """For a heat map, the colour."""
    y_label: str
    log_y: bool = False
    x: str | None = None
    """By default the axis `along`."""
    x_label: str | None = None
    log_x: bool | None = None
    band: tuple[str, str] | None = None
    band_label: str = INTERVAL
    baseline: str | None = None
    baseline_label: str = ""
    contour: str | None = None
    """For a heat map: a value of the axis `along` in each row."""
    level: float | None = None
    """Where to rule a line of no difference."""
    limits: tuple[float, float] | None = None
    """Of `y`; by default they follow the data."""

    @property
    def selectors(self) -> dict[str, Axis]:
        return {dim: a for dim, a in self.axes.items() if dim not in (self.along, self.across)}

    @property
    def categorical(self) -> bool:
        return self.kind == "heatmap" or (not self.x and self.axes[self.along].numbers is None)

    @property
    def joined(self) -> bool:
        return self.kind == "curve" and not self.categorical

    def roles(self) -> dict[str, xr.Variable]:
        """The arrays that are drawn: x and y, and any of low, high, baseline and contour."""
        low, high = self.band or (None, None)
        names = {"x": self.x, "y": self.y, "low": low, "high": high, "baseline": self.baseline}
        roles = {role: self.columns[name].variable for role, name in names.items() if name}
        along, lines = self.axes[self.along], len(self.axes[self.across])
        roles.setdefault("x", xr.Variable(self.along, along.places))
        if self.categorical:
            dodge = (np.arange(lines) - (lines - 1) / 2) * 0.75 / lines
            roles["x"] = roles["x"] + xr.Variable(self.across, dodge)
        if self.contour:
            values, stretch = self.columns[self.contour].variable, np.log if along.log else np.array
            cells = np.interp(stretch(values.values), stretch(along.places), range(len(along)))
            roles["contour"] = values.copy(data=cells)
        return roles

    def by_view(self, variable: xr.Variable) -> np.ndarray:
        """As (view, across, along)."""
        sizes = {dim: len(self.axes[dim]) for dim in (*self.selectors, self.across, self.along)}
        values = variable.set_dims(sizes).values
        return values.reshape(self.views, sizes[self.across], sizes[self.along])
