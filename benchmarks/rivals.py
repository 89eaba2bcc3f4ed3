"""What a run in R, Octave or another Python costs, through `tensorsweep run`.

That is the difference in CPU time between two sweeps of different sizes, over all processes and all
steps, divided by the difference in runs. It includes the fit, which is tiny.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row
from benchmarks.sweep import prepare, tensorsweep

SCRIPTS = {
    "rival.py": """
import numpy as np
def fit(X, y):
    return {"coef": np.linalg.lstsq(X.reshape(len(X), -1), y)[0].reshape(X.shape[1:])}
""",
    "rival.R": """
fit <- function(X, y) list(coef = array(qr.solve(matrix(X, nrow(X)), y), dim(X)[-1]))
""",
    "rival.m": """function fit = rival(X, y, parameters)
  fit.coef = reshape(X(:, :) \\ y, size(X)(2:end));
end
""",
}
RIVALS = {
    "R": ("Rscript", {"use": "rival.R:fit"}),
    "Octave": ("octave-cli", {"use": "rival.m"}),
    "another Python": (sys.executable, {"use": "rival.py:fit", "interpreter": sys.executable}),
}
FEW, MANY = 200, 5200


def cpu_seconds(solver: dict[str, str], runs: int) -> float:
    data = {"shape": [4, 3, 2], "true_rank": 1, "n_samples": 50}
    experiment = {"problem": "regression", "data": data, "solvers": {"s": solver}}
    with TemporaryDirectory() as folder:
        for name, text in SCRIPTS.items():
            Path(folder, name).write_text(text)
        return tensorsweep(prepare(folder, experiment | {"replicates": runs})).cpu


def extra_run(solver: dict[str, str]) -> float:
    return (cpu_seconds(solver, MANY) - cpu_seconds(solver, FEW)) / (MANY - FEW)


def rows(large: bool) -> Iterator[Row]:
    here = extra_run({"use": "rival.py:fit"})
    for name, (program, solver) in RIVALS.items():
        if shutil.which(program):
            case = "least squares, 50 samples of 4×3×2"
            yield Row(f"An extra run in {name}", case, extra_run(solver), "in our Python", here)
