"""Remove stale runs. Nothing else ever deletes from the ledger."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import msgspec

from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.history import History
from tensorsweep.sweep.ledger.records import Entry, Run
from tensorsweep.sweep.ledger.segments import Ledger, Writer
from tensorsweep.sweep.places import FITS
from tensorsweep.sweep.planning.plan import Plan
from tensorsweep.sweep.planning.run_table import make_run_table, recorded


@dataclass
class Selection:
    removed: set[int] = field(default_factory=set)
    """The `id` of each record."""
    lines: Counter[str] = field(default_factory=Counter)
    """The removed runs, by experiment, solver and reason."""
    unused: int = 0
    """Runs that the config no longer asks for, and that were spared."""
    foreign: int = 0
    """Runs that were spared because they were computed in another copy of the folder."""


def select(plan: Plan, ledger: Writer, unused: bool, merged: bool = False) -> Selection:
    """The runs of this config that are older than their previous version.

    With `unused`, also those that it no longer asks for. Whatever another config computed or
    last used is spared, in every version. So is, without `merged`, what was copied in.
    """
    wanted: set[int] = set()
    stale: dict[int, str] = {}
    for experiment in plan.active:
        history = History(plan, experiment, ledger)
        for index, key, _ in make_run_table(experiment, recorded(experiment, ledger)):
            older = history.versions(index)
            wanted |= set(map(id, [ledger.runs.get(key), *older[-1:]]))
            stale |= {id(run): history.reason(index, run) for run in older[:-1]}

    # A config's quick and full variants, and a skipped experiment, count as other owners.
    names = {experiment.name for experiment in plan.active}
    quick = plan.experiments[0].meta.quick
    skipped = {experiment.name for experiment in plan.experiments} - names

    def ours(config: str, name: str) -> bool:
        same_variant = name in names or name.endswith("-quick") == quick
        return config == plan.config and same_variant and name not in skipped

    claimed: dict[str, set[str]] = defaultdict(set)
    for claim in ledger.owners.values():
        for part in (*claim.points, *claim.settings):
            if not ours(claim.config, claim.experiment) and part in ledger.parts:
                for version in ledger.versions[ledger.parts[part].spec]:
                    claimed[version].add(claim.experiment)

    selection = Selection()
    for run in _records(ledger):
        record, batch = id(run), ledger.batches[run.batch]
        theirs = claimed[run.point] & claimed[run.setting]
        if record in wanted or theirs or not ours(batch.config, batch.experiment):
            continue
        if (record in stale or unused) and batch.origin != ledger.origin and not merged:
            selection.foreign += 1
        elif record in stale or unused:
            solver = ledger.parts[run.setting].name if run.setting in ledger.parts else "?"
            why = stale.get(record, "no longer in the config")
            selection.removed.add(record)
            selection.lines[f"{batch.experiment}, {solver.rpartition(':')[2]}: {why}"] += 1
        else:
            selection.unused += 1
    return selection


def _records(ledger: Ledger) -> Iterator[Run]:
    return chain(ledger.runs.values(), *ledger.outdated.values())


def remove(ledger: Writer, removed: set[int]) -> None:
    """Copy what stays to a new segment, make it safe, and only then delete the old ones."""
    entries: list[Entry] = [
        *ledger.codes.values(),
        *(part for parts in ledger.versions.values() for part in parts.values()),
    ]
    entries += [*ledger.environments.values(), *ledger.owners.values()]
    entries += [*ledger.check.inputs.values(), *ledger.check.outputs, *ledger.verifications]
    staying = {id(run): run for run in _records(ledger) if id(run) not in removed}
    packs = set()
    for batch in ledger.batches:
        runs = [run for run in batch.runs if id(run) in staying]
        packs |= {run.estimate.partition(":")[0] for run in runs}
        if runs:
            entries.append(msgspec.structs.replace(batch, runs=runs))
    ledger.append(entries)
    ledger.sync(now=True)
    with FitStore(FITS) as fits:
        fits.retain({run.fit for run in staying.values()})
    for file in [
        *ledger.segments,
        *(p for p in ledger.folder.glob("*.pack") if p.name not in packs),
    ]:
        file.unlink()
