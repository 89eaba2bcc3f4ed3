"""Whether `auto`'s coefficient intervals cover, and permutation p-values are uniform on null data.

Studies go through the product's own planner, runs and aggregation, in this process. Run it as
`python -m benchmarks.calibration`.
"""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.stats import chisquare
from threadpoolctl import threadpool_limits

from benchmarks.conclusions import run_in_process
from tensorsweep.results.store import P_VALUE, Results
from tensorsweep.sweep.aggregation.permutations import with_p_values

UNIT = {"design_variance": "unit", "true_rank": 2, "n_samples": 200, "noise": 5}
TRUTHS: dict[str, dict[str, Any]] = {
    "8×7, rank 2": UNIT | {"shape": [8, 7]},
    "6×6, full rank": UNIT | {"shape": [6, 6], "true_rank": 6, "core": "gaussian"},
    "12×9, rank 2, correlated": UNIT | {"shape": [12, 9], "correlation": 0.5},
    "20×20×10, rank 2, sparse": UNIT | {"shape": [20, 20, 10], "true_sparsity": 4, "noise": 1},
    "16×16, a disk": {"shape": [16, 16], "pattern": "disk", "n_samples": 300, "noise": 0.05},
    "24×24, scattered ones": UNIT
    | {"source": "binary_factors", "shape": [24, 24], "true_rank": 5, "true_density": 0.05}
    | {"noise": 1, "n_samples": 250},
}
REPLICATES, DATASETS, SHUFFLES, SAMPLES = 20, 200, 19, 80


def study(experiment: dict[str, Any], seed: int = 0) -> Results:
    Path("study.yaml").write_text(json.dumps({"seed": seed, "experiments": {"e": experiment}}))
    return with_p_values(run_in_process(Path("study.yaml")))


def coverage_row(name: str) -> str:
    experiment = {"problem": "regression", "data": TRUTHS[name], "solvers": {"auto": {}}}
    data = study(experiment | {"replicates": REPLICATES}).data
    error, coverage = float(data["rel_error"].median()), float(data["coef_coverage"].mean())
    return f"| {name} | {error:.2g} | {coverage:.1%} |"


def null_p_value(problem: str, design: str, seed: int) -> float:
    """X says nothing of y, beyond a covariate or a group that they share."""
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((SAMPLES, 3, 4)), rng.standard_normal(SAMPLES)
    arrays = {}
    if design == "a confounder":
        z = arrays["covariates"] = rng.standard_normal(SAMPLES)
        X, y = X + z[:, None, None], y + z
    elif design == "groups":
        group = arrays["groups"] = np.arange(SAMPLES) // 2
        X, y = X + 2 * rng.standard_normal(X.shape)[group], y[group]
    arrays |= {"x": X, "y": y if problem == "regression" else y > 0}
    np.savez(f"{seed}.npz", allow_pickle=False, **arrays)
    data = {"source": "file"} | {key: {"path": f"{seed}.npz", "key": key} for key in arrays}
    experiment = {"problem": problem, "data": data, "solvers": {"ridge": {"alpha": 1.0}}}
    results = study(experiment | {"replicates": 1, "permutations": SHUFFLES}, seed)
    p = results.data[P_VALUE.format("test_r2" if problem == "regression" else "auc")]
    return float(p.sel(solver="ridge"))


def null_row(problem: str, design: str) -> str:
    p = np.array([null_p_value(problem, design, seed) for seed in range(DATASETS)])
    fifths = np.bincount(np.ceil(p * 5 - 1e-9).astype(int) - 1, minlength=5)
    counts, uniform = ", ".join(map(str, fifths)), chisquare(fifths).pvalue
    return f"| {problem}, {design} | {np.mean(p <= 0.05):.1%} | {counts} | {uniform:.2f} |"


def main() -> None:
    with TemporaryDirectory() as scratch, chdir(scratch), threadpool_limits(1):
        print("| Truth | Relative error | Non-zeros covered |\n|---|--:|--:|")
        for name in TRUTHS:
            print(coverage_row(name), flush=True)
        print("\n| Null data | p ≤ 0.05 | By fifths of p | χ² test of uniformity |")
        print("|---|--:|---|--:|")
        for problem in ("regression", "classification"):
            for design in ("plain", "a confounder", "groups"):
                print(null_row(problem, design), flush=True)


if __name__ == "__main__":
    main()
