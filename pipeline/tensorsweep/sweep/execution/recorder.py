"""Put what the workers send back into the ledger."""

import time
from collections import Counter

from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.execution.backlog import Backlog
from tensorsweep.sweep.execution.environment import commit
from tensorsweep.sweep.execution.messages import Changed, Outcome
from tensorsweep.sweep.ledger.records import Batch, Claim, Code, Entry, Environment
from tensorsweep.sweep.ledger.segments import Writer
from tensorsweep.sweep.planning.plan import Plan


class Recorder:
    def __init__(self, plan: Plan, ledger: Writer) -> None:
        self._plan, self._ledger = plan, ledger
        self._commit = commit(plan.folder)
        self.changed: Counter[str] = Counter()
        """Runs that were left pending, by the file that was edited during the sweep."""
        self.damaged: set[str] = set()
        """Experiments whose dataset store failed a check."""

    def declare(self) -> None:
        """Record what the plan's ids stand for, and that this config owns its experiments."""
        plan, ledger = self._plan, self._ledger
        entries: list[Entry] = [
            Code(code, {name: module.meaning for name, module in modules.items()})
            for code, modules in plan.codes.items()
            if code not in ledger.codes
        ]
        for experiment in plan.active:
            points = [point.part for point in experiment.points]
            settings = [setting.part for setting in experiment.settings]
            entries += [part for part in (*points, *settings) if part.id not in ledger.parts]
            ids = [part.id for part in points], [part.id for part in settings]
            claim = Claim(experiment.name, plan.config, experiment.digest(), *ids)
            if claim != ledger.claims.get(experiment.name.lower()):
                entries.append(claim)
        ledger.append(entries)

    def record(self, backlog: Backlog, outcome: Outcome) -> None:
        name, runs = backlog.experiment.name, []
        for result in outcome.results:
            if isinstance(result, Changed):
                self.changed[result.file] += 1
                backlog.halt_search()
                continue
            if backlog.keeps(result.estimate):
                result.run.estimate = self._ledger.keep(result.estimate)
            backlog.statuses[result.run.status] += 1
            runs.append(result.run)
        if outcome.done.damaged:
            self.damaged.add(name)
        if not runs:
            return
        facts = outcome.done.environment and outcome.done.environment | self._commit
        environment = Environment(digest(facts), facts)
        if facts and environment.id not in self._ledger.environments:
            self._ledger.append([environment])
        overhead = max(outcome.seconds - sum(run.seconds or 0 for run in runs), 0)
        batch = Batch(self._plan.config, name, environment.id, time.time(), overhead, runs)
        self._ledger.append([batch])
