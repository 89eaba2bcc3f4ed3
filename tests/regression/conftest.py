import numpy as np
import pytest

from tensorsweep.problems.api import Context
from tensorsweep.problems.regression.synthetic import Synthetic


@pytest.fixture
def draw():
    """(X, y, B) from the synthetic source, small and well determined unless told otherwise."""

    def make(seed=0, dtype=np.float32, **parameters):
        defaults = {"shape": (8, 7, 6), "true_rank": 2, "true_sparsity": 2, "n_samples": 200}
        instance = Synthetic(**defaults | parameters).instance(Context(seed))
        X = instance.train.X.astype(dtype)
        X.flags.writeable = False
        return X, instance.train.y, instance.truth.coef

    return make


@pytest.fixture
def error():
    return lambda estimate, truth: np.linalg.norm(estimate - truth) / np.linalg.norm(truth)
