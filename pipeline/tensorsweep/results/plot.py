"""`Results.plot`: plain matplotlib calls, so that the figure can be restyled like any other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tensorsweep.errors import InputError
from tensorsweep.results.frames import check_known, chosen_metric
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.summary import summarise
from tensorsweep.results.styles import BAND_OPACITY, styles
from tensorsweep.results.text import is_infinite, literal


def plot(
    experiment: ResultGrid,
    x: str | None,
    y: str | None,
    ax: Axes | None,
    at: Mapping[str, Any],
    solvers: Sequence[str] | None,
) -> Axes:
    """A line for each solver, and for each point of any other axis that `at` leaves open."""
    metric, keys = chosen_metric(experiment, y), experiment.solvers.keys
    shown = [keys.index(check_known("solver", name, keys)) for name in solvers or keys]
    experiment = experiment.select(experiment.locate(at))
    if not experiment.grid:
        raise InputError("there is no axis with several values to plot against; use table()")
    experiment, along = experiment.along(x or experiment.axes_by_interest[0])
    axis, info = experiment.grid[along], experiment.metrics[metric]
    rest = [dim for dim in experiment.grid if dim != along]
    summary = summarise(experiment, metric).transpose("solver", *rest, along)
    band = ("q25", "q75") if "q25" in summary else ("low", "high")
    centre, low, high = (
        summary[part].where(~is_infinite(summary[part])).values for part in ("centre", *band)
    )
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    looks = styles(keys, experiment.meta.style_slots)
    cells = np.argwhere(experiment.distinct(rest) & ~np.isnan(centre).all(-1)).tolist()
    for solver in shown:
        style = looks[keys[solver]]
        for number, (_, *point) in enumerate(cell for cell in cells if cell[0] == solver):
            held = [
                (d, i) for d, i in zip(rest, point, strict=True) if experiment.varies(solver, d)
            ]
            words = [experiment.grid[dim].describe([i]) for dim, i in held]
            dash = (4.0, 1.5, *(1.0, 1.5) * (number - 1)) if number else style.dash
            line = centre[solver, *point]
            ax.plot(
                axis.places,
                line,
                label=literal(", ".join([experiment.solvers.names[solver], *words]), 200),
                color=style.color,
                marker=style.marker,
                markerfacecolor="white" if style.hollow else style.color,
                linestyle="" if axis.numbers is None else (0, dash) if dash else "-",
            )
            ends = (axis.places, low[solver, *point], high[solver, *point])
            if axis.numbers is None:
                ax.vlines(*ends, color=style.color)
            else:
                ax.fill_between(*ends, color=style.color, alpha=BAND_OPACITY, linewidth=0)
    if axis.numbers is None:
        ax.set_xticks(axis.places, [literal(name) for name in axis.names])
    ax.set(xlabel=axis.label, ylabel=info.label)
    if axis.log:
        ax.set_xscale("log")
    if info.log and (centre > 0).any() and not (centre <= 0).any():
        ax.set_yscale("log")
    if cells:
        ax.legend(frameon=False)
    return ax
