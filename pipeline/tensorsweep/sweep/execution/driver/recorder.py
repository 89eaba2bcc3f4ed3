"""Put what the workers send back into the ledger."""

import time
from collections import Counter

from msgspec.structs import replace

from tensorsweep.results.status import SCORED
from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.execution.driver.backlog import Backlog
from tensorsweep.sweep.execution.environment import commit
from tensorsweep.sweep.execution.tasks import Changed, Finished, Outcome
from tensorsweep.sweep.identity.observed.observer import Observed
from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.records import (
    Batch,
    Code,
    Entry,
    Environment,
    Inputs,
    MetricScore,
    Ownership,
    Run,
)
from tensorsweep.sweep.ledger.segments import Writer
from tensorsweep.sweep.planning.plan import Plan, PlannedExperiment
from tensorsweep.sweep.planning.workload import Workload, find_workload


class Recorder:
    def __init__(self, plan: Plan, ledger: Writer, fits: FitStore) -> None:
        self._plan, self._ledger, self._fits = plan, ledger, fits
        self._commit, self._first_batch = commit(plan.folder), len(ledger.batches)
        self.changed: Counter[str] = Counter()
        """Runs that were left pending, by the file that was edited during the sweep."""
        self.damaged: set[str] = set()
        """Experiments whose dataset store failed a check."""
        self.known_outputs = list(ledger.check.own_states)
        self._batches: dict[tuple[Backlog, str], Batch] = {}
        self._inputs: dict[str, Inputs] = {}
        self._written: set[str] = set()

    def declare(self) -> None:
        """Record what the plan's ids stand for, and that this config owns its experiments."""
        plan, ledger = self._plan, self._ledger
        entries: list[Entry] = [
            Code(code, plan.hashes(code))
            for code in plan.codes
            if code not in ledger.codes or ledger.codes[code].modules != plan.hashes(code)
        ]
        for experiment in plan.active:
            points = [point.part for point in experiment.points]
            settings = [setting.part for setting in experiment.settings]
            entries += [
                part for part in (*points, *settings) if part.id not in ledger.versions[part.spec]
            ]
            ids = [part.id for part in points], [part.id for part in settings]
            owner = Ownership(experiment.name, plan.config, experiment.digest(), *ids)
            if owner != ledger.owners.get(experiment.name.lower()):
                entries.append(owner)
        ledger.append(entries)

    def workload(self, experiment: PlannedExperiment) -> Workload:
        """What this sweep has yet to try."""
        return find_workload(self._plan, experiment, self._ledger, self._first_batch)

    def _revised(self, run: Run, experiment: PlannedExperiment) -> Run:
        """The record to write, if the run was computed only to give it further scores."""
        options, old = experiment.options, self._ledger.runs.get(run.key)
        assert options
        run.scorer = options.scorer.id
        if old is None or not old.stands(options.timeout):
            run.revision = old.revision if old else 0
            return run
        lacking = options.lacking(old)
        if options.scorer not in lacking and old.status in SCORED:
            if run.status not in SCORED:  # the fit stands, even though it could not be repeated
                why = f"fitting it again ended as {run.status}: {run.message}"
                run = replace(old, scores={m.id: MetricScore(m.name, None, why) for m in lacking})
            elif run.metrics == old.metrics:
                run = replace(old, scores=run.scores)
        return replace(run, revision=old.revision + 1)

    def observe(self, observations: list[Observed]) -> None:
        for observed in observations:
            self._written.update(observed.written)
            for inputs in observed.inputs:
                self._ledger.check.trust(inputs.id)
                if self._inputs.setdefault(inputs.id, inputs).id not in self._ledger.check.inputs:
                    self._ledger.append([inputs])

    def record(self, backlog: Backlog, outcome: Outcome) -> None:
        """Take an outcome into the next `flush`."""
        self.changed.update(outcome.changed_metrics)
        if outcome.changed_metrics:
            backlog.halt_search()
        if outcome.damaged:
            self.damaged.add(backlog.experiment.name)
        batch = self._batch(backlog, outcome.environment)
        for result, seconds in zip(outcome.results, outcome.seconds, strict=True):
            if isinstance(result, Changed):
                self.changed[result.file] += 1
                backlog.halt_search()
            elif isinstance(result, Finished):
                result.run = self._revised(result.run, backlog.experiment)
                backlog.keeper.store(result)
                backlog.statuses[result.run.status] += result.fitted
                backlog.rescored += not result.fitted
                batch.runs.append(result.run)
                batch.overhead += max(seconds - (result.run.seconds or 0), 0)

    def flush(self) -> None:
        """Write what was recorded, and queue the next round of a search whose last is complete."""
        batches, self._batches = self._batches, {}
        self._ledger.append(batch for batch in batches.values() if batch.runs)
        self._fits.commit()
        for backlog in {backlog for backlog, _ in batches}:
            if backlog.unplaced and not backlog.placed:
                backlog.add(self.workload(backlog.experiment))

    def finish(self) -> set[str]:
        """Record what plug-ins did to their own files. Return the inputs that others changed."""
        check = self._ledger.check
        if (outputs := check.outputs_of(self._inputs.values(), self._written)).states:
            self._ledger.append([outputs])
        check.look_again()
        changed = set[str]().union(*map(check.changes, self._inputs))
        for inputs in self._inputs:
            check.trust(inputs)
        return changed

    def _batch(self, backlog: Backlog, facts: dict[str, str]) -> Batch:
        facts = facts and facts | self._commit
        environment = Environment(digest(facts), facts)
        if facts and environment.id not in self._ledger.environments:
            self._ledger.append([environment])
        name, origin = backlog.experiment.name, self._ledger.origin
        new = Batch(self._plan.config, name, environment.id, time.time(), 0.0, [], origin)
        return self._batches.setdefault((backlog, environment.id), new)
