"""Gather the held-out predictions of the runs whose estimates were kept."""

import numpy as np
import pandas as pd
import xarray as xr

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.predictions import ROW, columns
from tensorsweep.results.store import SAMPLING

MAX_ROWS, MAX_BYTES_READ = 100_000, 1e9
"""No further run is read beyond either. The first replicate of every solver comes first."""


def predictions(whole: ResultGrid) -> xr.Dataset | None:
    if SAMPLING not in whole.results.details:
        return None
    cells = np.argwhere(whole.distinct())
    kept = (
        (whole.results.details["estimate"] != "").values.reshape(-1, whole.replicates).any(axis=0)
    )
    runs = (
        (replicate, *cell) for replicate in np.flatnonzero(kept).tolist() for cell in cells.tolist()
    )
    parts: list[pd.DataFrame] = []
    points, rows, size, complete = dict[tuple[int, ...], int](), 0, 0, True
    for replicate, solver, *point in runs:
        labels = whole.labels_at((solver, *point))
        estimate = whole.results.estimate(**labels, replicate=replicate) or {}
        size += sum(array.nbytes for array in estimate.values())
        found = columns(estimate)
        rows += len(found.get("sample", ()))
        if parts and (rows > MAX_ROWS or size > MAX_BYTES_READ):
            complete = False
            break
        if found:
            place = points.setdefault(tuple(point), len(points))
            parts.append(
                pd.DataFrame({"point": place, "solver": solver, "replicate": replicate, **found})
            )
    if not parts:
        return None
    table = pd.concat(parts)
    # A class's name may hold any character, so it cannot name an array.
    arrays = {f"column {k}": (ROW, _plain(table[name])) for k, name in enumerate(table)}
    attrs = {"columns": list(table), "points": list(map(list, points)), "complete": complete}
    return xr.Dataset(arrays, attrs=attrs)


def _plain(column: pd.Series) -> np.ndarray:
    return column.to_numpy() if column.dtype.kind in "iuf" else column.to_numpy(object)
