"""A problem that costs microseconds, with solvers that misbehave on request."""

import ctypes
import os
import re
import time

import numpy as np

from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Instance, Layout, Protocol, Score, Source
from tensorsweep.problems.spec import Problem
from tensorsweep.results.meta import Metric


def normal(rng, count):
    return rng.standard_normal(count)


class Noisy(Source):
    n_samples: int = 10
    noise: float = 1.0
    true_level: float = 1.0
    shape: tuple[int, ...] = (4,)
    nbytes: int = 0

    def layout(self, context):
        return Layout(self.shape, self.nbytes)

    def instance(self, context):
        values = self.true_level + self.noise * context.draw("noise", normal, self.n_samples)
        return Instance((values,), self.true_level)


class Estimation(Protocol):
    def score(self, fitted, instance):
        error = abs(fitted.level_ - instance.truth)
        return Score({"error": error}, lambda: {"level": np.array([fitted.level_])})

    def folds(self, train, count, rng):
        for rows in np.array_split(rng.permutation(len(train[0])), count):
            yield (np.delete(train[0], rows),), train[0][rows]

    def loss(self, fitted, held_out):
        return np.mean((held_out - fitted.level_) ** 2)


class Mean:
    def __init__(self, shrink: float = 0.0, rank=1, sleep=0.0, fault="none", robust=False):
        self.shrink, self.rank, self.sleep, self.fault = shrink, rank, sleep, fault

    def check_shape(self, shape):
        if self.rank > shape[0]:
            raise InfeasibleError("the rank is too high")

    def fit(self, values):
        if self.sleep:
            time.sleep(self.sleep)
        self.level_ = values.mean() * (1 - self.shrink)
        if self.fault != "none" and not os.access("cured", os.F_OK):
            getattr(self, self.fault)(values)

    def raises(self, values):
        raise RuntimeError("<b>broken</b>")

    def exits(self, values):
        raise SystemExit(3)

    def nan(self, values):
        self.level_ = np.nan

    def unsettled(self, values):
        self.converged_ = False

    def overwrites(self, values):
        values -= 100

    def random(self, values):
        self.level_ += np.random.rand()  # noqa: NPY002

    def hangs(self, values):
        re.match("(a*)*b", "a" * 100)  # in C, holding the GIL

    def segfaults(self, values):
        ctypes.string_at(0)

    def hoards(self, values):
        self.hoard = [np.ones(10_000_000) for _ in range(25)]
        time.sleep(5)


PROBLEM = Problem(
    Estimation, {"synthetic": Noisy}, {"mean": Mean}, {"error": Metric(label="error")}
)
