"""How often a difference is called clear when there is none, and when there is one.

Each trial is a new dataset or seed. It goes through the product's own planner, splits, scoring,
aggregation and statistics, in this process. Run it as `python -m benchmarks.conclusions`.
"""

import argparse
import json
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.averaging import averaged
from tensorsweep.results.statistics.standings import standings
from tensorsweep.results.store import Results
from tensorsweep.sweep.aggregation.aggregate import aggregate
from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution.fitting import runner
from tensorsweep.sweep.ledger.records import Batch
from tensorsweep.sweep.ledger.segments import Ledger
from tensorsweep.sweep.planning.planner import make_plan
from tensorsweep.sweep.planning.workload import find_workload

SAMPLES, COLUMNS = 80, 5
SOLVER = Path(__file__).with_name("row_ridge.py")


@dataclass(frozen=True)
class Case:
    name: str
    replicates: int
    data: dict[str, Any] = field(default_factory=dict)
    weights: tuple[float, ...] = (1, 1)
    """The coefficients in each row of a sample, beside noise of deviation 1. A solver has a row."""
    options: dict[str, Any] = field(default_factory=dict)
    drawn: bool = False
    trials: int = 200


GRID = {"n_samples": [20, 40, 80, 160], "noise": [0.5, 1, 2]}
FIVE, WEAK, DOUBLE = (1,) * 5, (0.2, 0.2), (2, 1)
K_FOLD, GIVEN, LEAVE_ONE = {"split": "k_fold"}, {"split": "given"}, {"split": "leave_one_out"}
ON_GRID: dict[str, Any] = {"options": {"grid": GRID}, "drawn": True}
CASES = [
    Case("Fresh draws, 20", 20, drawn=True, trials=400),
    Case("Fresh draws, 20, means", 20, drawn=True, options={"statistic": "mean"}, trials=400),
    Case("Fresh draws, 6; 5 solvers on 12 points", 6, weights=FIVE, trials=400, **ON_GRID),
    Case("Fresh draws, 20; 5 solvers on 12 points", 20, weights=FIVE, **ON_GRID),
    Case("Random splits, 50", 50),
    Case("5 folds, once", 1, K_FOLD),
    Case("5 folds, 10 times", 10, K_FOLD),
    Case("Given split, 5 repeats", 5, GIVEN),
    Case("Leave-one-out", 1, LEAVE_ONE),
    Case("Power: random splits, 50", 50, weights=DOUBLE),
    Case("Random splits, 50; weak signal", 50, weights=WEAK),
    Case("Random splits, 50; trained on 30", 50, {"n_samples": 30}),
    Case("5 folds, 10 times; weak signal", 10, K_FOLD, WEAK),
    Case("Given split; weak signal", 1, GIVEN, WEAK),
    Case("Leave-one-out; weak signal", 1, LEAVE_ONE, WEAK),
    Case("Power: 5 folds, 10 times", 10, K_FOLD, DOUBLE),
    Case("Power: given split", 1, GIVEN, DOUBLE),
    Case("Power: leave-one-out", 1, LEAVE_ONE, DOUBLE),
    Case(
        "Power: fresh draws, 20; 5 solvers on 12 points",
        20,
        weights=(2, 1, 1, 1, 1),
        trials=50,
        **ON_GRID,
    ),
]


def run_in_process(config: Path) -> Results:
    """The first experiment of a config, computed round by round into a ledger in memory."""
    plan, ledger = make_plan(config), Ledger(Path("no ledger"))
    experiment = plan.experiments[0]
    options = experiment.options
    assert options
    store = Store(options.store)
    ledger.batches.append(Batch(plan.config, experiment.name, "", 0.0, 0.0, []))
    while todo := find_workload(plan, experiment, ledger, 0).todo:
        instance = trial = None
        for index in todo:
            point, setting, replicate = index
            if instance != (point, replicate):
                instance = point, replicate
                trial = runner.make_trial(
                    options, experiment.points[point], replicate, plan.folder, store, False
                )
            key = experiment.key(index)
            run, _, _, fits = runner.compute(trial, options, experiment.settings[setting], key)
            run.scores = {m.id: runner.measure(m, trial, fits) for m in options.metrics} or None
            ledger.runs[key] = run
    return aggregate(plan, experiment, ledger)


def trial(case: Case, seed: int) -> Results:
    """One study, in the working directory."""
    data: dict[str, Any] = {"source": f"{SOLVER}:Rows", "weights": case.weights}
    if not case.drawn:
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((SAMPLES, len(case.weights), COLUMNS))
        y = X.sum(2) @ case.weights + rng.standard_normal(SAMPLES)
        np.savez(f"{seed}.npz", X=X, y=y, test=np.arange(SAMPLES) < SAMPLES // 4)
        arrays = {"x": "X", "y": "y"} | ({"test": "test"} if case.data == GIVEN else {})
        data = {name: {"path": f"{seed}.npz", "key": key} for name, key in arrays.items()}
        data |= {"source": "file"} | case.data
    solvers = {f"row{k}": {"use": f"{SOLVER}:RowRidge", "row": k} for k in range(len(case.weights))}
    experiment = {"problem": "regression", "data": data, "solvers": solvers, "headline": "test_r2"}
    experiment |= {"replicates": case.replicates} | case.options
    Path("study.yaml").write_text(json.dumps({"seed": seed, "experiments": {"study": experiment}}))
    return run_in_process(Path("study.yaml"))


def any_clear(results: Results) -> bool:
    """Whether the page would call any difference clear, at a grid point or over the grid."""
    table = standings(averaged(ResultGrid.of(results)), "test_r2")
    return bool(table.behind.any() or table.beats_overall.any()) and table.tests > 0


def row(case: Case) -> str:
    with TemporaryDirectory() as scratch, chdir(scratch), threadpool_limits(1):
        found = sum(any_clear(trial(case, seed)) for seed in range(case.trials))
    return f"| {case.name} | {found / case.trials:.1%} ({found} of {case.trials}) |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="only the cases with these words")
    words = parser.parse_args().words
    print("| Replicates | Studies with a clear finding |\n|---|--:|")
    for case in CASES:
        if words in case.name:
            print(row(case), flush=True)


if __name__ == "__main__":
    main()
