"""How far the ledger is from holding an experiment."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from tensorsweep.errors import InputError
from tensorsweep.results.status import RETRIED, SCORED, Status
from tensorsweep.sweep.config.schema import read_config
from tensorsweep.sweep.ledger.history import History
from tensorsweep.sweep.ledger.records import Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import LEDGER
from tensorsweep.sweep.planning.plan import Index, Plan, PlannedExperiment
from tensorsweep.sweep.planning.run_table import decides, make_run_table, recorded
from tensorsweep.wording import counted, listed


@dataclass
class Workload:
    experiment: PlannedExperiment
    statuses: Counter[Status] = field(default_factory=Counter)
    todo: list[Index] = field(default_factory=list)
    unplaced: int = 0
    """Runs of a search whose place depends on those in `todo`."""
    retries: int = 0
    unscored: dict[Index, Run] = field(default_factory=dict)
    """The runs in `todo` whose fit stands, but which a new or edited metric has not scored."""
    stale: Counter[str] = field(default_factory=Counter)
    """By reason."""
    failures: Counter[str] = field(default_factory=Counter)
    """Messages of the runs that ended in an error or a crash."""
    conflicts: int = 0
    """Runs of which the ledger has two different results."""
    changed_for_metrics: set[str] = field(default_factory=set)

    @property
    def remaining(self) -> int:
        return len(self.todo) + self.unplaced

    def warnings(self) -> list[str]:
        line = (
            f"{counted(self.conflicts, 'run')} with two different results in the ledger; the later "
            "counts, and `tensorsweep verify` shows which this machine gives"
        )
        return [line] * bool(self.conflicts)

    def summary(self) -> str:
        total, infeasible = self.statuses.total(), self.statuses[Status.INFEASIBLE]
        counts = {
            "cached": total - infeasible - self.remaining,
            "new": self.remaining - self.retries - self.stale.total() - len(self.unscored),
            "stale": self.stale.total(),
            "to score": len(self.unscored),
            "to retry": self.retries,
            "infeasible": infeasible,
        }
        shown = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        reasons = [f"\n  {count:,} stale: {why}" for why, count in self.stale.most_common()]
        if self.changed_for_metrics:
            reasons.append(
                f"\n  scores are stale: {listed(sorted(self.changed_for_metrics))} changed"
            )
        if (excluded := self.experiment.excluded) is not None and not self.experiment.meta.searched:
            points = excluded.any(0)
            reasons.append(
                f"\n  `where` excludes runs at {points.sum():,} of {points.size:,} points"
            )
        reasons += [f"\n  {line}" for line in self.warnings()]
        return f"{self.experiment.name}: {counted(total, 'run')}: {shown}{''.join(reasons)}"


def find_workload(
    plan: Plan, experiment: PlannedExperiment, ledger: Ledger, first_batch: float = inf
) -> Workload:
    """A failure recorded from `first_batch` on belongs to this sweep, and is not tried again."""
    history, options = History(plan, experiment, ledger), experiment.options
    assert options
    current = recorded(experiment, ledger)

    def outcome(index: Index) -> Run | None:
        run = current(index)
        return run if run and (decides(experiment, run) or is_new_failure(run)) else None

    def is_new_failure(run: Run) -> bool:
        return run.batch >= first_batch and run.status not in SCORED

    run_table = make_run_table(experiment, outcome)
    result = Workload(experiment, unplaced=run_table.unplaced)
    result.statuses[Status.PENDING] += run_table.unplaced
    for index, key, infeasible in run_table:
        run = (run := ledger.runs.get(key)) and options.judged(run)
        result.conflicts += key in ledger.conflicts
        status = Status.INFEASIBLE if infeasible else run.status if run else Status.PENDING
        result.statuses[status] += 1
        stands = run is not None and run.stands(options.timeout)
        if infeasible or (run and (not options.lacking(run) if stands else is_new_failure(run))):
            continue
        result.todo.append(index)
        if run and stands:
            result.unscored[index] = run
            for score in (run.scores or {}).values():
                result.changed_for_metrics |= ledger.check.changes(score.inputs)
        elif run:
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
        owner = ledger.owners.get(experiment.name.lower())
        if owner is None or owner.config == plan.config:
            continue
        same = owner.digest == experiment.digest()
        if not same and _still_defines(owner.config, owner.experiment):
            raise InputError(
                f"{plan.config}: experiments.{experiment.name}: {owner.config} has an experiment "
                "of that name with results in this folder; rename one, or use another folder"
            )
        if not same:
            notices.append(
                f"{experiment.name}: replacing the dataset and report that came from "
                f"{owner.config}, which no longer defines it; its runs stay in {LEDGER}"
            )
    return notices


def _still_defines(config: str, name: str) -> bool:
    path = LEDGER.parent.parent / config
    try:
        return bool({name, name.removesuffix("-quick")} & read_config(path).experiments.keys())
    except InputError:
        return path.exists()
