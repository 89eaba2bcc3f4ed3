"""Results made up for the report's tests and benchmark, with no sweep."""

from pathlib import Path

import numpy as np
import xarray as xr

from tensorsweep.problems.spec import Picture, Problem
from tensorsweep.results.meta import Meta, Metric, SolverInfo, Success
from tensorsweep.results.packs import pack
from tensorsweep.results.status import SCORED
from tensorsweep.results.store import SAMPLING, TEST_RATIO, Results
from tensorsweep.sweep.aggregation.figure_data import with_figure_data

DETAILS = ("message", "estimate", "previous_", "parts of", SAMPLING, TEST_RATIO)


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
    details = [name for name in both if name.startswith(DETAILS)]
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


def sampled(kind, ratio, shape, dims=()):
    """The `variables` that declare how the replicates of values of this shape were made."""
    cells = ("solver", *dims)
    kinds, ratios = np.full(shape[:-1], kind, object), np.full(shape[:-1], ratio)
    return {SAMPLING: (cells, kinds), TEST_RATIO: (cells, ratios)}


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


def with_thresholds(searched):
    """Solver a needs 10 × size samples, and b never succeeds."""
    sizes, levels = np.array([4, 8, 16]), np.geomspace(20, 640, 30).round()
    middle = np.array([10.0 * sizes, np.full(3, np.nan)])
    outcome = (levels > middle[..., None]).astype(float)
    variables = {"threshold_status": (("solver", "size"), [["found"] * 3, ["never met"] * 3])}
    for rate, factor in ((50, 1), (90, 1.5)):
        for end, width in (("", 1), ("_low", 0.9), ("_high", 1.1)):
            variables[f"threshold_{rate}{end}"] = (("solver", "size"), middle * factor * width)
    grid = {"size": sizes.tolist()}
    if searched:
        variables["n_samples"] = levels
    else:
        grid["n_samples"], outcome = levels.tolist(), outcome[..., None]
    success = Success(metric="error", below=0.5, axis="n_samples")
    variables["success"] = outcome
    return fabricate(
        1.1 - outcome, grid=grid, variables=variables, success=success, searched=searched
    )
