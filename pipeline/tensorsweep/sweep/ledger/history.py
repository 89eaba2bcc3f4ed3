"""Earlier versions of a run: the same request, computed with other code or other input files."""

from functools import cache

from tensorsweep.results.status import RETRIED
from tensorsweep.sweep.ledger.records import Part, Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import Experiment, Plan
from tensorsweep.sweep.planning.run_table import Index


class History:
    def __init__(self, plan: Plan, experiment: Experiment, ledger: Ledger) -> None:
        self._plan, self._ledger = plan, ledger
        self._points = [point.part for point in experiment.points]
        self._settings = [setting.part for setting in experiment.settings]
        self._changes = cache(self._compare)
        self._any = any(
            other != part.id
            for part in (*self._points, *self._settings)
            for other in ledger.versions.get(part.spec, ())
        )

    def versions(self, index: Index) -> list[Run]:
        """The other versions of a run, in order of time, but those that raised or crashed first."""
        if not self._any:
            return []
        point, setting, replicate = self._points[index[0]], self._settings[index[1]], index[2]
        found = [
            run
            for p in self._ledger.versions.get(point.spec, ())
            for s in self._ledger.versions.get(setting.spec, ())
            if (p, s) != (point.id, setting.id)
            and (run := self._ledger.runs.get((p, s, replicate)))
        ]
        return sorted(found, key=lambda run: (run.status not in RETRIED, run.batch))

    def previous(self, index: Index) -> Run | None:
        versions = self.versions(index)
        return versions[-1] if versions else None

    def reason(self, index: Index, old: Run) -> str:
        """What differs between a run and its earlier version `old`."""
        names = self._changes(False, index[0], old.point) | self._changes(
            True, index[1], old.setting
        )
        listed = sorted(names)[:4] + [f"{len(names) - 4} more"] * (len(names) > 4)
        return f"{', '.join(listed) or 'the metrics or a default'} changed"

    def _compare(self, solver: bool, position: int, old_id: str) -> frozenset[str]:
        new: Part = (self._settings if solver else self._points)[position]
        old = self._ledger.parts[old_id]
        modules = {name: module.meaning for name, module in self._plan.codes[new.code].items()}
        before = self._ledger.codes[old.code].modules if old.code in self._ledger.codes else {}
        differing = (modules | new.files).items() ^ (before | old.files).items()
        return frozenset(name for name, _ in differing)
