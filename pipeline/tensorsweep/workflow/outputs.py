"""The datasets and reports, which are cheap functions of the ledger."""

import threading
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path

from tensorsweep.problems.plugin_files import add_folder
from tensorsweep.report.index import build_index
from tensorsweep.results.store import load
from tensorsweep.sweep.aggregation.aggregate import aggregate
from tensorsweep.sweep.aggregation.figure_data import with_figure_data
from tensorsweep.sweep.aggregation.permutations import with_p_values
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import REPORTS, RESULTS
from tensorsweep.sweep.planning.plan import Plan
from tensorsweep.workflow import built
from tensorsweep.workflow.reloading import make_self_reloading


def write_datasets(plan: Plan, ledger: Ledger, only: Collection[str] | None = None) -> None:
    add_folder(str(plan.folder))  # for a problem named as package.module:NAME
    for experiment in plan.experiments:
        if only is None or experiment.name in only:
            with_figure_data(with_p_values(aggregate(plan, experiment, ledger))).save()
            built.note_results(experiment, ledger)


def write_reports(
    plan: Plan, cores: int, only: Collection[str] | None = None, live: bool = False
) -> Path:
    """Build reports from their datasets, and return the index. `live` pages reload themselves."""
    names = [one.name for one in plan.experiments if only is None or one.name in only]
    if min(cores, len(names)) > 1:
        context = get_context("fork" if threading.active_count() == 1 else "spawn")
        with ProcessPoolExecutor(min(cores, len(names)), context) as pool:
            list(pool.map(_write_report, names, repeat(live)))
    else:
        for name in names:
            _write_report(name, live)
    index = build_index(RESULTS, REPORTS)
    if live:
        make_self_reloading(index)
    return index


def _write_report(name: str, live: bool) -> None:
    from tensorsweep.report.build import build_report  # slow to import

    page = build_report(load(name, RESULTS), REPORTS)
    if live:
        make_self_reloading(page)
    built.note_page(name, live)
