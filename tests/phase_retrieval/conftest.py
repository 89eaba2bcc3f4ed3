import numpy as np
import pytest

from tensorsweep.problems.api import Context
from tensorsweep.problems.phase_retrieval.scoring import errors
from tensorsweep.problems.phase_retrieval.synthetic import Synthetic


@pytest.fixture(params=["real", "complex", "cdp"])
def measurement(request):
    return request.param


@pytest.fixture(scope="session")
def draw():
    """(A, y, truth) of a small exact-rank problem with no shared background."""

    def make(seed=0, **changes):
        defaults = {"shape": (20, 8, 7), "true_rank": 2, "true_frame_rank": (3, 4), "ratio": 2}
        instance = Synthetic(**defaults | changes).instance(Context(seed))
        return *instance.train, instance.truth

    return make


@pytest.fixture(scope="session")
def error():
    return lambda solver, truth: errors(solver.signal_, truth)["rel_error"]


@pytest.fixture(scope="session")
def normal():
    def make(rng, shape, dtype):
        real, imaginary = rng.standard_normal((2, *shape))
        return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)

    return make
