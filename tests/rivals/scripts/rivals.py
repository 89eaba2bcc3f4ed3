import os
import time

import helper
import numpy as np


def least_squares(X, y, fault="", scale=1.0):
    if fault == "hang":
        time.sleep(600)
    if fault == "crash":
        os.kill(os.getpid(), 9)
    if fault in ("error", "warning"):
        helper.complain(fault)
    design = np.column_stack([np.ones(len(X)), X.reshape(len(X), -1)])
    solution = np.linalg.lstsq(design, y, rcond=None)[0] * scale * helper.shrinkage
    coef = solution[1:].reshape(X.shape[1:])
    return {"coef": coef, "intercept": solution[0], "corner": X[1, 0, 2, 1]}


def nearest(X, y):
    def predict(Z):
        return np.array([y[((X - z) ** 2).reshape(len(X), -1).sum(1).argmin()] for z in Z])

    return {"predict": predict}


def backproject(A, y):
    return {"signal": np.einsum("ki,kirc->krc", y, np.asarray(A))}


def first_samples(X, n_atoms):
    return {"components": X[: np.prod(n_atoms)]}


def darken(noisy, sigma):
    return {"image": noisy - sigma * (np.indices(noisy.shape)[0] + 1) / 10}


def draw(n, rng, shift=0, label="none", sizes=None):
    table = np.add.outer([1, 2], 10 * np.array(sizes))
    mean = rng.normal(size=n).mean() + shift
    return {"mean": mean, "positive": shift > 0, "unknown": None, "label": label, "table": table}
