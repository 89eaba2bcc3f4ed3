"""Bias, RMSE and coverage of each estimate whose truth is known."""

from tensorsweep.report.analyses.analysis import Analysis, cell_frame
from tensorsweep.report.tables.table import Column, Table, axis_columns
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import COVERED, ERROR, WIDTH
from tensorsweep.results.statistics.estimators import performance
from tensorsweep.results.text import plain, slug, span

HEADERS = {
    "bias": "Bias",
    "sd": "SD of the error",
    "rmse": "RMSE",
    "coverage": "Coverage",
    "width": "Mean width",
}


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.searched:  # its runs at one cell have different truths and sizes
        return
    for name, truth in whole.meta.truths.items():
        variables = [kind.format(name) for kind in (ERROR, COVERED, WIDTH)]
        if not whole.has_values(variables[0]):
            continue
        arrays = performance(*(whole.data[k].values for k in variables if k in whole.data))
        data = cell_frame(whole, whole.grid, arrays, arrays["runs"] > 0)
        label, keys = plain(whole.metrics[name].label) or name, axis_columns(whole.axes)
        measures = {key: header for key, header in HEADERS.items() if key in arrays}
        columns = [Column(header, key, spread=f"{key}_mcse") for key, header in measures.items()]
        caption = f"Of the runs that gave one, against {truth}. Each ± is a Monte Carlo error."
        title, key = f"{label} as an estimate", slug(f"estimate-{name}")
        columns = [*keys, Column("Runs", "runs"), *columns]
        found.tables.append(Table(key, title, caption, data, columns, 24, keys=len(keys)))
        spans = [
            f"{k.replace('rmse', 'RMSE')} {span(data[k].dropna())}"
            for k in measures
            if k in ("bias", "rmse", "coverage")
        ]
        found.add_finding(
            "result", f"{label} as an estimate of {truth}", f"It has {', '.join(spans)}.", key
        )
