"""Add to an experiment's results all that its report needs from the problem and the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count, product

import pandas as pd
import xarray as xr

from tensorsweep.problems.origins import origins
from tensorsweep.problems.registry import find_problem, problem_names, resolve
from tensorsweep.problems.spec import Problem
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.store import COMPLEXITY, THEORY, Results
from tensorsweep.sweep.aggregation import estimates, predictions

MAX_COMPLEXITY_POINTS = 20_000
"""Each is a call of the problem's function."""


def with_figure_data(results: Results) -> Results:
    """A failure in a problem's own code costs only the figures that it was called for."""
    meta, errors = results.meta, {}
    if meta.skipped:
        return results

    @contextmanager
    def noting_errors(what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            errors[what] = repr(error)

    grid, groups, problem = ResultGrid.of(results), {}, Problem(None, {}, {}, {})
    with noting_errors("problem's own figures"):
        problem = find_problem(meta.problem)
    if not meta.searched:
        with noting_errors("convergence curves"):
            groups["convergence"] = estimates.convergence(grid)
        with noting_errors("held-out predictions"):
            groups["predictions"] = predictions.predictions(grid)
    if problem.pictures and not meta.searched:
        with noting_errors("pictures"):
            groups["pictures"] = estimates.pictures(grid, problem.pictures)
    if problem.complexity and meta.success and meta.success.axis == "n_samples":
        with noting_errors("sample-complexity curves"):
            groups["complexity"] = _complexity(results, problem)
    update = {
        "labels": dict(problem.labels),
        "problem_figures": list(problem.figures),
        "style_slots": {k: slot for k, slot in _built_in_slots().items() if k in meta.solvers},
        "origins": origins(meta, problem),
        "figure_errors": errors,
    }
    made = {name: group for name, group in groups.items() if group is not None}
    return replace(results, meta=meta.model_copy(update=update), figure_data=made)


def _complexity(results: Results, problem: Problem) -> xr.Dataset | None:
    """The sample-complexity curves that are positive wherever there can be a threshold."""
    cells, function = results.data["threshold_50"].isel(solver=0), resolve(problem.complexity)
    if cells.size > MAX_COMPLEXITY_POINTS:
        return None
    labels = product(*(cells[dim].values.tolist() for dim in cells.dims))
    points = (dict(zip(map(str, cells.dims), row, strict=True)) for row in labels)
    try:
        curves = pd.DataFrame([function(results.parameters(**at)) for at in points], dtype=float)
    except KeyError:  # A parameter of the formula is absent, as a true rank is from real data.
        return None
    if (curves := curves.loc[:, (curves > 0).all()]).empty:
        return None
    values, names = curves.to_numpy().reshape(*cells.shape, -1), list(map(str, curves))
    return xr.Dataset({COMPLEXITY: ((*cells.dims, THEORY), values, {"names": names})})


@cache
def _built_in_slots() -> dict[str, int]:
    """Number the built-in solvers so that no two in a problem share a number."""
    families = sorted((list(find_problem(name).solvers) for name in problem_names()), key=len)
    slots: dict[str, int] = {}
    for name in dict.fromkeys(name for family in families for name in family):
        taken = {slots.get(other) for family in families if name in family for other in family}
        slots[name] = next(slot for slot in count() if slot not in taken)
    return slots
