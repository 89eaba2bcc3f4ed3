"""What the pipeline itself costs, through `tensorsweep run`, beside xyzpy and benchopt.

The cost of an extra run is the difference in CPU time between two sweeps of different sizes, over
all processes and all steps from planning to the report, divided by the difference in runs.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.harness import Row
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.places import LEDGER
from tensorsweep.workflow import SHIPPED

PR_SET_CHILD_SUBREAPER = 36
XYZPY = """
import sys, xyzpy
def empty(instance, setting):
    return 0.0
crop = xyzpy.Crop(fn=empty, name="crop", batchsize=1)
crop.sow_combos({"instance": range(int(sys.argv[1]) // 100), "setting": range(100)}, verbosity=0)
crop.grow_missing(verbosity=0)
crop.reap()
"""
BENCHOPT = {
    "objective.py": """
from benchopt import BaseObjective
class Objective(BaseObjective):
    name = "empty"
    sampling_strategy = "run_once"
    def set_data(self, x): self.x = x
    def get_objective(self): return {"x": self.x}
    def evaluate_result(self, value): return {"value": value}
    def get_one_result(self): return {"value": 0.0}
""",
    "datasets/plain.py": """
import os
from benchopt import BaseDataset
class Dataset(BaseDataset):
    name = "plain"
    parameters = {"instance": list(range(int(os.environ["RUNS"]) // 100))}
    def get_data(self): return {"x": 0.0}
""",
    "solvers/empty.py": """
from benchopt import BaseSolver
class Solver(BaseSolver):
    name = "empty"
    parameters = {"setting": list(range(100))}
    def set_objective(self, x): self.x = x
    def run(self, _): pass
    def get_result(self): return {"value": 0.0}
""",
}


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    memory: int

    def __str__(self) -> str:
        return f"{self.wall:.0f} s on the clock, peak {self.memory / 1e9:.2f} GB in all processes"


def measure(command: list[str], folder: str | Path, **env: str) -> Usage:
    """Run a command, and add up its whole tree of processes, those that outlive it included."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    began, before, memory = time.monotonic(), sum(os.times()[2:4]), 0
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, cwd=folder, env=os.environ | env, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            members = [process, *process.children(recursive=True)]
            memory = max(memory, sum(member.memory_full_info().pss for member in members))
        time.sleep(0.2)
    wall = time.monotonic() - began
    with suppress(ChildProcessError):
        while True:
            os.wait()
    if process.returncode:
        raise RuntimeError(f"{command} failed in {folder}")
    return Usage(sum(os.times()[2:4]) - before, wall, memory)


def tensorsweep(folder: str | Path, command: str = "run", *more: str) -> Usage:
    return measure([sys.executable, "-m", "tensorsweep", command, *more], folder)


def prepare(folder: str, experiment: dict[str, Any], **cluster: object) -> str:
    shutil.copy(SHIPPED / "config/starter/my_solver.py", folder)
    Path(folder, "sweep.yaml").write_text(
        json.dumps({"cluster": cluster, "experiments": {"e": experiment}})
    )
    return folder


def tiny(instances: int, settings: int) -> dict[str, Any]:
    """Ridge regression on 10 samples of 3×2."""
    return {
        "problem": "regression",
        "data": {"shape": [3, 2], "true_rank": 1, "n_samples": 10},
        "grid": {"alpha": {"from": 1e-3, "to": 10, "num": settings, "log": True}},
        "solvers": {"ridge": {"use": "my_solver.py:Ridge"}},
        "replicates": instances,
    }


def files(folder: str) -> int:
    return sum(len(names) for _, _, names in os.walk(folder))


def ours(runs: int, settings: int) -> tuple[Usage, int]:
    with TemporaryDirectory() as folder:
        return tensorsweep(prepare(folder, tiny(runs // settings, settings))), files(folder)


def xyzpy(runs: int) -> float:
    with TemporaryDirectory() as folder:
        return measure([sys.executable, "-c", XYZPY, str(runs)], folder).cpu


def benchopt(runs: int) -> float:
    with TemporaryDirectory() as folder:
        for name, text in BENCHOPT.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        command = [str(Path(sys.executable).with_name("benchopt")), "run", ".", "--no-plot"]
        return measure(command, folder, RUNS=str(runs)).cpu


def overhead() -> Iterator[Row]:
    peers = {
        "xyzpy": (xyzpy(20_000) - xyzpy(1000)) / 19_000,
        "benchopt": (benchopt(1100) - benchopt(100)) / 1000,
    }
    for settings, case in [(100, "200 instances × 100 settings"), (1, "an instance for each run")]:
        (small, _), (large, count) = ours(1000, settings), ours(20_000, settings)
        for peer, cost in peers.items():
            seconds = (large.cpu - small.cpu) / 19_000
            yield Row("an extra run", f"20,000 runs, {case}", seconds, peer, cost, f"{count} files")


def scaling() -> Iterator[Row]:
    usages: dict[str, list[Usage]] = {}
    for runs in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            prepare(folder, tiny(runs // 100, 100))
            for step in ("plan", "run", "run again", "status", "report"):
                usages.setdefault(step, []).append(tensorsweep(folder, step.split()[0]))
            count = files(folder)
    for step, (small, large) in usages.items():
        note = str(large)
        if step == "run":
            note += f"; {count} files"
        yield Row(f"`{step}`", "1,000,000 runs", large.cpu, "100,000 runs", small.cpu, note)


def parallel() -> Iterator[Row]:
    experiment = {
        "problem": "regression",
        "data": {"shape": [30, 30, 20], "true_rank": 3, "true_sparsity": 4},
        "grid": {"n_samples": [400, 800]},
        "solvers": {"tpgd": {"rank": 3, "sparsity": 14}, "pgd_tucker": {"rank": 3}},
        "replicates": 150,
    }
    whole, computing = [], []
    for cores in ("1", "2"):
        with TemporaryDirectory() as folder:
            # Not through `measure`, whose watching would be a third process on two cores.
            command = [sys.executable, "-m", "tensorsweep", "run", "--cores", cores]
            began = time.monotonic()
            subprocess.run(
                command, cwd=prepare(folder, experiment), check=True, capture_output=True
            )
            whole.append(time.monotonic() - began)
            batches = Ledger(Path(folder, LEDGER)).batches
            computing.append(batches[-1].time - batches[0].time)
    for part, (one, two) in {"first result to last": computing, "whole command": whole}.items():
        note = f"clock time; {one / two:.2f} times as fast"
        yield Row(f"two workers, {part}", "600 TPGD and PGD-Tucker runs", two, "one", one, note)


def rows(large: bool) -> Iterator[Row]:
    yield from overhead()
    if large:
        yield from scaling()
        yield from parallel()
