"""The datasets and reports, which are cheap functions of the ledger."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tensorsweep.problems.plugin_files import add_folder
from tensorsweep.report.index import build_index
from tensorsweep.results.store import load
from tensorsweep.sweep.aggregation.aggregate import aggregate
from tensorsweep.sweep.aggregation.figure_data import with_figure_data
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import REPORTS, RESULTS, Plan


def write_datasets(plan: Plan, ledger: Ledger) -> None:
    add_folder(str(plan.folder))  # for a problem named as package.module:NAME
    for experiment in plan.experiments:
        with_figure_data(aggregate(plan, experiment, ledger)).save()


def write_reports(plan: Plan, cores: int) -> Path:
    """Build every experiment's report from its dataset, and return the index."""
    names = [experiment.name for experiment in plan.experiments]
    if min(cores, len(names)) > 1:
        with ProcessPoolExecutor(min(cores, len(names)), get_context("spawn")) as pool:
            list(pool.map(_write_report, names))
    else:
        for name in names:
            _write_report(name)
    return build_index(RESULTS, REPORTS)


def _write_report(name: str) -> None:
    from tensorsweep.report.build import build_report  # slow to import

    build_report(load(name, RESULTS), REPORTS)
