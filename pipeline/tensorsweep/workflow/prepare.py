"""Decide which steps have work to do.

Each step's declared output is a marker. A marker counts only while what it stands for is really
there and current; otherwise it is removed here, and Snakemake runs the step. The ledger is never a
declared output, because Snakemake deletes those.
"""

import json
import pickle
import socket
import sys
import time
from pathlib import Path

from tensorsweep.errors import InputError
from tensorsweep.exits import exit_on_error
from tensorsweep.results.atomic import write_file
from tensorsweep.sweep.config.mistakes import unknown
from tensorsweep.sweep.config.schema import Config
from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.datasets.store import store_attributes, store_digest, store_path
from tensorsweep.sweep.execution.tasks import modules_to_load
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import LEDGER, REPORTS
from tensorsweep.sweep.planning.plan import Plan, PlannedExperiment
from tensorsweep.sweep.planning.planner import make_plan
from tensorsweep.sweep.planning.workload import check_names, find_workload
from tensorsweep.workflow import built, touched
from tensorsweep.workflow.launch import Launch, state_folder


def main(descriptor: int, config: str, quick: bool, ignored: list[str], live: bool) -> None:
    """Tell the launcher when the plan stands, wait for it to take the lock, and tell it again."""
    began, state = time.monotonic(), state_folder(Path(config), quick)
    states, result = touched.start_recording(), None
    with exit_on_error(), socket.socket(fileno=descriptor) as launcher:
        try:
            plan = make_plan(Path(config), quick)
            for key in ignored:
                is_known = key in Config.model_fields
                problem = f"set {key} in {config}" if is_known else unknown("key", key, ["quick"])
                raise InputError(f"--config: {problem}")
            launcher.sendall(b"\0")
            if launcher.recv(1):
                result = _prepare(plan, state, quick, live, began)
        finally:
            touched.save(state, states, bool(result and result.is_complete and not live))
        sys.stdout.flush()
        launcher.sendall(b"\0")


def read_plan(state: Path) -> Plan:
    """The plan as it was at launch, whatever has been edited since."""
    return pickle.loads((state / "plan.pickle").read_bytes())


def _prepare(plan: Plan, state: Path, quick: bool, live: bool, began: float) -> Launch:
    ledger = Ledger(LEDGER)
    skipped = [f"{e.name}: skipped: {e.meta.skipped}" for e in plan.experiments if e.meta.skipped]
    notices = [*check_names(plan, ledger), *skipped]
    valid: dict[Path, bool] = {}
    for experiment in plan.active:
        name = store_digest(experiment, plan.storage.draws_budget)
        is_stored = store_attributes(store_path(experiment.name)).get("plan") == name
        valid[state / f"dataset-{name}-{experiment.name}"] = is_stored
    datasets = [str(path) for path in valid]

    workloads = [find_workload(plan, experiment, ledger) for experiment in plan.active]
    notices += [f"{one.experiment.name}: {line}" for one in workloads for line in one.warnings()]
    unfinished = [workload.experiment for workload in workloads if workload.remaining]
    swept = state / f"swept-{digest([experiment.digest() for experiment in plan.experiments])}"
    is_declared = all(experiment.name.lower() in ledger.owners for experiment in plan.active)
    valid[swept] = swept.is_file() and not swept.read_text() and is_declared and not unfinished

    results = [
        experiment.name
        for experiment in plan.experiments
        if any(_share_runs(experiment, other) for other in unfinished)
        or not built.has_current_results(experiment, ledger)
    ]
    names = [experiment.name for experiment in plan.experiments]
    pages = [name for name in names if name in results or not built.has_current_page(name, live)]
    aggregated, reported = state / "aggregated", state / "reported"
    valid[aggregated] = not results
    valid[reported] = not pages and (REPORTS / "index.html").exists()
    valid[passed := state / "passed"] = all(valid.values()) and all(map(Path.is_file, valid))
    for marker in {*state.glob("*-*"), *valid}:
        if not valid.get(marker) and marker.is_file():
            marker.unlink()
    result = Launch(
        config=plan.config,
        quick=quick,
        state=str(state),
        names=names,
        datasets=datasets,
        swept=str(swept),
        aggregated=str(aggregated),
        reported=str(reported),
        passed=str(passed),
        stale_results=results,
        stale_pages=pages,
        is_complete=all(marker.is_file() for marker in valid),
        notices=notices,
        seconds=time.monotonic() - began,
    )
    write_file(state / "plan.pickle", pickle.dumps(plan))
    write_file(state / "launch.json", json.dumps(vars(result)))
    write_file(state / "modules.txt", "\n".join(modules_to_load(plan, plan.active)))
    return result


def _share_runs(one: PlannedExperiment, other: PlannedExperiment) -> bool:
    points = {p.part.id for p in one.points}.intersection(p.part.id for p in other.points)
    settings = {s.part.id for s in one.settings}.intersection(s.part.id for s in other.settings)
    return bool(points and settings)
