"""How far the ledger is from holding an experiment."""

from collections import Counter
from dataclasses import dataclass, field

from tensorsweep.errors import InputError
from tensorsweep.results.status import RETRIED, Status
from tensorsweep.sweep.config.schema import read_config
from tensorsweep.sweep.ledger.history import History
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import LEDGER, Experiment, Plan
from tensorsweep.sweep.planning.run_table import Index, make_run_table, standing
from tensorsweep.sweep.wording import plural


@dataclass
class Workload:
    experiment: Experiment
    statuses: Counter[Status] = field(default_factory=Counter)
    todo: list[Index] = field(default_factory=list)
    unplaced: int = 0
    """Runs of a search whose place depends on those in `todo`."""
    retries: int = 0
    stale: Counter[str] = field(default_factory=Counter)
    """By reason."""
    failures: Counter[str] = field(default_factory=Counter)
    """Messages of the runs that ended in an error or a crash."""

    @property
    def remaining(self) -> int:
        return len(self.todo) + self.unplaced

    def summary(self) -> str:
        total, infeasible = self.statuses.total(), self.statuses[Status.INFEASIBLE]
        counts = {
            "cached": total - infeasible - self.remaining,
            "new": self.remaining - self.retries - self.stale.total(),
            "stale": self.stale.total(),
            "to retry": self.retries,
            "infeasible": infeasible,
        }
        shown = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        reasons = [f"\n  {count:,} stale: {why}" for why, count in self.stale.most_common()]
        return f"{self.experiment.name}: {plural(total, 'run')}: {shown}{''.join(reasons)}"


def find_workload(plan: Plan, experiment: Experiment, ledger: Ledger) -> Workload:
    stands, history = standing(experiment), History(plan, experiment, ledger)
    run_table = make_run_table(experiment, ledger, stands)
    result = Workload(experiment, unplaced=run_table.unplaced)
    result.statuses[Status.PENDING] += run_table.unplaced
    for index, key, infeasible in run_table:
        run = ledger.runs.get(key)
        status = Status.INFEASIBLE if infeasible else run.status if run else Status.PENDING
        result.statuses[status] += 1
        if infeasible or (run and stands(run)):
            continue
        result.todo.append(index)
        if run:
            result.retries += 1
            if status in RETRIED:
                solver = experiment.settings[index[1]].part.name.rpartition(":")[2]
                result.failures[f"{solver}: {status}: {run.message}"] += 1
        elif old := history.previous(index):
            result.stale[history.reason(index, old)] += 1
    return result


def check_names(plan: Plan, ledger: Ledger) -> list[str]:
    """Refuse to overwrite another config's experiment. Return notices of names taken over."""
    notices = []
    for experiment in plan.experiments:
        claim = ledger.claims.get(experiment.name.lower())
        if claim is None or claim.config == plan.config:
            continue
        same = claim.digest == experiment.digest()
        if not same and _still_defines(claim.config, claim.experiment):
            raise InputError(
                f"{plan.config}: experiments.{experiment.name}: {claim.config} has an experiment "
                "of that name with results in this folder; rename one, or use another folder"
            )
        if not same:
            notices.append(
                f"{experiment.name}: replacing the dataset and report that came from "
                f"{claim.config}, which no longer defines it; its runs stay in {LEDGER}"
            )
    return notices


def _still_defines(config: str, name: str) -> bool:
    path = LEDGER.parent.parent / config
    try:
        return bool({name, name.removesuffix("-quick")} & read_config(path).experiments.keys())
    except InputError:
        return path.exists()
