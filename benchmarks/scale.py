"""Many slots, and large data: what the driver, a slot and a dataset cost."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from distributed import Client
from msgspec.structs import replace

from benchmarks.harness import Row, timed
from benchmarks.sweep import prepare, tiny
from tensorsweep.results.status import Status
from tensorsweep.sweep.aggregation.aggregate import aggregate
from tensorsweep.sweep.ledger.records import Batch, Run
from tensorsweep.sweep.ledger.segments import Ledger, Writer
from tensorsweep.sweep.places import LEDGER
from tensorsweep.sweep.planning.planner import make_plan

SLEEPER = """
import time
from my_solver import Ridge
class Sleeper(Ridge):
    def fit(self, X, y):
        self.chosen_ = {{"began": time.time()}}
        time.sleep({seconds})
        super().fit(X, y)
"""
HOLDER = """
import time
class Holder:
    def fit(self, X, y):
        self.level = float(X.mean())
        time.sleep(20)
    def predict(self, X):
        return X[:, 0, 0] + self.level
"""
RUN = [sys.executable, "-m", "tensorsweep", "run"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def sleeping(folder: str, seconds: float, runs: int, **cluster: object) -> str:
    Path(folder, "sleeper.py").write_text(SLEEPER.format(seconds=seconds))
    solvers = {"sleeper": {"use": "sleeper.py:Sleeper"}}
    return prepare(folder, tiny(runs, 1) | {"solvers": solvers}, **cluster)


def follow(folder: str, *others: psutil.Process) -> tuple[np.ndarray, Callable[..., Any]]:
    """Run sleeping solvers. Give when each run began, and the CPU seconds up to any moment."""
    command, samples = psutil.Popen(RUN, cwd=folder, **QUIET), []
    while command.poll() is None:
        with suppress(psutil.Error):
            members = [*others, command, *command.children(recursive=True)]
            samples.append((time.time(), sum(sum(one.cpu_times()[:2]) for one in members)))
        time.sleep(1)
    runs = Ledger(Path(folder, LEDGER)).runs.values()
    began = np.sort([run.chosen["began"] for run in runs if run.chosen])
    return began, lambda moment: np.interp(moment, *zip(*samples, strict=True))


def extra_run() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        began, cpu = follow(sleeping(folder, 1, 400, workers=8))
    extra = (cpu(began[360]) - cpu(began[40])) / 320
    yield Row("an extra run of one second", "8 slots", extra, "the run", 1, "CPU, in all processes")


def old_versions() -> Iterator[Row]:
    """The ledger is made up: each version has a data point and 20 settings of its own."""
    seconds = []
    for versions in (5, 50):
        with TemporaryDirectory() as folder, chdir(prepare(folder, tiny(100, 20))):
            plan = make_plan(Path("sweep.yaml"))
            (experiment,) = plan.experiments
            with Writer(LEDGER) as ledger:
                for k in range(versions):
                    parts = [one.part for one in (*experiment.points, *experiment.settings)]
                    point, *settings = (replace(part, id=f"{part.id}{k or ''}") for part in parts)
                    keys = ((point.id, s.id, r) for s in settings for r in range(100))
                    runs = [Run(*key, Status.OK, 1, metrics={"rel_error": k}) for key in keys]
                    ledger.append([point, *settings, Batch("", "e", "", k, 0, runs)])
            seconds.append(timed(lambda: aggregate(plan, experiment, Ledger(LEDGER))))  # noqa: B023
    yield Row("aggregation", "2,000 runs in 50 versions", seconds[1], "5 versions", seconds[0])


def peak_memory(folder: str, slots: int) -> float:
    """The most that all processes hold while every slot is there. Shared pages count once."""
    command, peak = psutil.Popen(RUN, cwd=folder, **QUIET), 0
    while command.poll() is None:
        with suppress(psutil.Error):
            members = command.children(recursive=True)
            if sum(member.name() == "tensorsweep-fit" for member in members) >= slots:
                peak = max(peak, sum(member.memory_full_info().pss for member in members))
        time.sleep(0.5)
    return peak


def extra_slot() -> Iterator[Row]:
    solvers = {"tpgd": {"rank": 2, "sparsity": 4}, "sparse_tucker": {"rank": 2}}
    peaks = []
    for slots in (2, 10):
        with TemporaryDirectory() as folder:
            data = {"shape": [12, 12, 8], "true_rank": 2, "n_samples": 200}
            experiment = {"problem": "regression", "data": data, "solvers": solvers}
            prepare(folder, experiment | {"replicates": 100}, workers=slots)
            peaks.append(peak_memory(folder, slots) / 1e6)
    extra = (peaks[1] - peaks[0]) / 8
    yield Row("an extra slot", "TPGD and SparseTucker", extra, "two slots", peaks[0], "MB, not s")


def large_file(gigabytes: float, slots: int = 4) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        shape = (400, 1000, int(gigabytes * 625))
        X = np.lib.format.open_memmap(Path(folder, "x.npy"), "w+", np.float32, shape)
        for number, sample in enumerate(X):
            sample[...] = np.random.default_rng(number).random(shape[1:], np.float32)
        np.save(Path(folder, "y.npy"), X[:, 0, 0])
        size = X.nbytes
        del X, sample
        Path(folder, "holder.py").write_text(HOLDER)
        data = {"source": "file", "x": "x.npy", "y": "y.npy"}
        one = {"problem": "regression", "data": data, "solvers": {"h": {"use": "holder.py:Holder"}}}
        experiments = {"e": one | {"replicates": slots}, "f": one}
        config = {"cluster": {"workers": slots}, "experiments": experiments}
        Path(folder, "sweep.yaml").write_text(json.dumps(config))
        peak = peak_memory(folder, slots)
        stored = {k.stat().st_ino: k.stat().st_size for k in Path(folder, "results").rglob("*")}
    note = f"GB, not s; two experiments take {sum(stored.values()) / 1e9:.2f} GB on disk"
    case = f"a {size / 1e9:.0f} GB file, {slots} slots"
    yield Row(
        "memory",
        case,
        peak / 1e9,
        "the data and training sets",
        size * (1 + 0.75 * slots) / 1e9,
        note,
    )


def many_slots(workers: int, slots: int, rounds: int, seconds: float = 5.0) -> Iterator[Row]:
    with TemporaryDirectory() as folder, ExitStack() as stack:
        where = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json", "--no-dashboard"]

        def dask(*words: str) -> psutil.Popen:
            command = [sys.executable, "-m", "dask", *words, *where]
            process = psutil.Popen(
                [*command, "--dashboard-address", "127.0.0.1:0"], cwd=folder, **QUIET
            )
            stack.callback(process.kill)
            return process

        scheduler = dask("scheduler", "--port", "0")
        for _ in range(workers):
            dask("worker", "--no-nanny", "--nthreads", str(slots), "--memory-limit", "0")
        with Client(scheduler_file=str(Path(folder, "scheduler.json")), timeout=120) as client:
            client.wait_for_workers(workers)
            address = client.scheduler.address
        sleeping(folder, seconds, workers * slots * rounds, address=address)
        began, cpu = follow(folder, scheduler)
    first, last = began.min(), began.max() + seconds
    busy = len(began) * seconds / (workers * slots) / (last - first)
    used = cpu(last - seconds) - cpu(first)
    case = f"{workers * slots:,} slots on {workers} workers, {len(began):,} runs of {seconds:g} s"
    note = f"slots busy {busy:.0%} of the time from the first run to the last"
    yield Row("driver and scheduler", case, used, "clock time", last - seconds - first, note)


def rows(large: bool) -> Iterator[Row]:
    yield from extra_run()
    yield from extra_slot()
    yield from old_versions()
    if large:
        yield from large_file(4)
        yield from many_slots(16, 63, rounds=48)
