"""Run every analysis of an experiment, on as much of its grid as a page can draw."""

from dataclasses import replace
from typing import get_args

from tensorsweep.report.analyses import (
    chance,
    changes,
    chosen,
    estimates,
    estimators,
    grid_figures,
    held_out,
    oracles,
    origins,
    pairs,
    references,
    runs,
    scaling,
    summary,
    thresholds,
    winners,
)
from tensorsweep.report.analyses.analysis import Analysis, Severity
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.averaging import averaged
from tensorsweep.results.statistics.summary import leading_solvers
from tensorsweep.wording import listed

MAX_NUMBERS = 900_000
"""That a page holds for its figures. With its marks, each takes up to 9 bytes."""
STALE_WARNING = "STALE: these results include out-of-date runs"


def analyse_experiment(whole: ResultGrid) -> Analysis:
    page, each = Analysis(), (whole, _part_to_draw(whole))
    mean = averaged(whole)
    means = each if mean is whole else (mean, _part_to_draw(mean))
    # In the order of the page. Each takes all of its grid, and the part that figures can show.
    winners.analyse(page, *means)
    summary.by_solver(page, mean, whole)
    chance.beyond_covariates(page, mean)
    chance.against_shuffles(page, whole)
    estimators.analyse(page, *each)
    references.analyse(page, *each)
    grid_figures.analyse(page, *means)
    thresholds.analyse(page, *each)
    scaling.analyse(page, *each)
    pairs.analyse(page, *means)
    oracles.analyse(page, *means)
    chosen.analyse(page, *each)
    changes.analyse(page, *means)
    summary.analyse(page, *means)
    held_out.analyse(page, *each)
    estimates.analyse(page, *each)
    runs.analyse(page, *each)
    origins.analyse(page, whole)
    warning = STALE_WARNING if whole.meta.stale else ""
    page.tables = [replace(table, warning=warning) for table in page.tables]
    for index, figure in enumerate(page.figures):
        is_taken = figure.key.lower() in {other.key.lower() for other in page.figures[:index]}
        key = f"{figure.key}-{index}" if is_taken else figure.key
        page.figures[index] = replace(figure, key=key, warning=warning)
    _add_caveats(page, *means)
    page.findings.sort(key=lambda finding: get_args(Severity).index(finding.severity))
    return page


def _part_to_draw(whole: ResultGrid) -> ResultGrid:
    shown = leading_solvers(whole)
    # A cell has a median and quartiles for each metric, and up to 7 numbers for each comparison.
    comparisons = 1 + ("previous_status" in whole.data) + ("success" in whole.data)
    numbers = 3 * len(whole.metrics) + 7 * comparisons
    numbers = numbers // 3 + 1 if whole.replicates == 1 else numbers
    # A search's bin has a rate, the ends of its interval and two counts.
    numbers += 5 * thresholds.BINS * whole.meta.searched
    return shown.thinned(MAX_NUMBERS // (numbers * len(shown.solvers)))


def _add_caveats(page: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    if whole.meta.quick:
        text = "It is smaller than the full experiment."
        page.add_finding("warning", "This is the quick variant", text)
    facts: dict[str, dict[str, None]] = {}
    for environment in whole.meta.environments:
        for name, value in environment.items():
            facts.setdefault(name, {})[value] = None
    varied = [name for name, values in facts.items() if len(values) > 1]
    if libraries := [name for name in varied if name not in ("commit", "cpu")]:
        versions = listed(f"{name} ({listed(facts[name])})" for name in libraries)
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
