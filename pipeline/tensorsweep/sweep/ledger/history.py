"""Earlier versions of a run: the same request, computed with other code or other input files."""

from functools import cache

from tensorsweep.results.status import RETRIED
from tensorsweep.sweep.ledger.migration import ReleasedParts
from tensorsweep.sweep.ledger.records import Part, Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import Index, Plan, PlannedExperiment

MAX_NAMED = 4


class History:
    def __init__(self, plan: Plan, experiment: PlannedExperiment, ledger: Ledger) -> None:
        self._plan, self._ledger, self._experiment = plan, ledger, experiment
        released, protocol = ReleasedParts(ledger), experiment.protocol

        def versions(part: Part, protocol: str | None) -> list[str]:
            old = [other.id for other in released.versions(part, protocol)]
            return [*old, *ledger.versions.get(part.spec, ())]

        self._points = [versions(point.part, protocol) for point in experiment.points]
        self._settings = [versions(setting.part, None) for setting in experiment.settings]
        self._reason = cache(self._compare)

    def versions(self, index: Index) -> list[Run]:
        """The other versions of a run, in order of time, but those that raised or crashed first."""
        now, ledger = self._experiment.key(index), self._ledger
        keys = [(p, s, index[2]) for p in self._points[index[0]] for s in self._settings[index[1]]]
        found = [run for key in keys if key != now and (run := ledger.runs.get(key))]
        return sorted(found, key=lambda r: (r.status not in RETRIED, ledger.batches[r.batch].time))

    def previous(self, index: Index) -> Run | None:
        versions = self.versions(index)
        return versions[-1] if versions else None

    def reason(self, index: Index, old: Run) -> str:
        """What differs between a run and its earlier version `old`."""
        return self._reason(index[0], index[1], old.point, old.setting)

    def _compare(self, point: int, setting: int, *old_ids: str) -> str:
        new = self._experiment.points[point].part, self._experiment.settings[setting].part
        old = [self._ledger.parts[part] for part in old_ids]
        if old[0].defaults is None:
            return "tensorsweep was upgraded"
        names = sorted(self._differences(new[0], old[0]) | self._differences(new[1], old[1]))
        listed = names[:MAX_NAMED] + [f"{len(names) - MAX_NAMED} more"] * (len(names) > MAX_NAMED)
        return f"{', '.join(listed) or 'a default'} changed"

    def _differences(self, new: Part, old: Part) -> set[str]:
        now = self._plan.hashes(new.code) | new.files
        code = self._ledger.codes.get(old.code)
        before = (code.modules if code else {}) | old.files
        # What has only moved has the same hash under another name.
        moved = set(now.values()) & set(before.values())
        names = {k for k, v in now.items() ^ before.items() if v not in moved or k in new.files}
        defaults = (new.defaults or {}).items()
        return names | {
            f"the default of {k}" for k, v in defaults if (old.defaults or {}).get(k, v) != v
        }
