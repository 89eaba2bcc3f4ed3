"""From an edit to its report, beside a Snakemake workflow of one rule that copies a file."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Row
from benchmarks.sweep import prepare, tensorsweep, tiny

ONE_RULE = 'rule copy:\n    input: "a"\n    output: "b"\n    shell: "cp a b"\n'
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
TENSORSWEEP = [sys.executable, "-m", "tensorsweep"]
REPEATS = 5
_edits = count()


def clock(command: list[str], folder: str) -> float:
    began = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.monotonic() - began


def edit(file: Path) -> None:
    with file.open("a") as source:
        source.write(f"\nEDIT = {next(_edits)}\n")


def alternating(ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[float, float]:
    times = [(ours(), theirs()) for _ in range(REPEATS)]
    return median(pair[0] for pair in times), median(pair[1] for pair in times)


def watched_edit(watcher: "subprocess.Popen[str]", file: Path | None) -> float:
    assert watcher.stderr
    time.sleep(1)
    began = time.monotonic()
    if file:
        edit(file)
    next(line for line in watcher.stderr if line.endswith("Watching.\n"))
    return time.monotonic() - began


def edit_loop() -> Iterator[Row]:
    with TemporaryDirectory() as folder, TemporaryDirectory() as plain:
        Path(plain, "Snakefile").write_text(ONE_RULE)
        solver, run = Path(folder, "my_solver.py"), [*TENSORSWEEP, "run", "--cores", "2"]
        clock([*TENSORSWEEP, "init"], folder)
        clock(run, folder)

        def one_rule() -> float:
            edit(Path(plain, "a"))
            return clock(SNAKEMAKE, plain)

        def edited() -> float:
            edit(solver)
            return clock(run, folder)

        case, note = "the starter's 30 plug-in runs", "clock time"
        ours, theirs = alternating(edited, one_rule)
        yield Row("from an edit to its report", case, ours, "one rule", theirs, note)
        ours, theirs = alternating(lambda: clock(run, folder), lambda: clock(SNAKEMAKE, plain))
        yield Row("a rerun with nothing to do", "the starter", ours, "one rule", theirs, note)
        command = [*run, "--watch"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as watcher:
            try:
                watched_edit(watcher, None)
                ours, theirs = alternating(lambda: watched_edit(watcher, solver), one_rule)
            finally:
                watcher.send_signal(signal.SIGINT)
        yield Row("the same under `--watch`", case, ours, "one rule", theirs, note)


def extra_experiment() -> Iterator[Row]:
    seconds = []
    for number in (1, 9):
        with TemporaryDirectory() as folder:
            experiments = {f"e{k}": tiny(5, 3) for k in range(number)}
            for k, experiment in enumerate(experiments.values()):
                experiment["data"]["n_samples"] += k
            Path(prepare(folder, {}), "sweep.yaml").write_text(
                json.dumps({"experiments": experiments})
            )
            seconds.append(tensorsweep(folder).cpu)
    extra = (seconds[1] - seconds[0]) / 8
    yield Row("an extra small experiment", "15 runs", extra, "the first", seconds[0], "CPU time")


def rows(large: bool) -> Iterator[Row]:
    yield from edit_loop()
    yield from extra_experiment()
