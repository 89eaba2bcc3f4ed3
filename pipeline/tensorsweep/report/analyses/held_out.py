"""Each real sample's held-out prediction: as a table, and as ROC, calibration or scatter charts."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from tensorsweep.report.analyses.analysis import Analysis
from tensorsweep.report.analyses.estimates import STEP, Kept
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.tables.table import Column, Table, axis_header, text_column
from tensorsweep.results.axis import Axis, evenly_spaced
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.text import value_text

MAX_POINTS, MAX_MARKS = 12, 300
"""The grid points that a chart holds, and the samples of one solver in a scatter."""
FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
MOST_BINS, SAMPLES_PER_BIN = 10, 15
"""A bin of fewer samples would know its share to no better than a quarter."""
Curve = tuple[np.ndarray, np.ndarray] | None


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if (stored := whole.results.figure_data.get("predictions")) is None:
        return
    names, points = stored.attrs["columns"], stored.attrs["points"]
    rows = pd.DataFrame({name: stored[f"column {k}"].values for k, name in enumerate(names)})
    found.tables.append(_table(whole, rows, points, stored.attrs["complete"]))
    drawn = [whole.solvers.keys.index(key) for key in shown.solvers.keys]
    rows = rows[
        (rows["replicate"] == 0) & (rows["point"] < MAX_POINTS) & rows["solver"].isin(drawn)
    ]
    for key in ["predicted"] if rows["observed"].dtype.kind == "f" else ["roc", "calibration"]:
        found.figures += _chart(whole, rows, points[:MAX_POINTS], key)


def _table(whole: ResultGrid, rows: pd.DataFrame, points: list[list[int]], complete: bool) -> Table:
    data = rows.drop(columns="point").assign(solver=np.array(whole.solvers.keys)[rows["solver"]])
    for k, axis in enumerate(whole.grid.values()):
        places = np.array(points)[rows["point"], k]
        for name, values in axis.columns.items():
            data.insert(0, axis_header(name, data), np.array(list(map(value_text, values)))[places])
    columns = [
        Column(name, name) if data[name].dtype.kind in "if" else text_column(name, name)
        for name in data
    ]
    caption = (
        "From the fit that did not see the sample. A sample without an id has its number, from 1, "
        "among those that were read. Set storage.estimates to all to have every replicate."
    )
    caption += "" if complete else " The later runs are left out, for their size."
    return Table("predictions", "Held-out predictions", caption, data, columns, fold_above=0)


def _classes(rows: pd.DataFrame, kind: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class that has such a column: its values, and which samples are of that class."""
    for name in rows:
        if name.startswith(f"{kind} of ") and rows[name].notna().all():
            yield rows[name].to_numpy(), rows["observed"].to_numpy() == name.partition(" of ")[2]


def roc(rows: pd.DataFrame) -> Curve:
    """The mean over classes, and over folds if each has both kinds of sample, as the AUC is."""
    curves, fold = [], rows["fold"].to_numpy()
    for scores, is_member in _classes(rows, "score"):
        masks = [fold == number for number in np.unique(fold)]
        if not all(0 < is_member[mask].mean() < 1 for mask in masks):
            masks = [np.ones(len(rows), bool)] if 0 < is_member.mean() < 1 else []
        for mask in masks:
            level = np.unique(-scores[mask], return_inverse=True)[1]
            hits, false = (
                np.r_[0, np.bincount(level, side).cumsum() / side.sum()]
                for side in (is_member[mask], ~is_member[mask])
            )
            curves.append(np.interp(FALSE_POSITIVE_RATES, false, hits))
    return (FALSE_POSITIVE_RATES, np.mean(curves, axis=0)) if curves else None


def calibration(rows: pd.DataFrame) -> Curve:
    if not (pairs := list(_classes(rows, "probability"))):
        return None
    stated, happened = map(np.concatenate, zip(*pairs, strict=True))
    count = int(np.clip(len(rows) // SAMPLES_PER_BIN, 2, MOST_BINS))
    # With many classes nearly all probabilities are near zero, so equal counts would show nothing.
    even = np.linspace(0, 1, count + 1)[1:-1]
    edges = np.quantile(stated, even) if len(pairs) == 1 else even
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    return np.bincount(bins, stated) / np.bincount(bins), np.bincount(bins, happened) / np.bincount(
        bins
    )


def scatter(rows: pd.DataFrame) -> Curve:
    rows = rows.sort_values("observed").iloc[evenly_spaced(len(rows), MAX_MARKS)]
    return rows["observed"].to_numpy(), rows["predicted"].to_numpy()


_CHARTS: dict[str, tuple[Callable[[pd.DataFrame], Curve], str, str, str, str]] = {
    "roc": (
        roc,
        "ROC curves",
        "False positive rate",
        "True positive rate",
        "averaged over its folds and classes. The dotted line is chance.",
    ),
    "calibration": (
        calibration,
        "Calibration",
        "Predicted probability",
        "Observed share",
        "in bins. Honest probabilities follow the dotted line.",
    ),
    "predicted": (
        scatter,
        "Predicted against observed",
        "Observed",
        "Predicted",
        f"at most {MAX_MARKS} of them.",
    ),
}


def _chart(whole: ResultGrid, rows: pd.DataFrame, points: list[list[int]], key: str) -> list[Chart]:
    make, title, x, y, remark = _CHARTS[key]
    groups = rows.groupby(["point", "solver"])
    curves = {place: curve for place, part in groups if (curve := make(part))}
    if not curves:
        return []
    kept, solvers = Kept(whole, points), sorted({solver for _, solver in curves})
    steps = max(len(curve[0]) for curve in curves.values())
    values = np.full((2, math.prod(kept.shape), len(solvers), steps), np.nan)
    for (point, solver), curve in curves.items():
        values[:, kept.views[point], solvers.index(solver), : len(curve[0])] = curve
    dims, (xs, ys) = (*kept.axes, "solver", STEP), values.reshape(2, *kept.shape, -1, steps)
    diagonal = {} if key == "predicted" else {"diagonal": (dims, xs)}
    chart = Chart(
        key=key,
        title=title,
        caption=f"The first replicate's held-out samples, {remark}{kept.caption}",
        axes={
            **kept.axes,
            "solver": whole.solvers.take(solvers),
            STEP: Axis(STEP, "", list(range(steps)), [""] * steps, {}),
        },
        start=kept.start,
        held=kept.held,
        columns=xr.Dataset({x.lower(): (dims, xs), y.lower(): (dims, ys), **diagonal}),
        along=STEP,
        kind="curve" if diagonal else "scatter",
        x=x.lower(),
        x_label=x,
        log_x=False,
        y=y.lower(),
        y_label=y,
        baseline=next(iter(diagonal), None),
        baseline_label="Chance" if key == "roc" else "Calibrated",
    )
    return [chart]
