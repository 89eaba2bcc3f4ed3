"""Least squares in R, Octave and Python, on a tensor with three unequal modes."""

import shutil
from pathlib import Path

import numpy as np
from tests.support import require

SCRIPTS = Path(__file__).with_name("scripts")


def check_least_squares_agree(project, **config):
    require("Rscript")
    require("octave-cli")
    shutil.copytree(SCRIPTS, project.folder, dirs_exist_ok=True)
    uses = {"r": "rivals.R:least_squares", "m": "least_squares.m", "py": "rivals.py:least_squares"}
    data = {"shape": [2, 4, 3], "true_rank": 2, "n_samples": 60}
    solvers = {label: {"use": use} for label, use in uses.items()}
    experiment = {"problem": "regression", "data": data, "solvers": solvers, "replicates": 2}
    project.write(experiment, **config)
    project.sweep()
    results = project.results()
    errors = results.data.rel_error.values
    assert (errors < 0.05).all()
    np.testing.assert_allclose(errors, errors[[2, 2, 2]], rtol=1e-6)
    for label in ("r", "m"):
        coefs = (results.estimate(solver=solver)["coef"] for solver in (label, "py"))
        np.testing.assert_allclose(*coefs, rtol=1e-6)
