"""Check an experiment's statistics, criteria, figures and references against its grid."""

from collections.abc import Collection, Mapping
from typing import Any

from tensorsweep.errors import InputError
from tensorsweep.results.meta import Meta, Reference, Success
from tensorsweep.sweep.config import schema
from tensorsweep.sweep.config.mistakes import at, unknown
from tensorsweep.sweep.config.routing import Routing
from tensorsweep.sweep.planning.plan import PlannedExperiment
from tensorsweep.sweep.planning.returned import named_metrics


def check_presentation(
    experiment: PlannedExperiment, written: schema.Experiment, routing: Routing
) -> None:
    """Check them, and put them in the experiment's `meta`."""
    meta = experiment.meta
    axes = {dim: axis.labels for dim, axis in routing.axes.items()}
    axes |= {name: labels for name, (_, labels) in routing.coords.items()}
    measures = [
        *meta.metrics,
        "seconds",
        "cpu_seconds",
        "iterations",
        *(["success"] if written.success else []),
    ]
    if routing.is_function:  # its metrics show only once it has run
        measures += named_metrics(written)
    if written.search and not written.success:
        raise InputError("a search needs a criterion, such as success: {metric: ..., below: 0.1}")
    with at("success"):
        success = written.success and _with_axis(written.success, measures, routing)
    if success and success.axis:
        levels = axes[success.axis]
        experiment.log_axis = routing.log_search if routing.searched else min(levels) > 0
    figures = None if meta.quick and "figures" not in written.quick else written.figures
    for number, figure in enumerate(figures or []):
        with at(f"figures.{number}"):
            _known("axis or metric", figure.x, measures if figure.kind == "scatter" else axes)
            _known("axis or metric", figure.y, axes if figure.kind == "heatmap" else measures)
            _known("metric", figure.color or "seconds", measures)
            for solver in figure.solvers or []:
                _known("solver", solver, meta.solvers)
            _check_place(figure.at, axes)
    references = []
    for number, reference in enumerate(written.references):
        try:
            with at(f"references.{number}"):
                _known("solver", reference.solver, meta.solvers)
                _known("metric", reference.metric, measures)
                _check_place(reference.at, axes)
        except InputError:
            if not meta.quick:  # whose smaller grid may well lack the point
                raise
        else:
            references.append(_for_quick(reference) if meta.quick else reference)
    update = {"success": success, "figures": figures, "references": references}
    experiment.meta = meta.model_copy(update=update | _statistics(meta, written, measures, routing))


def _statistics(
    meta: Meta, written: schema.Experiment, measures: Collection[str], routing: Routing
) -> dict[str, Any]:
    if written.headline:
        with at("headline"):
            _known("metric", written.headline, measures)
    precision = written.precision
    if precision:
        with at("precision"):
            if written.search:
                raise InputError("a search places its own runs; raise `replicates` instead")
            if not (metric := precision.metric or written.headline):
                raise InputError("name its metric, as in {metric: rel_error, within: 0.01}")
            _known("metric", metric, measures)
        precision = precision.model_copy(update={"metric": metric})
    average_over = written.average_over
    if average_over is None:
        average_over = [
            dim for dim in routing.expanded if dim in routing.axes and not written.search
        ]
    with at("average_over"):
        if average_over and written.search:
            raise InputError("a search gives a threshold for each grid point, and no average")
        dims = [routing.coords.get(name, [name])[0] for name in average_over]
        for dim in dims:
            _known("axis", str(dim), routing.axes)
            if dim in meta.solver_axes:
                raise InputError(f"{dim} sets a solver's parameter; name an axis of the data")
    options = {"headline": written.headline, "statistic": written.statistic}
    return options | {"precision": precision, "average_over": list(dict.fromkeys(dims))}


def _with_axis(success: Success, measures: Collection[str], routing: Routing) -> Success:
    """By default, thresholds lie along the numeric axis with the most values."""
    _known(
        "metric",
        success.metric,
        set(measures) - ({"success"} if not routing.is_function else set()),
    )
    numeric = {
        dim: len(axis.labels)
        for dim, axis in routing.axes.items()
        if len(axis.labels) > 1 and type(axis.labels[0]) in (int, float)
    }
    if routing.searched and routing.searched not in numeric:
        raise InputError("the search's range holds only one value; widen it")
    if routing.searched and success.axis not in (None, routing.searched):
        raise InputError("its axis must be the one that is searched")
    axis = routing.searched or success.axis or max(numeric, key=numeric.__getitem__, default=None)
    if axis:
        _known("numeric axis", axis, numeric)
    return success.model_copy(update={"axis": axis})


def _for_quick(reference: Reference) -> Reference:
    reason = reference.not_comparable or "the quick variant is smaller than the published setting"
    return reference.model_copy(update={"not_comparable": reason})


def _known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise unknown(kind, name, known)


def _check_place(place: Mapping[str, Any], axes: Mapping[str, list[Any]]) -> None:
    for name, value in place.items():
        _known("axis", name, axes)
        if value not in axes[name]:
            raise unknown(f"value of {name}", value, map(str, axes[name]))
