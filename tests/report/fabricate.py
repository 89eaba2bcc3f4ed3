"""Results made up for the report's tests and benchmark, with no sweep."""

from pathlib import Path

import numpy as np
import xarray as xr

from tensorsweep.problems.spec import Picture, Problem
from tensorsweep.results.meta import Meta, Metric, SolverInfo
from tensorsweep.results.packs import pack
from tensorsweep.results.status import SCORED
from tensorsweep.results.store import Results
from tensorsweep.sweep.aggregation.figure_data import with_figure_data


def _pictures(estimates):
    panels = [(label, estimate["movie"]) for label, estimate in estimates.items()]
    return [Picture("Movie", panels, "signed", frames=["dawn", "noon", "dusk"])]


PROBLEM = Problem(
    protocol=None,
    sources={},
    solvers={},
    metrics={"error": Metric(label=r"Error $\varepsilon$", log=True)},
    labels={"n_samples": "Samples $n$"},
    pictures=_pictures,
    complexity=lambda at: {"linear": at["size"], "square": at["size"] ** 2},
)


def fabricate(values, solvers=("a", "b"), grid=None, *, status="ok", variables=None, **meta):
    """Results with `error` = values, of shape (solver, *grid, replicate).

    `solvers` may map each label to the fields of its SolverInfo. `variables` are further arrays,
    or (dims, array) pairs.
    """
    grid, values = grid or {}, np.asarray(values, float)
    dims = ("solver", *grid, "replicate")
    coords = {
        "solver": np.array(list(solvers), object),
        **grid,
        "replicate": range(values.shape[-1]),
    }
    status = np.broadcast_to(np.asarray(status, object), values.shape)
    arrays = {
        "error": np.where(np.isin(status, [s.value for s in SCORED]), values, np.nan),
        "status": status,
        "seconds": 0.1 + np.arange(values.size).reshape(values.shape) / values.size,
        "message": "",
        "estimate": "",
    } | (variables or {})
    both = xr.Dataset(
        {
            name: array
            if isinstance(array, tuple)
            else (dims, np.broadcast_to(array, values.shape))
            for name, array in arrays.items()
        },
        coords,
    )
    # Text comes back from a store as numpy's variable-length strings.
    both = both.map(lambda array: array.astype("T") if array.dtype.kind in "OU" else array)
    details = [name for name in both if name.startswith(("message", "estimate", "previous_"))]
    fields = solvers if isinstance(solvers, dict) else {label: {} for label in solvers}
    defaults = {
        "name": "study",
        "problem": f"{__name__}:PROBLEM",
        "config_file": "sweep.yaml",
        "config": {"grid": grid},
        "metrics": PROBLEM.metrics,
        "solvers": {
            label: SolverInfo(**{"use": label, "axes": list(grid)} | given)
            for label, given in fields.items()
        },
        "axes": {dim: {dim: list(labels)} for dim, labels in grid.items()},
    }
    results = Results(Meta(**defaults | meta), both.drop_vars(details), both[details], Path("none"))
    return with_figure_data(results)


def noisy(*shape, seed=0):
    """Positive errors that grow with the solver's position, and shrink along the first axis."""
    values = np.exp(0.2 * np.random.default_rng(seed).normal(size=shape))
    return (values.T * (1 + np.arange(shape[0])) / (1 + np.arange(shape[1]))[:, None]).T


def with_estimates(results, folder):
    """The results, with one movie and trace kept for the first replicate of every cell."""
    movie = np.linspace(-1, 1, 3 * 4 * 5).reshape(3, 4, 5)
    archive = pack({"movie": movie, "trace": 2.0 ** -np.arange(30)})
    (folder / "ledger").mkdir(parents=True)
    (folder / "ledger" / "pack").write_bytes(archive)
    estimate = xr.full_like(results.details["estimate"], f"pack:0:{len(archive)}", object)
    details = results.details.assign(estimate=estimate)
    return with_figure_data(Results(results.meta, results.data, details, folder))
