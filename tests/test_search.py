"""The search over model sizes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorsweep.algebra.tucker_manifold import attainable
from tensorsweep.solvers.search import Candidate, Search, growing, growing_ranks, lower_ranks


def scripted(loss, **options):
    """A search in which every observation has the loss `loss(size)`, and the sizes it fits."""
    fitted = []

    def fit(size, start):
        fitted.append((size, start))
        return Candidate(size, f"model {size}", np.full(10, loss(size)))

    return Search(fit, **options), fitted


def test_a_path_survives_one_miss_and_starts_from_the_best():
    search, fitted = scripted([5.0, 6.0, 3.0, 3.0, 4.0, 0.0].__getitem__)
    assert search.grow(range(6))
    assert search.best.size == 2
    assert fitted == [(0, None), (1, "model 0"), (2, "model 0"), (3, "model 2"), (4, "model 2")]
    assert not search.grow(range(5))
    assert len(fitted) == 5


def test_an_exact_fit_ends_the_growth_and_shrinks_to_the_least_ranks():
    def loss(ranks):
        return 1e-20 / sum(ranks) + sum(np.maximum(np.subtract((3, 2, 2), ranks), 0))

    search, fitted = scripted(loss, floor=1e-12)
    search.grow(growing_ranks((9, 9, 9)))
    assert len(fitted) == 3
    assert search.shrink(lower_ranks)
    assert search.best.size == (3, 2, 2)


def test_small_losses_do_not_add_up_while_shrinking():
    search, _ = scripted(lambda size: 1 + 0.04 * (9 - size), tol=0.1)
    search.grow([9])
    search.shrink(lambda size: [size - 1])
    assert search.best.size == 7


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_failed_fit_loses_to_any_other(bad):
    search, _ = scripted([bad, 2.0, bad].__getitem__)
    search.grow(range(3))
    assert search.best.size == 1


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 200), st.floats(1e-6, 1e6), st.sampled_from([0.4, 0.6]))
def test_the_margin_is_half_a_paired_standard_error(seed, n, unit, errors):
    shared, gains = np.random.default_rng(seed).standard_normal((2, n))
    gains += errors * gains.std(ddof=1) / np.sqrt(n) - gains.mean()
    others = unit * (100 + 10 * shared)
    assert scripted(None)[0].clearly_better(others - unit * gains, others) == (errors > 0.5)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_ranks_are_attainable_and_span_the_shape(shape):
    ladder = growing_ranks(shape)
    assert (ladder[0], ladder[-1]) == ((1,) * len(shape), attainable(shape))
    assert all(r == attainable(r) for ranks in ladder for r in [ranks, *lower_ranks(ranks)])
    assert growing(shape[0])[-1] == shape[0]
