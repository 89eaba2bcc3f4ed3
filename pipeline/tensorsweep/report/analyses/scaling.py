"""How thresholds grow along the other axes, beside the problem's sample-complexity curves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorsweep.report.analyses.analysis import Analysis
from tensorsweep.report.analyses.charts import curve
from tensorsweep.report.analyses.thresholds import interval_words, other_axes
from tensorsweep.report.figures.chart import INTERVAL, Chart
from tensorsweep.report.tables.table import Column, Table, estimate_column, text_column
from tensorsweep.results.axis import Axis
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.evidence import Sampling
from tensorsweep.results.statistics.slopes import fit_constant, log_slope
from tensorsweep.results.store import COMPLEXITY, THEORY
from tensorsweep.results.text import in_sentence, literal, number, plain, span
from tensorsweep.wording import listed

LEVELS = Axis.of("success rate", ["50%", "90%"])
MAX_AXES = 4
"""Each gets a figure."""


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if "threshold_50" not in whole.data or shown.data["threshold_50"].isnull().all():
        return
    dims = [dim for dim in shown.axes_by_interest if dim in other_axes(shown)]
    thresholds = xr.Dataset()
    for end in ("", "_low", "_high"):
        levels = [shown.data[f"threshold_{rate}{end}"] for rate in (50, 90)]
        thresholds[f"threshold{end}"] = xr.concat(levels, LEVELS.name)
    if (theory := shown.data.get(COMPLEXITY)) is not None:
        theory = theory.assign_coords({THEORY: theory.attrs["names"]}).transpose(THEORY, ...)
    rows = []
    for dim in dims[:MAX_AXES]:
        experiment = _by_size(shown, dim)
        found.figures.append(_chart(experiment, thresholds, theory, dim))
        if (x := experiment.grid[dim].numbers) is not None and x.min() > 0:
            rows += _slopes(experiment, thresholds, theory, dim)
    if not dims:
        found.figures.append(_chart(shown, thresholds, None, None))
    if rows:
        data = pd.DataFrame(rows)
        for axis, halves in data[data["level"] == "50%"].groupby("axis", sort=False):
            _add_finding(found, axis, halves)
        found.tables.append(_table(data))


def _by_size(experiment: ResultGrid, dim: str) -> ResultGrid:
    """Measure an axis of lists, such as shapes, by each list's largest entry."""
    axis = experiment.grid[dim]
    for name, values in axis.columns.items() if axis.numbers is None else ():
        if all(
            isinstance(value, list) and value and all(type(n) in (int, float) for n in value)
            for value in values
        ):
            sizes = np.array([max(value) for value in values], float)
            if (np.diff(sizes) > 0).all() or (np.diff(sizes) < 0).all():
                label = f"{experiment.meta.labels.get(name, literal(name))} (largest entry)"
                sized = replace(axis, numbers=sizes, label=label)
                return replace(experiment, grid=experiment.grid | {dim: sized})
    return experiment


def _chart(
    experiment: ResultGrid, thresholds: xr.Dataset, theory: xr.DataArray | None, dim: str | None
) -> Chart:
    assert experiment.meta.success
    name = str(experiment.meta.success.axis)
    label = experiment.meta.labels.get(name, literal(name))
    axes = {d: experiment.axes[d] for d in ("solver", *other_axes(experiment))}
    axes[LEVELS.name] = LEVELS
    caption = f"With {interval_words(experiment)}. One that meets the frame is open, and a gap "
    caption += "has no threshold."
    for end, beyond in (("threshold_low", -np.inf), ("threshold_high", np.inf)):
        is_open = thresholds[end].isnull() & thresholds["threshold"].notnull()
        thresholds = thresholds.assign({end: thresholds[end].where(~is_open, beyond).variable})
    options: dict[str, Any] = {}
    if dim and theory is not None and (theory.diff(dim) != 0).any():
        core: dict[str, Any] = {"input_core_dims": [[dim], [dim]], "output_core_dims": [[], []]}
        constant, misfit = xr.apply_ufunc(fit_constant, thresholds["threshold"], theory, **core)
        fitted = {"constant": constant, "fitted_curve": constant * theory}
        thresholds = thresholds.assign({key: array.variable for key, array in fitted.items()})
        axes[THEORY] = Axis.of(THEORY, [plain(curve) for curve in theory[THEORY].values])
        closest = misfit.fillna(1).reduce(np.mean, [d for d in misfit.dims if d != THEORY])
        options = {"baseline": "fitted_curve", "baseline_label": "theory, scaled"}
        options["start"] = {THEORY: int(np.argmin(closest.values))}
        caption += (
            " Dotted: the selected sample-complexity curve, times a constant fitted to each line."
        )
    return curve(
        "threshold",
        "Threshold",
        axes,
        dim,
        caption=caption,
        columns=thresholds,
        y="threshold",
        y_label=f"{label} at the threshold",
        band=("threshold_low", "threshold_high"),
        band_label=INTERVAL
        if experiment.samplings == [Sampling.DRAWS]
        else "range for this dataset",
        log_x=bool(dim and axes[dim].places.min() > 0),
        log_y=bool(dim),
        **options,
    )


def _slopes(
    experiment: ResultGrid, thresholds: xr.Dataset, theory: xr.DataArray | None, dim: str
) -> list[dict[str, Any]]:
    axis, rest = experiment.grid[dim], [d for d in other_axes(experiment) if d != dim]
    y, low, high = (
        thresholds[f"threshold{end}"].transpose(LEVELS.name, "solver", *rest, dim).values
        for end in ("", "_low", "_high")
    )
    slope, slope_low, slope_high = log_slope(axis.places, y, low, high)
    if experiment.samplings != [Sampling.DRAWS]:
        slope_low = slope_high = np.full_like(slope, np.nan)
    curves = {}
    if theory is not None:
        curves = {plain(c[THEORY].item()): c.transpose(*rest, dim).values for c in theory}
    rows = []
    for level, solver, *at in np.argwhere(~np.isnan(slope) & experiment.distinct(rest)).tolist():
        if not experiment.varies(solver, dim):
            continue
        cell = (level, solver, *at)
        place = [(d, i) for d, i in zip(rest, at, strict=True) if experiment.varies(solver, d)]
        row = {
            "axis": in_sentence(axis.label),
            "solver": experiment.solvers.names[solver],
            "level": LEVELS.names[level],
            "at": ", ".join(experiment.grid[d].describe([i]) for d, i in place),
            "slope": slope[cell],
            "slope_low": slope_low[cell],
            "slope_high": slope_high[cell],
            "points": int((~np.isnan(y[cell])).sum()),
        }
        for name, values in curves.items():
            line = np.where(np.isnan(y[cell]), np.nan, values[tuple(at)])
            row[f"slope of {name}"] = float(log_slope(axis.places, line, line, line)[0])
            row[f"constant of {name}"] = float(fit_constant(y[cell], line)[0])
        rows.append(row)
    return rows


def _add_finding(found: Analysis, axis: object, rows: pd.DataFrame) -> None:
    parts = []
    for solver, own in rows.groupby("solver", sort=False):
        first = own.iloc[0]
        text = number(first["slope"])
        if len(own) > 1:
            text = f"{span(own['slope'])}, over the other axes,"
        elif not np.isnan(first["slope_low"]):
            text += f" (95% interval {number(first['slope_low'])} to {number(first['slope_high'])})"
        parts.append(f"{text} for {solver}")
    heading = f"How the 50% point scales with {axis}"
    found.add_finding("result", heading, f"The log-log slope is {listed(parts)}.", "slopes")


def _table(data: pd.DataFrame) -> Table:
    labels = {"axis": "Along", "solver": "Solver", "level": "Success rate", "at": "At"}
    theory = [str(name) for name in data if str(name).startswith("slope of ")]
    caption = "Least-squares slopes of log threshold on log axis, with 95% intervals."
    if theory:
        caption += " The last columns are the slopes of theory over the same points."
    columns = [text_column(header, k) for k, header in labels.items() if data[k].ne("").any()]
    keys = len(columns)
    columns += [estimate_column("Slope", "slope"), Column("Points", "points")]
    columns += [Column(name.removeprefix("slope of "), name) for name in theory]
    return Table("slopes", "Scaling laws", caption, data, columns, keys=keys)
