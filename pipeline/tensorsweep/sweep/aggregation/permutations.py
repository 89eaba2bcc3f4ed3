"""Turn the runs on shuffled responses into p-values, and leave the grid as the config wrote it."""

from dataclasses import replace

import xarray as xr

from tensorsweep.results.status import Status
from tensorsweep.results.store import P_VALUE, PERMUTATION, SHUFFLED, Results

TIE = 1e-9
"""Scores within this share of each other are equal but for the order of a sum."""


def with_p_values(results: Results) -> Results:
    """p = (1 + the shuffles that score as well) / (1 + the shuffles), of the replicates' mean.

    A shuffle without a score counts as one that scores as well, so failures can only raise p.
    While any run is pending or stale there is no p.
    """
    meta, data = results.meta, results.data
    if not meta.config.get("permutations") or PERMUTATION not in data.dims:
        return results
    unfinished = ((data["status"] == Status.PENDING.value) | data["stale"]).any(
        [PERMUTATION, "replicate"]
    )
    p_values, nulls = {}, {}
    for name, metric in meta.metrics.items():
        if metric.better is None:
            continue
        means = data[name].mean("replicate", skipna=False)
        observed = means.isel({PERMUTATION: 0}, drop=True)
        null = means.isel({PERMUTATION: slice(1, None)})
        lead = (observed - null) * (1 if metric.better == "higher" else -1)
        rivals = (~(lead > TIE * abs(observed))).sum(PERMUTATION)
        p = (1 + rivals) / (1 + null.sizes[PERMUTATION])
        p_values[P_VALUE.format(name)] = p.where(observed.notnull() & ~unfinished)
        nulls[SHUFFLED.format(name)] = null.drop_vars(PERMUTATION).rename({PERMUTATION: "shuffle"})

    def unshuffled(dataset: xr.Dataset) -> xr.Dataset:
        return dataset.isel({PERMUTATION: 0}, drop=True)

    solvers = {
        label: info.model_copy(update={"axes": [dim for dim in info.axes if dim != PERMUTATION]})
        for label, info in meta.solvers.items()
    }
    axes = {dim: axis for dim, axis in meta.axes.items() if dim != PERMUTATION}
    return replace(
        results,
        meta=meta.model_copy(update={"solvers": solvers, "axes": axes}),
        data=unshuffled(data).assign(p_values),
        details=unshuffled(results.details).assign(nulls),
    )
