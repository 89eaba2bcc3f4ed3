import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorsweep.errors import InputError
from tensorsweep.problems.splits import (
    Samples,
    assign_test,
    nested_subset,
    validation_folds,
)
from tensorsweep.solvers.supervised.folds import assign_folds

seeds = st.integers(0, 10**6)


def strata_of(sizes, rng):
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


@given(st.lists(st.integers(2, 40), min_size=1, max_size=4), st.floats(0.05, 0.95), seeds)
def test_a_test_set_takes_its_share_of_each_class(sizes, fraction, seed):
    rng = np.random.default_rng(seed)
    strata = strata_of(sizes, rng)
    counts = np.bincount(strata[assign_test(strata, None, fraction, rng)])
    assert (abs(counts - fraction * np.array(sizes)) <= 1).all()
    assert (counts >= 1).all() and (counts < sizes).all()


@given(st.lists(st.integers(2, 30), min_size=2, max_size=4), st.booleans(), seeds)
def test_validation_folds_partition_and_keep_groups_whole(sizes, grouped, seed):
    rng = np.random.default_rng(seed)
    y = np.tile(strata_of(sizes, rng), 2)
    groups = np.arange(len(y)) % sum(sizes) if grouped else None
    train = Samples(np.arange(len(y))[:, None], y, groups)
    seen = []
    for fit, check in validation_folds(train, 4, rng, stratify=True):
        assert sorted([*fit.X[:, 0], *check.X[:, 0]]) == list(range(len(y)))
        assert set(fit.y) == set(y) and (y[check.X[:, 0]] == check.y).all()
        assert not grouped or not set(fit.groups) & set(check.groups)
        seen += check.X[:, 0].tolist()
    assert sorted(seen) == list(range(len(y)))


def test_grouped_splits_vary_and_hit_their_share():
    groups = np.repeat(np.arange(24), np.arange(1, 25))
    strata = groups % 3
    masks = [assign_test(strata, groups, 0.25, np.random.default_rng(k)) for k in range(30)]
    assert len({mask.tobytes() for mask in masks}) == 30
    assert np.mean(masks) == pytest.approx(0.25, abs=0.015)
    for mask in masks:
        assert not set(groups[mask]) & set(groups[~mask])
        assert set(strata[~mask]) == {0, 1, 2}


def test_few_groups_still_fill_every_part():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(5), 3)
    assert set(assign_folds(groups % 2, groups, 5, rng)) == set(range(5))
    assert assign_test(np.zeros(6, int), groups[:6], 0.1, rng).sum() == 3


def test_subsets_are_nested_and_in_proportion():
    strata = strata_of([60, 20, 4], np.random.default_rng(0))
    small, large = (nested_subset(strata, n, np.random.default_rng(1)) for n in (3, 42))
    assert set(small) < set(large)
    assert sorted(strata[small]) == [0, 1, 2]
    assert np.bincount(strata[large]).tolist() == [30, 10, 2]


def test_one_group_is_validated_on_single_samples():
    train = Samples(np.zeros((6, 2)), np.arange(6.0), np.zeros(6))
    with pytest.warns(UserWarning, match="groups are too few"):
        folds = list(validation_folds(train, 3, np.random.default_rng(0)))
    assert sorted(y for _, check in folds for y in check.y) == list(range(6))


def test_two_samples_cannot_be_validated():
    train = Samples(np.zeros((2, 2)), np.arange(2.0))
    with pytest.raises(InputError, match="too few to validate"):
        list(validation_folds(train, 3, np.random.default_rng(0)))
