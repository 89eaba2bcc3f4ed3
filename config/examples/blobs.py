"""A data generator and a metric of your own, for a built-in problem."""

from typing import Any

import numpy as np

from tensorsweep.problems.api import Context, Instance, Source
from tensorsweep.problems.splits import Samples, TestSets


class Blob(Source):
    """Images whose response is the sum over a round patch."""

    shape: tuple[int, int] = (10, 10)
    radius: float = 3.0
    n_samples: int = 100

    def instance(self, context: Context) -> Instance:
        rows, cols = np.indices(self.shape)
        patch = np.hypot(rows - rows.mean(), cols - cols.mean()) <= self.radius

        def samples(rng: np.random.Generator, count: int) -> Samples:
            images = rng.standard_normal((count, *self.shape))
            return Samples(images, images[:, patch].sum(axis=1))

        train = samples(context.rng("design"), self.n_samples)
        test = samples(context.rng("test"), 2000)
        return Instance(train, TestSets(test, rows=[np.arange(len(test))], coef=patch))


def largest_weight(fitted: Any, instance: Instance) -> float:
    return np.abs(fitted.coef_).max()
