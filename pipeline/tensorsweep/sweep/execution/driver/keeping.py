"""What an experiment keeps of its runs besides their records, within its storage budgets."""

from tensorsweep.sweep.config.schema import Storage
from tensorsweep.sweep.execution.tasks import Finished, Keep
from tensorsweep.sweep.ledger.fits import FitBudget, FitStore
from tensorsweep.sweep.ledger.segments import Writer
from tensorsweep.sweep.planning.workload import Workload

MAX_FIRST_ESTIMATES = 2000
MAX_FIT = 256_000_000
MANY_RUNS = 10_000
QUICK_FIT = 1e-3
"""Among `MANY_RUNS`, a fit of fewer seconds is not kept: that would cost as much as the fit."""


class Keeper:
    def __init__(
        self, workload: Workload, storage: Storage, ledger: Writer, fits: FitStore
    ) -> None:
        runs = workload.experiment.runs_in(ledger.runs.values())
        sizes = [int(run.estimate.rpartition(":")[2]) for run in runs if run.estimate]
        self._ledger, current = ledger, {run.fit for run in runs}
        self._budget = FitBudget(fits, workload.experiment.name, storage.fits_budget, current)
        self.keep = Keep(
            replicates={"none": 0, "first": 1, "all": 2**31}[storage.estimates],
            count=2**31 if storage.estimates == "all" else MAX_FIRST_ESTIMATES - len(sizes),
            nbytes=storage.estimates_budget - sum(sizes),
            fit_seconds=QUICK_FIT * (workload.statuses.total() > MANY_RUNS),
            fit_bytes=min(storage.fits_budget, MAX_FIT),
        )

    def store(self, result: Finished) -> None:
        """Keep a result's estimate and fit if there is room, and note their addresses."""
        keep, run = self.keep, result.run
        if result.estimate and keep.count > 0 and len(result.estimate) <= keep.nbytes:
            keep.count, keep.nbytes = keep.count - 1, keep.nbytes - len(result.estimate)
            run.estimate = self._ledger.keep(result.estimate)
        if result.fit:
            run.fit = self._budget.keep(result.fit, run.seconds or 0.0)
            keep.fit_worth = self._budget.least_worth
