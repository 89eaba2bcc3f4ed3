"""How thresholds grow along the other axes, beside the problem's sample-complexity curves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorsweep.problems.registry import resolve
from tensorsweep.report.axis import Axis
from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.statistics.slopes import fit_constant, log_slope
from tensorsweep.report.tables.table import Column, Table, estimate_column, text_column
from tensorsweep.report.text import in_sentence, listed, literal, number, plain, span
from tensorsweep.report.topics.charts import curve
from tensorsweep.report.topics.thresholds import has_thresholds, other_axes
from tensorsweep.report.topics.topic import Finding, Topic

LEVELS = Axis.of("success rate", ["50%", "90%"])
THEORY = "theory curve"
SAMPLES = "n_samples"
"""Complexity curves count samples, so they apply to thresholds along this axis only."""
MOST_AXES = 4
MOST_POINTS = 2000


def topic(whole: Experiment, shown: Experiment) -> Topic:
    found = Topic()
    if not has_thresholds(whole) or shown.data["threshold_50"].isnull().all():
        return found
    dims = [dim for dim in shown.axes_by_interest if dim in other_axes(shown)]
    thresholds = xr.Dataset(
        {
            f"threshold{end}": xr.concat(
                [shown.data[f"threshold_{n}{end}"] for n in (50, 90)], LEVELS.name
            )
            for end in ("", "_low", "_high")
        }
    )
    theory = _complexity(shown)
    rows = []
    for dim in dims[:MOST_AXES]:
        experiment = _by_size(shown, dim)
        found.figures.append(_chart(experiment, thresholds, theory, dim))
        if (x := experiment.grid[dim].numbers) is not None and x.min() > 0:
            rows += _slopes(experiment, thresholds, theory, dim)
    if not dims:
        found.figures.append(_chart(shown, thresholds, None, None))
    if rows:
        data = pd.DataFrame(rows)
        found.findings += [
            _finding(*group) for group in data[data["level"] == "50%"].groupby("axis", sort=False)
        ]
        found.tables.append(_table(data))
    return found


def _by_size(experiment: Experiment, dim: str) -> Experiment:
    """Measure an axis of lists, such as shapes, by each list's largest entry."""
    axis = experiment.grid[dim]
    for name, values in axis.columns.items() if axis.numbers is None else ():
        if all(
            isinstance(value, list) and value and all(type(n) in (int, float) for n in value)
            for value in values
        ):
            sizes = np.array([max(value) for value in values], float)
            if (np.diff(sizes) > 0).all() or (np.diff(sizes) < 0).all():
                label = f"{experiment.problem.labels.get(name, literal(name))} (largest entry)"
                return replace(
                    experiment,
                    grid=experiment.grid | {dim: replace(axis, numbers=sizes, label=label)},
                )
    return experiment


def _complexity(experiment: Experiment) -> xr.DataArray | None:
    """(curve, *other axes), if the problem has curves for every grid point."""
    success, dims = experiment.meta.success, other_axes(experiment)
    shape = [len(experiment.grid[dim]) for dim in dims]
    if (
        not (success and success.axis == SAMPLES and experiment.problem.complexity)
        or np.prod(shape) > MOST_POINTS
    ):
        return None
    complexity = resolve(experiment.problem.complexity)
    points = (experiment.where(dict(zip(dims, index, strict=True))) for index in np.ndindex(*shape))
    try:
        curves = pd.DataFrame(
            [complexity(experiment.results.parameters(**at)) for at in points], dtype=float
        )
    except KeyError:  # Real data has no true rank.
        return None
    if (curves := curves.loc[:, (curves > 0).all()]).empty:
        return None
    return xr.DataArray(
        curves.to_numpy().T.reshape(-1, *shape), {THEORY: list(curves)}, [THEORY, *dims]
    )


def _chart(
    experiment: Experiment, thresholds: xr.Dataset, theory: xr.DataArray | None, dim: str | None
) -> Chart:
    assert experiment.meta.success
    name = str(experiment.meta.success.axis)
    label = experiment.problem.labels.get(name, literal(name))
    axes = {d: experiment.axes[d] for d in ("solver", *other_axes(experiment))} | {
        LEVELS.name: LEVELS
    }
    caption = "With 95% intervals; one that meets the frame is open. A gap has no threshold."
    for end, beyond in (("threshold_low", -np.inf), ("threshold_high", np.inf)):
        is_open = thresholds[end].isnull() & thresholds["threshold"].notnull()
        thresholds = thresholds.assign({end: thresholds[end].where(~is_open, beyond).variable})
    options: dict[str, Any] = {}
    if dim and theory is not None and (theory.diff(dim) != 0).any():
        constant, misfit = _fit(thresholds, theory, dim)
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
        log_x=bool(dim and axes[dim].places.min() > 0),
        log_y=bool(dim),
        **options,
    )


def _fit(
    thresholds: xr.Dataset, theory: xr.DataArray, dim: str
) -> tuple[xr.DataArray, xr.DataArray]:
    core: dict[str, Any] = {"input_core_dims": [[dim], [dim]], "output_core_dims": [[], []]}
    return xr.apply_ufunc(fit_constant, thresholds["threshold"], theory, **core)


def _slopes(
    experiment: Experiment, thresholds: xr.Dataset, theory: xr.DataArray | None, dim: str
) -> list[dict[str, Any]]:
    axis, rest = experiment.grid[dim], [d for d in other_axes(experiment) if d != dim]
    y, low, high = (
        thresholds[f"threshold{end}"].transpose(LEVELS.name, "solver", *rest, dim).values
        for end in ("", "_low", "_high")
    )
    estimates = log_slope(axis.places, y, low, high)
    curves = (
        {}
        if theory is None
        else {plain(c[THEORY].item()): c.transpose(*rest, dim).values for c in theory}
    )
    rows = []
    for level, solver, *at in np.argwhere(
        ~np.isnan(estimates[0]) & experiment.distinct(rest)
    ).tolist():
        if not experiment.varies(solver, dim):
            continue
        cell = (level, solver, *at)
        place = {
            d: index for d, index in zip(rest, at, strict=True) if experiment.varies(solver, d)
        }
        row = {
            "axis": in_sentence(axis.label),
            "solver": experiment.solvers.names[solver],
            "level": LEVELS.names[level],
            "at": experiment.describe(place),
            **{
                f"slope{end}": e[cell]
                for end, e in zip(("", "_low", "_high"), estimates, strict=True)
            },
            "points": int((~np.isnan(y[cell])).sum()),
        }
        for name, values in curves.items():
            line = np.where(np.isnan(y[cell]), np.nan, values[tuple(at)])
            row[f"slope of {name}"] = float(log_slope(axis.places, line, line, line)[0])
            row[f"constant of {name}"] = float(fit_constant(y[cell], line)[0])
        rows.append(row)
    return rows


def _finding(axis: object, rows: pd.DataFrame) -> Finding:
    parts = []
    for solver, own in rows.groupby("solver", sort=False):
        first = own.iloc[0]
        text = number(first["slope"])
        if len(own) > 1:
            text = f"{span(own['slope'])}, over the other axes,"
        elif not np.isnan(first["slope_low"]):
            text += f" (95% interval {number(first['slope_low'])} to {number(first['slope_high'])})"
        parts.append(f"{text} for {solver}")
    return Finding(
        "result",
        f"How the 50% point scales with {axis}",
        f"The log-log slope is {listed(parts)}.",
        "slopes",
    )


def _table(data: pd.DataFrame) -> Table:
    labels = {"axis": "Along", "solver": "Solver", "level": "Success rate", "at": "At"}
    theory = [str(name) for name in data if str(name).startswith("slope of ")]
    caption = "Least-squares slopes of log threshold on log axis, with 95% intervals."
    if theory:
        caption += " The last columns are the slopes of theory over the same points."
    return Table(
        "slopes",
        "Scaling laws",
        caption,
        data,
        [
            *(
                text_column(header, name)
                for name, header in labels.items()
                if data[name].ne("").any()
            ),
            estimate_column("Slope", "slope"),
            Column("Points", "points"),
            *(Column(name.removeprefix("slope of "), name) for name in theory),
        ],
    )
