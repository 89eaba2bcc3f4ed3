"""What to cite for each solver, and which of them are our variants of a published method."""

import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis
from tensorsweep.report.tables.table import Table, text_column
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Origin
from tensorsweep.wording import listed

PLUG_IN = Origin(citation="Not a built-in solver")


def analyse(found: Analysis, whole: ResultGrid) -> None:
    meta = whole.meta
    if not meta.origins:
        return
    labels: dict[str, list[str]] = {}
    for key, origin in meta.origins.items():
        labels.setdefault(origin.departure, []).append(key)
    if sentences := [f"{listed(keys)}: {how}" for how, keys in labels.items() if how]:
        heading = "“Our variant” marks a solver that is not its paper's algorithm"
        found.add_finding("note", heading, " ".join(sentences), "citations")
    rows = [
        {
            "solver": name,
            "use": meta.solvers[key].use,
            **meta.origins.get(key, PLUG_IN).model_dump(),
        }
        for key, name in whole.solver_names.items()
    ]
    columns = [
        text_column("Solver", "solver"),
        text_column("Runs", "use"),
        text_column("Source", "citation", "prose"),
        text_column("How ours differs", "departure", "prose"),
    ]
    caption = "For a variant, cite tensorsweep as well as the source."
    found.tables.append(Table("citations", "What to cite", caption, pd.DataFrame(rows), columns))
