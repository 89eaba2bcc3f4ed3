"""Gather the topics of a page, within its size."""

from dataclasses import replace
from typing import get_args

import numpy as np

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.statistics.summary import standings
from tensorsweep.report.text import listed
from tensorsweep.report.topics import (
    changes,
    estimates,
    grid_figures,
    pairs,
    parameters,
    references,
    runs,
    scaling,
    summary,
    thresholds,
    winners,
)
from tensorsweep.report.topics.topic import Finding, Tone, Topic

TOPICS = (
    winners,
    references,
    grid_figures,
    thresholds,
    scaling,
    pairs,
    parameters,
    changes,
    summary,
    estimates,
    runs,
)
MOST_NUMBERS = 900_000
"""That a page holds for its figures. Each takes at most 5.4 bytes."""
MOST_SOLVERS = 16
"""In a figure."""


def contents(whole: Experiment) -> Topic:
    shown = _part_to_draw(whole)
    page = Topic()
    for module in TOPICS:
        topic = module.topic(whole, shown)
        page.findings += topic.findings
        page.tables += topic.tables
        for figure in topic.figures:
            taken = {other.key.lower() for other in page.figures}
            key = figure.key if figure.key.lower() not in taken else f"{figure.key}-{len(taken)}"
            page.figures.append(replace(figure, key=key))
    page.findings += _notes(whole, shown)
    page.findings.sort(key=lambda finding: get_args(Tone).index(finding.tone))
    return page


def _part_to_draw(whole: Experiment) -> Experiment:
    shown = whole
    if len(whole.solvers) > MOST_SOLVERS:
        shown = whole.select({"solver": np.sort(standings(whole)[:MOST_SOLVERS])})
    # A cell has a median and quartiles for each metric, and up to 7 numbers for each comparison.
    comparisons = 1 + ("previous_status" in whole.data) + ("success" in whole.data)
    numbers = 3 * len(whole.metrics) + 7 * comparisons
    numbers = numbers // 3 + 1 if whole.replicates == 1 else numbers
    numbers += 5 * thresholds.BINS * whole.meta.searched
    return shown.thinned(MOST_NUMBERS // (numbers * len(shown.solvers)))


def _notes(whole: Experiment, shown: Experiment) -> list[Finding]:
    meta, notes = whole.meta, []
    if meta.quick:
        notes.append(
            Finding(
                "warning", "This is the quick variant", "It is smaller than the full experiment."
            )
        )
    varied = _varied(meta.environments)
    if libraries := [
        f"{name} ({listed(values)})"
        for name, values in varied.items()
        if name not in ("commit", "cpu")
    ]:
        notes.append(
            Finding(
                "warning", "The runs mix library versions", f"They differ in {listed(libraries)}."
            )
        )
    if "cpu" in varied:
        notes.append(
            Finding("note", "The runs mix processors", "Their times may not be comparable.")
        )
    if shown is not whole:
        kept = shown.axes | shown.fixed
        cuts = [
            f"{len(kept[dim]):,} of the {len(axis):,} values of {dim}"
            for dim, axis in whole.axes.items()
            if len(kept[dim]) < len(axis)
        ]
        text = f"They keep {listed(cuts)}. Findings and tables use every run."
        notes.append(Finding("note", "The figures show part of the grid", text))
    return notes


def _varied(environments: list[dict[str, str]]) -> dict[str, list[str]]:
    """The facts that have more than one value."""
    facts: dict[str, dict[str, None]] = {}
    for environment in environments:
        for name, value in environment.items():
            facts.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in facts.items() if len(values) > 1}
