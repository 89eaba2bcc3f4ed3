"""Run every analysis of an experiment, on as much of its grid as a page can draw."""

from dataclasses import replace
from importlib import import_module
from typing import get_args

import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis, Severity
from tensorsweep.report.analyses.thresholds import BINS
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.summary import leading_solvers
from tensorsweep.results.text import listed

ANALYSES = (
    "winners",
    "references",
    "grid_figures",
    "thresholds",
    "scaling",
    "pairs",
    "parameters",
    "changes",
    "summary",
    "estimates",
    "runs",
)
"""The modules of `analyses/`, in the order of the page."""
MAX_NUMBERS = 900_000
"""That a page holds for its figures. Each takes at most 5.4 bytes."""
STALE_WARNING = "STALE: these results include out-of-date runs"


def analyse_experiment(whole: ResultGrid) -> Analysis:
    shown, page = _part_to_draw(whole), Analysis()
    for name in ANALYSES:
        import_module(f"tensorsweep.report.analyses.{name}").analyse(page, whole, shown)
    warning = STALE_WARNING if whole.meta.stale else ""
    page.tables = [replace(table, warning=warning) for table in page.tables]
    for index, figure in enumerate(page.figures):
        is_taken = figure.key.lower() in {other.key.lower() for other in page.figures[:index]}
        key = f"{figure.key}-{index}" if is_taken else figure.key
        page.figures[index] = replace(figure, key=key, warning=warning)
    _add_caveats(page, whole, shown)
    page.findings.sort(key=lambda finding: get_args(Severity).index(finding.severity))
    return page


def _part_to_draw(whole: ResultGrid) -> ResultGrid:
    shown = leading_solvers(whole)
    # A cell has a median and quartiles for each metric, and up to 7 numbers for each comparison.
    comparisons = 1 + ("previous_status" in whole.data) + ("success" in whole.data)
    numbers = 3 * len(whole.metrics) + 7 * comparisons
    numbers = numbers // 3 + 1 if whole.replicates == 1 else numbers
    # A search's bin has a rate, the ends of its interval and two counts.
    numbers += 5 * BINS * whole.meta.searched
    return shown.thinned(MAX_NUMBERS // (numbers * len(shown.solvers)))


def _add_caveats(page: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.quick:
        text = "It is smaller than the full experiment."
        page.add_finding("warning", "This is the quick variant", text)
    facts = pd.DataFrame(whole.meta.environments)
    varied = facts.loc[:, facts.nunique() > 1]
    if libraries := [name for name in varied if name not in ("commit", "cpu")]:
        versions = listed(f"{k} ({listed(varied[k].dropna().unique())})" for k in libraries)
        page.add_finding("warning", "The runs mix library versions", f"They differ in {versions}.")
    if "cpu" in varied:
        page.add_finding("note", "The runs mix processors", "Their times may not be comparable.")
    if shown is not whole:
        kept = shown.axes | shown.fixed
        cuts = [
            f"{len(kept[dim]):,} of the {len(axis):,} values of {dim}"
            for dim, axis in whole.axes.items()
            if len(kept[dim]) < len(axis)
        ]
        text = f"They keep {listed(cuts)}. Findings and tables use every run."
        page.add_finding("note", "The figures show part of the grid", text)
