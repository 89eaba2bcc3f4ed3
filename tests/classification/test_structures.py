"""The pieces of the alternating loop, against dense versions of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from tensorsweep.solvers.supervised.glm.cp import CPStructure
from tensorsweep.solvers.supervised.glm.newton import newton_step
from tensorsweep.solvers.supervised.glm.structure import Penalty
from tensorsweep.solvers.supervised.glm.tucker import TuckerStructure
from tensorsweep.solvers.supervised.losses import LOGISTIC, Risk, hinge

shapes = st.lists(st.integers(1, 5), min_size=2, max_size=5).map(tuple)
kinds = st.sampled_from([CPStructure, TuckerStructure])


def random_structure(kind, shape, level, rng):
    rank = level if kind is CPStructure else [min(level, size) for size in shape]
    start = kind.approximating(rng.standard_normal(shape), kind.checked_rank(rank, shape))
    return kind([rng.standard_normal(block.shape) * rng.uniform(0.1, 5) for block in start.blocks])


@given(kinds, shapes, st.integers(1, 4))
def test_every_design_gives_the_dense_inner_product_as_the_blocks_change(kind, shape, level):
    rng = np.random.default_rng(0)
    structure, X = random_structure(kind, shape, level, rng), rng.standard_normal((7, *shape))
    X.flags.writeable = False
    for k, design in enumerate(structure.designs(X)):
        structure.blocks[k] = rng.standard_normal(structure.blocks[k].shape)
        dense = np.tensordot(X, structure.tensor(), len(shape))
        np.testing.assert_allclose(design @ structure.blocks[k].ravel(), dense, atol=1e-7)
        design[:] = np.nan  # The loop overwrites each design.
    assert k == len(structure.blocks) - 1


@given(kinds, shapes, st.integers(1, 4), st.sampled_from([0.0, 0.3, 30.0]))
def test_balancing_keeps_the_tensor_and_never_raises_the_penalty(kind, shape, level, l1):
    structure = random_structure(kind, shape, level, np.random.default_rng(1))
    penalty, tensor = Penalty(1.0, l1), structure.tensor()
    before = sum(map(penalty.value, structure.blocks))
    structure.balance(penalty)
    np.testing.assert_allclose(structure.tensor(), tensor, atol=1e-9 * np.abs(tensor).max())
    assert sum(map(penalty.value, structure.blocks)) <= before * (1 + 1e-12)


def test_the_balanced_penalty_of_a_matrix_is_its_nuclear_norm():
    structure = random_structure(CPStructure, (6, 5), 3, np.random.default_rng(2))
    structure.balance(Penalty(1.0))
    assert structure.squared_norm() / 2 == pytest.approx(np.linalg.norm(structure.tensor(), "nuc"))


@pytest.mark.parametrize("loss", [LOGISTIC, hinge(0.25), hinge(0.01)])
def test_derivatives_match_finite_differences(loss):
    margins, step = np.linspace(-3, 3, 61), 1e-6
    slope, curvature = loss.derivatives(margins)
    rise = loss.value(margins + step) - loss.value(margins - step)
    bend = loss.derivatives(margins + step)[0] - loss.derivatives(margins - step)[0]
    np.testing.assert_allclose(slope, rise / (2 * step), atol=1e-6)
    np.testing.assert_allclose(curvature, bend / (2 * step), atol=1e-5)


def test_the_smooth_hinge_is_within_its_bound_even_at_huge_margins():
    margins = np.r_[-1e300, np.linspace(-3, 3, 61), 1e300]
    gap = hinge(0.1).value(margins) - np.maximum(1 - margins, 0)
    assert gap.min() >= 0
    assert gap.max() == pytest.approx(0.1 * np.log(2))


@pytest.mark.parametrize(("n", "entries", "l1"), [(80, 6, 0.0), (15, 40, 0.0), (80, 12, 4.0)])
def test_newton_steps_reach_scikit_learns_optimum(n, entries, l1):
    rng = np.random.default_rng(3)
    Z, weights = rng.standard_normal((n, entries)), rng.uniform(0.5, 2, n)
    signs = np.sign(Z[:, 0] + rng.standard_normal(n) + 0.5)
    theta, scores = np.zeros(entries), np.zeros(n)
    for _ in range(40):
        risk = Risk(LOGISTIC, signs, weights)
        theta, scores, freedom = newton_step(Z.copy(), theta, scores, risk, Penalty(2.0, l1))
    peer = LogisticRegression(
        C=1 / (2 + l1), l1_ratio=l1 / (2 + l1), solver="saga", tol=1e-10, max_iter=10**4
    ).fit(Z, signs, sample_weight=weights)
    np.testing.assert_allclose(theta, peer.coef_[0], atol=1e-5)
    np.testing.assert_allclose(scores, peer.decision_function(Z), atol=1e-5)
    np.testing.assert_array_equal(theta == 0, peer.coef_[0] == 0)

    curvature = risk.derivatives(scores)[1]
    centred = (Z - np.average(Z, axis=0, weights=curvature))[:, theta != 0]
    values = np.linalg.eigvalsh(centred.T * curvature @ centred)
    assert freedom == pytest.approx(np.sum(values / (values + 2)), rel=0.01)
