"""Decide, while Snakemake reads the Snakefile, which steps have work to do.

Each step's declared output is a marker named by a hash of all that the step depends on. A marker
counts only while what it stands for is really there; otherwise it is removed here, and Snakemake
runs the step. The ledger is never a declared output, because Snakemake deletes those.
"""

import json
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from tensorsweep.errors import InputError
from tensorsweep.exits import exit_on_error
from tensorsweep.results.atomic import replacing
from tensorsweep.sweep import locks
from tensorsweep.sweep.config.mistakes import unknown
from tensorsweep.sweep.config.schema import Config
from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.datasets.store import store_attributes, store_digest, store_path
from tensorsweep.sweep.identity.file_hashes import content_hash
from tensorsweep.sweep.identity.fingerprint import PACKAGE
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.plan import (
    LAUNCH_LOCK,
    LEDGER,
    REPORTS,
    RESULTS,
    STATE,
    Plan,
    PlannedExperiment,
)
from tensorsweep.sweep.planning.planner import make_plan
from tensorsweep.sweep.planning.workload import check_names, find_workload
from tensorsweep.workflow import SHIPPED
from tensorsweep.workflow.interrupt import exit_if_interrupted, stop_quietly_on_interrupt


@dataclass(frozen=True)
class Launch:
    """The names that the rules need."""

    state: str
    """This config's folder of markers. It also holds the plan, which every step then shares."""
    names: list[str]
    datasets: list[str]
    swept: str
    aggregated: str
    reported: str

    def on_error(self) -> None:
        """Show why a step failed. Under SLURM, the step itself could only tell its job's log."""
        exit_if_interrupted()
        with suppress(OSError):
            print(Path(self.state, "last-error").read_text(), file=sys.stderr)


def launch(config: Mapping[str, Any], files: Sequence[Path], main: bool) -> Launch:
    """Plan the config that Snakemake was given. A job that rereads the Snakefile is not `main`."""
    with exit_on_error():
        if len(files) > 1 and "sweep" not in config:
            raise InputError("give one --configfile at a time; they can share a folder")
        given = str(config.get("sweep") or (files[0] if files else SHIPPED / "config/config.yaml"))
        path = Path(
            unquote(given.removeprefix("file://")) if given.startswith("file://") else given
        )
        quick = str(config.get("quick", "")).lower() in ("1", "true", "yes")
        state = STATE / digest(os.path.relpath(path), quick)
        if not main:
            return Launch(**json.loads((state / "launch.json").read_text()))
        stop_quietly_on_interrupt(_release_lock)
        plan = make_plan(path, quick)
        _check_overrides(config, path, bool(files))
        _hold_lock()
        return _prepare(plan, state)


def read_plan(state: Path) -> Plan:
    """The plan as it was at launch, whatever has been edited since."""
    return pickle.loads((state / "plan.pickle").read_bytes())


def receipt(step: str, plan: Plan) -> str:
    """A hash of what a step has written, so that a missing or altered file is noticed."""
    names = [experiment.name for experiment in plan.experiments]
    if step == "aggregate":
        return digest([content_hash(p) for n in names if (p := RESULTS / f"{n}.zarr").exists()])
    pages = [content_hash(page) for n in names if (page := REPORTS / f"{n}.html").exists()]
    files = [str(file) for name in names for file in sorted((REPORTS / name).rglob("*"))]
    return digest(pages, files, (REPORTS / "index.html").exists())


def _check_overrides(config: Mapping[str, Any], path: Path, from_file: bool) -> None:
    """`--config seed=1` would otherwise be ignored without a word."""
    if "sweep" in config:
        return
    for key in config.keys() - {"quick"}:
        given = any(word.startswith(f"{key}=") for word in sys.argv)
        if given or not from_file:
            problem = (
                f"set {key} in {path}"
                if key in Config.model_fields
                else unknown("key", key, ["quick"])
            )
            raise InputError(f"--config: {problem}")


@cache
def _hold_lock() -> IO[str]:
    return locks.acquire(LAUNCH_LOCK, patience=2.0)


def _release_lock() -> None:
    """A sweep stops when it sees that the lock has been let go."""
    if _hold_lock.cache_info().currsize:
        _hold_lock().close()


def _prepare(plan: Plan, state: Path) -> Launch:
    ledger = Ledger(LEDGER)
    for notice in check_names(plan, ledger):
        print(notice, file=sys.stderr)
    for experiment in plan.experiments:
        if experiment.meta.skipped:
            print(f"{experiment.name}: skipped: {experiment.meta.skipped}", file=sys.stderr)
    digests = [experiment.digest() for experiment in plan.experiments]
    valid: dict[Path, bool] = {}
    for experiment in plan.active:
        name = store_digest(experiment, plan.storage.draws_budget)
        valid[state / f"dataset-{name}-{experiment.name}"] = (
            store_attributes(store_path(experiment.name)).get("plan") == name
        )
    datasets = [str(path) for path in valid]
    swept = state / f"swept-{digest(digests)}"
    valid[swept] = _says(swept, "") and all(
        experiment.name.lower() in ledger.owners
        and not find_workload(plan, experiment, ledger).remaining
        for experiment in plan.active
    )
    code = _hash_of("sweep", "problems", "results"), [_own_problem(e) for e in plan.experiments]
    aggregated = state / f"aggregated-{digest(digests, code)}"
    valid[aggregated] = _says(aggregated, receipt("aggregate", plan))
    reported = state / f"reported-{digest(digests, code, _hash_of('report'))}"
    valid[reported] = _says(reported, receipt("report", plan))
    for marker in state.glob("*-*"):
        if not valid.get(marker) and marker.is_file():
            marker.unlink()
    names = [experiment.name for experiment in plan.experiments]
    result = Launch(str(state), names, datasets, str(swept), str(aggregated), str(reported))
    with replacing(state / "plan.pickle") as draft:
        draft.write_bytes(pickle.dumps(plan))
    with replacing(state / "launch.json") as draft:
        draft.write_text(json.dumps(vars(result)))
    return result


def _says(marker: Path, text: str) -> bool:
    return marker.is_file() and marker.read_text() == text


def _hash_of(*folders: str) -> list[str]:
    files = sorted(file for folder in folders for file in (PACKAGE / folder).rglob("*"))
    return [content_hash(f) for f in files if f.is_file() and "__pycache__" not in f.parts]


def _own_problem(experiment: PlannedExperiment) -> str:
    """A user's problem may define labels and pictures, which the result store holds."""
    file = Path(experiment.meta.problem.rpartition(":")[0])
    return content_hash(file) if file.is_file() else ""
