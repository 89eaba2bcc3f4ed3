"""What each experiment's dataset and page were built from, so that only stale ones are rebuilt."""

from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

from tensorsweep.results.atomic import write_file
from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.identity.file_hashes import content_hash
from tensorsweep.sweep.identity.fingerprint import PACKAGE
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import REPORTS, RESULTS, STATE
from tensorsweep.sweep.planning.plan import PlannedExperiment

BUILT = STATE / "built"


def has_current_results(experiment: PlannedExperiment, ledger: Ledger) -> bool:
    return _says(f"{experiment.name}.zarr", _results_receipt(experiment, ledger))


def note_results(experiment: PlannedExperiment, ledger: Ledger) -> None:
    write_file(BUILT / f"{experiment.name}.zarr", _results_receipt(experiment, ledger))


def has_current_page(name: str, live: bool) -> bool:
    return _says(f"{name}.html", _page_receipt(name, live))


def note_page(name: str, live: bool) -> None:
    write_file(BUILT / f"{name}.html", _page_receipt(name, live))


def _results_receipt(experiment: PlannedExperiment, ledger: Ledger) -> str:
    """A hash of all that a dataset is made from, and of the dataset, in case it is altered."""
    points, settings = (
        {version for one in parts for version in ledger.versions.get(one.part.spec, ())}
        for parts in (experiment.points, experiment.settings)
    )
    runs = [run for run in ledger.runs.values() if run.point in points and run.setting in settings]
    counts = Counter((run.batch, run.inputs) for run in runs)
    times = sorted((ledger.batches[batch].time, k, n) for (batch, k), n in counts.items())
    scores = sorted({key for run in runs if run.scores for key in run.scores})
    verified = [one.time for one in ledger.verifications if one.experiment == experiment.name]
    # A user's problem may define labels and pictures, which the result store holds.
    problem = _hash_if_there(Path(experiment.meta.problem.rpartition(":")[0] or "no file"))
    made_from = experiment.digest(), times, scores, verified, problem
    code = _code_hash("sweep"), _code_hash("problems"), _code_hash("results")
    return digest(made_from, code, _hash_if_there(RESULTS / f"{experiment.name}.zarr"))


def _page_receipt(name: str, live: bool) -> str:
    files = [str(file) for file in sorted((REPORTS / name).rglob("*"))]
    hashes = _hash_if_there(RESULTS / f"{name}.zarr"), _hash_if_there(REPORTS / f"{name}.html")
    return digest(hashes, files, live, _code_hash("report"), _code_hash("results"))


def _says(name: str, receipt: str) -> bool:
    with suppress(OSError):
        return (BUILT / name).read_text() == receipt
    return False


def _hash_if_there(path: Path) -> str:
    return content_hash(path) if path.exists() else ""


@cache
def _code_hash(folder: str) -> str:
    return content_hash(PACKAGE / folder)
