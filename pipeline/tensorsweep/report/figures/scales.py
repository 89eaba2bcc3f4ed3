"""Axis limits and ticks."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from tensorsweep.report.figures.chart import Chart

LARGEST = 1e30
"""Larger values are drawn as off the scale."""
REMOTE_BASELINE = 30
"""A baseline this many times below all the data, as at rounding error, does not set the limits."""
MIN_FILL, MIN_FILL_PAIRED = 0.4, 0.65
"""A view that spans less of the shared y range gets tighter limits. Paired effects are small."""


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool = False

    @classmethod
    def around(cls, low: float, high: float, log: bool, padding: float = 0.05) -> "Scale":
        """A scale that holds a range, given in decades if `log`. NaN is an empty range."""
        if np.isnan(low):
            low, high = 0.0, 1.0
        pad = padding * (high - low)
        if high - low <= 1e-5 * max(abs(low), abs(high), log):
            pad = 0.2 if log else 0.1 * abs(low) or 1.0
        low, high = float(low - pad), float(high + pad)
        return cls(10**low, 10**high, log) if log else cls(low, high)

    def fraction(self, values: np.ndarray) -> np.ndarray:
        """0 at `low` and 1 at `high`."""
        low, high = _stretch(np.array([self.low, self.high]), self.log)
        with np.errstate(over="ignore"):
            return (_stretch(values, self.log) - low) / (high - low)

    def ticks(self, most: int = 6) -> tuple[np.ndarray, list[str]]:
        """Round values, and their labels in mathtext."""
        decades = np.log10(self.high / self.low) if self.log else 0
        if decades > 2.5:
            powers = np.arange(np.ceil(np.log10(self.low)), np.log10(self.high) + 1e-9)
            powers = powers[powers % np.ceil(len(powers) / (most + 1)) == 0]
            return 10**powers, [f"$10^{{{power:.0f}}}$" for power in powers + 0.0]
        steps = [1, 2, 3, 5] if decades < 1.2 else [1, 2, 5] if decades < 2 else [1, 3]
        locator = (
            LogLocator(subs=steps, numticks=20)
            if decades > 0.9
            else MaxNLocator(most, steps=[1, 2, 5, 10])
        )
        values = np.asarray(locator.tick_values(self.low, self.high))
        values = values[(values >= self.low) & (values <= self.high)]
        values[np.abs(values) < 1e-9 * (self.high - self.low)] = 0
        return values, [tick_label(value) for value in values]


Limits = tuple[Scale, Scale]
"""For x and y."""


def tick_label(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{value:.7g}".replace("-", "−")
    mantissa, power = f"{value:.6e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):.7g}{{\times}}"
    return f"${factor}10^{{{int(power)}}}$"


def choose_limits(
    chart: Chart, arrays: dict[str, np.ndarray], spare: int
) -> tuple[list[Limits], np.ndarray]:
    """A few sets of limits, and which of them each view uses.

    Views share their limits, so that moving a selector moves only the data. Those that would
    fill little of them are grouped into at most `spare` tighter sets.
    """
    log_x = chart.axes[chart.along].log if chart.log_x is None else chart.log_x
    logs = (log_x and _mostly_positive(arrays["x"]), chart.log_y and _mostly_positive(arrays["y"]))
    ys = [arrays[role] for role in ("y", "low", "high") if role in arrays]
    if "baseline" in arrays:
        remote = arrays["baseline"] < np.fmin.reduce(arrays["y"], axis=None) / REMOTE_BASELINE
        ys.append(np.where(remote & logs[1], np.nan, arrays["baseline"]))
    if chart.level is not None:
        ys.append(np.full_like(ys[0], chart.level))
    x_range, y_range = _ranges([arrays["x"]], logs[0]), _ranges(ys, logs[1])
    if not logs[1] and chart.level is None and (top := np.fmax.reduce(y_range[1])) > 0:
        # A score such as R² has no floor, and one very low value would flatten all the other lines.
        y_range = np.maximum(y_range, -top)

    def around(views: np.ndarray) -> Limits:
        x, y = (_union(ranges[:, views]) for ranges in (x_range, y_range))
        padding = 0 if chart.kind == "heatmap" else 0.05
        return (
            Scale(-0.5, len(chart.axes[chart.along]) - 0.5)
            if chart.categorical
            else Scale.around(*x, logs[0]),
            Scale.around(*(chart.limits or y), logs[1], padding),
        )

    every, used = np.arange(chart.views), np.zeros(chart.views, int)
    if chart.kind != "heatmap" and not chart.limits:
        room = (MIN_FILL if chart.level is None else MIN_FILL_PAIRED) * np.ptp(_union(y_range))
        small = every[y_range[1] - y_range[0] < room]
        small = small[np.argsort(y_range[:, small].sum(0))]
        for index, group in enumerate(np.array_split(small, max(spare, 1)) if spare else [], 1):
            if len(group) and np.ptp(_union(y_range[:, group])) < room:
                used[group] = index
    groups, used = np.unique(used, return_inverse=True)
    return [around(every[used == index]) for index in range(len(groups))], used


def _mostly_positive(values: np.ndarray) -> bool:
    """Whether a logarithmic scale will do. An exact zero is off it, so there must be few."""
    finite = values[np.abs(values) < LARGEST]
    return bool((finite >= 0).all() and 2 * (finite > 0).sum() > finite.size)


def _stretch(values: np.ndarray, log: bool) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(values, 0)) if log else values


def _ranges(arrays: list[np.ndarray], log: bool) -> np.ndarray:
    """(2, views): the least and greatest value that can be drawn."""
    values = np.concatenate(arrays, axis=1).reshape(len(arrays[0]), -1)
    drawn = (np.abs(values) < LARGEST) & (values > (1 / LARGEST if log else -np.inf))
    values = _stretch(np.where(drawn, values, np.nan), log)
    return np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])


def _union(ranges: np.ndarray) -> tuple[float, float]:
    return np.fmin.reduce(ranges[0]), np.fmax.reduce(ranges[1])
