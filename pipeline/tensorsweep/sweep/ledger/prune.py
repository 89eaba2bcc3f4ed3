"""Remove stale runs. Nothing else ever deletes from the ledger."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import msgspec

from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.history import History
from tensorsweep.sweep.ledger.records import Entry, Key
from tensorsweep.sweep.ledger.segments import Ledger, Writer
from tensorsweep.sweep.planning.plan import FITS, Plan
from tensorsweep.sweep.planning.run_table import make_run_table, recorded


@dataclass
class Selection:
    removed: set[Key] = field(default_factory=set)
    lines: Counter[str] = field(default_factory=Counter)
    """The removed runs, by experiment, solver and reason."""
    unused: int = 0
    """Runs that the config no longer asks for, and that were spared."""


def select(plan: Plan, ledger: Ledger, unused: bool) -> Selection:
    """The runs of this config that are older than their previous version.

    With `unused`, also those that it no longer asks for. Whatever another config computed or
    last used is spared, in every version.
    """
    wanted: set[Key] = set()
    stale: dict[Key, str] = {}
    for experiment in plan.active:
        history = History(plan, experiment, ledger)
        for index, key, _ in make_run_table(experiment, recorded(experiment, ledger)):
            older = history.versions(index)
            wanted |= {key, *(run.key for run in older[-1:])}
            stale |= {run.key: history.reason(index, run) for run in older[:-1]}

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
    for key, run in ledger.runs.items():
        batch = ledger.batches[run.batch]
        theirs = claimed[run.point] & claimed[run.setting]
        if key in wanted or theirs or not ours(batch.config, batch.experiment):
            continue
        if key in stale or unused:
            solver = ledger.parts[run.setting].name if run.setting in ledger.parts else "?"
            why = stale.get(key, "no longer in the config")
            selection.removed.add(key)
            selection.lines[f"{batch.experiment}, {solver.rpartition(':')[2]}: {why}"] += 1
        else:
            selection.unused += 1
    return selection


def remove(ledger: Writer, removed: set[Key]) -> None:
    """Copy what stays to a new segment, make it safe, and only then delete the old ones."""
    entries: list[Entry] = [
        *ledger.codes.values(),
        *(part for parts in ledger.versions.values() for part in parts.values()),
    ]
    entries += [*ledger.environments.values(), *ledger.owners.values()]
    packs = set()
    for batch in ledger.batches:
        runs = [r for r in batch.runs if r.key not in removed and ledger.runs[r.key] is r]
        packs |= {run.estimate.partition(":")[0] for run in runs}
        if runs:
            entries.append(msgspec.structs.replace(batch, runs=runs))
    ledger.append(entries)
    ledger.sync(now=True)
    with FitStore(FITS) as fits:
        fits.retain({run.fit for key, run in ledger.runs.items() if key not in removed})
    for file in [
        *ledger.segments,
        *(p for p in ledger.folder.glob("*.pack") if p.name not in packs),
    ]:
        file.unlink()
