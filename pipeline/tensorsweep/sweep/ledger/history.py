"""Earlier versions of a run: the same request, computed with other code or other input files."""

from collections import defaultdict
from functools import cache
from itertools import chain

from tensorsweep.results.status import RETRIED
from tensorsweep.sweep.ledger.migration import ReleasedParts
from tensorsweep.sweep.ledger.records import Part, Run
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import Index, Plan, PlannedExperiment
from tensorsweep.wording import listed


class History:
    def __init__(self, plan: Plan, experiment: PlannedExperiment, ledger: Ledger) -> None:
        self._plan, self._ledger, self._experiment = plan, ledger, experiment
        released, protocol = ReleasedParts(ledger), experiment.protocol

        def versions(part: Part, protocol: str | None) -> list[str]:
            old = [other.id for other in released.versions(part, protocol)]
            return [*old, *ledger.versions.get(part.spec, ())]

        self._points = _positions([versions(p.part, protocol) for p in experiment.points])
        self._settings = _positions([versions(s.part, None) for s in experiment.settings])
        self._reason = cache(self._compare)
        self._versions = self._find_versions()

    def _find_versions(self) -> dict[Index, list[Run]]:
        """One pass over the ledger, however many versions of each part there are."""
        ledger, experiment, found = self._ledger, self._experiment, defaultdict(list)
        parts = {one.part.id for ones in (experiment.points, experiment.settings) for one in ones}
        has_others = not parts >= {*self._points, *self._settings}
        is_shared = any(len(k) > 1 for k in (*self._points.values(), *self._settings.values()))
        others = ledger.runs.values() if has_others or is_shared else ()
        for run in chain(others, *ledger.outdated.values()):
            for point in self._points.get(run.point, ()):
                for setting in self._settings.get(run.setting, ()):
                    found[point, setting, run.replicate].append(run)
        return found

    def versions(self, index: Index) -> list[Run]:
        """The other versions of a run, in order of time, but those that raised or crashed first."""
        if index not in self._versions:
            return []
        current = self._ledger.runs.get(self._experiment.key(index))
        found = [run for run in self._versions[index] if run is not current]
        return sorted(found, key=lambda run: (run.status not in RETRIED, run.batch, run.revision))

    def previous(self, index: Index) -> Run | None:
        versions = self.versions(index)
        assert self._experiment.options
        return self._experiment.options.judged(versions[-1]) if versions else None

    def reason(self, index: Index, old: Run) -> str:
        """What differs between a run and its earlier version `old`."""
        changes = self._ledger.check.changes(old.inputs)
        return self._reason(index[0], index[1], changes, old.point, old.setting)

    def _compare(self, point: int, setting: int, changes: frozenset[str], *old_ids: str) -> str:
        new = self._experiment.points[point].part, self._experiment.settings[setting].part
        old = [self._ledger.parts[part] for part in old_ids]
        if old[0].defaults is None:
            return "tensorsweep was upgraded"
        names = self._differences(new[0], old[0]) | self._differences(new[1], old[1])
        return f"{listed(sorted(names | changes)) or 'a default'} changed"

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


def _positions(versions: list[list[str]]) -> dict[str, list[int]]:
    """For each id, the positions of the parts that it is a version of."""
    positions = defaultdict(list)
    for position, ids in enumerate(versions):
        for version in ids:
            positions[version].append(position)
    return positions
