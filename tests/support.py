"""A user's folder, and the real commands run in it."""

import inspect
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import xarray as xr

from tensorsweep.sweep.aggregation.aggregate import aggregate
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.planner import make_plan

ROOT = Path(__file__).parents[1]
TIMES = ["seconds", "cpu_seconds"]
SWEEP_ONLY = """
import sys
from pathlib import Path
from tensorsweep.exits import exit_on_error
from tensorsweep.sweep.config.cluster import Cluster
from tensorsweep.sweep.execution.sweep import sweep
from tensorsweep.sweep.planning.planner import make_plan
with exit_on_error():
    plan = make_plan(Path(sys.argv[1]))
    sys.exit("\\n".join(sweep(plan, plan.cluster or Cluster(), int(sys.argv[2]))) or 0)
"""


def toy(**keys):
    return {"problem": "toy.py:PROBLEM", "solvers": {"mean": {}}} | keys


def require(program):
    """Skip without a system program, except in CI, which installs it."""
    if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def descendants(process, word):
    """The processes under one that a test started, whose command has `word` in it."""
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        try:
            found += [child] * (word in " ".join([child.name(), *child.cmdline()]))
        except psutil.NoSuchProcess:
            continue
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.started = []
        folder.mkdir(exist_ok=True)
        shutil.copy(ROOT / "tests/toy.py", folder)

    def write(self, experiment=None, file="sweep.yaml", **keys):
        """A config whose one experiment is named `e`, unless `experiments` is given."""
        (self.folder / file).write_text(json.dumps({"experiments": {"e": experiment}} | keys))

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def start(self, *command, **options):
        log = self.folder / f"output-{len(self.started)}.txt"
        with log.open("w") as file:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
                **options,
            )
        process.output = log.read_text
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        assert process.wait(400) == status, process.output()
        return process.output()

    def cli(self, *words, status=0):
        return self.finish(self.start("tensorsweep", *words), status)

    def start_sweep(self, cores=1, file="sweep.yaml", **options):
        """The sweep step alone, on real Dask, for tests that need no dataset or report."""
        return self.start(sys.executable, "-c", SWEEP_ONLY, file, str(cores), **options)

    def sweep(self, status=0, **options):
        return self.finish(self.start_sweep(**options), status)

    def ledger(self):
        return Ledger(self.folder / "results/ledger")

    def plan(self, file="sweep.yaml"):
        return make_plan(self.folder / file)

    def results(self, file="sweep.yaml"):
        plan = self.plan(file)
        return aggregate(plan, plan.experiments[0], self.ledger())

    def open(self, name="e"):
        return xr.open_zarr(self.folder / f"results/{name}.zarr").load()

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


def sized(solver):
    """A solver, told the model's size if it has no default, as the published ones are."""
    sizes = {"rank": 2, "frame_rank": 2, "sparsity": 3}
    needed = [k for k, p in inspect.signature(solver).parameters.items() if p.default is p.empty]
    return solver(**{name: sizes[name] for name in needed})
