"""The published dictionary learners against textbook loops, which use nothing of ours.

In them atoms and samples are columns, as in the papers: Y ≈ DX.
"""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import orthogonal_mp
from sklearn.utils.estimator_checks import check_estimator

from tensorsweep.problems.api import Context
from tensorsweep.problems.dictionary.scoring import score
from tensorsweep.problems.dictionary.synthetic import Synthetic
from tensorsweep.solvers.published.dictionary import (
    KHOSVD,
    BCDPublished,
    GradTensor,
    KroneckerDL,
    KSVDPublished,
    SeDiLPublished,
    STARKPublished,
    SuKro,
    TeFDiLPublished,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:Orthogonal matching pursuit ended"
)
M, P, N, SPARSITY, ROUNDS = (4, 3), (5, 4), 150, 2, 3
SAMPLES = np.random.default_rng(1).standard_normal((N, *M))
SAMPLES /= np.abs(SAMPLES).max()
Y = SAMPLES.reshape(N, -1).T
KINDS = [KSVDPublished, SeDiLPublished, BCDPublished, STARKPublished, TeFDiLPublished]
KINDS += [GradTensor, KHOSVD, SuKro, KroneckerDL]


def normalise(D):
    return D / np.linalg.norm(D, axis=0)


def pi(D):
    return D.reshape(*M, *P).transpose(0, 2, 1, 3).reshape(M[0] * P[0], -1)


def pi_inverse(T):
    return T.reshape(M[0], P[0], M[1], P[1]).transpose(0, 2, 1, 3).reshape(M[0] * M[1], -1)


def threshold(T, level):
    U, s, Vt = np.linalg.svd(T, full_matrices=False)
    return U * np.maximum(s - level, 0) @ Vt


def start_factors(rank=1):
    """[mode][term], from fibres of the samples."""
    rng, factors = np.random.default_rng(0), []
    for k in range(2):
        fibres = np.moveaxis(SAMPLES, k + 1, 0).reshape(M[k], -1)
        drawn = normalise(fibres[:, rng.choice(fibres.shape[1], rank * P[k], replace=False)])
        factors.append(np.hsplit(drawn, rank))
    return factors


def total(factors):
    return sum(map(np.kron, *factors))


def alternate(D, update):
    for _ in range(ROUNDS):
        D = normalise(update(D, orthogonal_mp(D, Y, n_nonzero_coefs=SPARSITY)))
    return D


def singular_pair(E):
    U, s, Vt = np.linalg.svd(E)
    return U[:, 0], s[0] * Vt[0]


def rank_one_hosvd(E):
    T = E.reshape(*M, -1)
    u, v, w = (
        np.linalg.svd(np.moveaxis(T, k, 0).reshape(T.shape[k], -1))[0][:, 0] for k in range(3)
    )
    return np.kron(u, v), (np.kron(u, v) @ E @ w) * w


def ksvd(rank_one=singular_pair):
    def update(D, X):
        for k in range(len(X)):
            users = np.abs(X[k]) > 1e-9
            X[k] = 0
            D[:, k], X[k, users] = rank_one((Y - D @ X)[:, users])
        return D

    drawn = Y[:, np.random.default_rng(0).choice(N, P[0] * P[1], replace=False)]
    return alternate(np.transpose([rank_one(y[:, None])[0] for y in drawn.T]), update)


def blocks(rank=1, gradient_steps=0):
    factors = start_factors(rank)

    def update(D, X):
        X = X / np.linalg.norm(total(factors), axis=0)[:, None]
        for k, r in np.ndindex(2, rank):
            block, columns = factors[k][r].ravel(), []
            factors[k][r] = np.zeros((M[k], P[k]))
            rest = (total(factors) @ X).ravel()
            for unit in np.eye(block.size):
                factors[k][r] = unit.reshape(M[k], P[k])
                columns.append((total(factors) @ X).ravel() - rest)
            Z, target = np.transpose(columns), Y.ravel() - rest
            for _ in range(gradient_steps):
                block = block - Z.T @ (Z @ block - target) / np.linalg.norm(Z, 2) ** 2
            block = block if gradient_steps else np.linalg.lstsq(Z, target)[0]
            factors[k][r] = block.reshape(M[k], P[k])
        if rank == 1:
            factors[:] = [[normalise(F)] for (F,) in factors]
        return total(factors)

    return alternate(normalise(total(factors)), update)


def tefdil(rank):
    def update(D, X):
        free = Y @ X.T @ np.linalg.inv(X @ X.T + 0.01 * np.linalg.norm(X @ X.T) * np.eye(len(X)))
        U, s, Vt = np.linalg.svd(pi(free))
        return pi_inverse(U[:, :rank] * s[:rank] @ Vt[:rank])

    return alternate(normalise(total(start_factors(rank))), update)


def stark():
    weight = np.linalg.norm(Y) ** 1.5 / 10
    gamma = weight / 0.5

    def update(D, X):
        W, A = np.array([pi(D)] * 2), np.zeros((2, *pi(D).shape))
        for _ in range(10):
            pulled = Y @ X.T + pi_inverse(np.sum(A + gamma * W, axis=0))
            D = pulled @ np.linalg.inv(X @ X.T + 2 * gamma * np.eye(len(X)))
            W = np.array([threshold(pi(D) - a / gamma, weight / gamma) for a in A])
            A = A - gamma * (pi(D) - W)
        return D

    return alternate(total(start_factors()), update)


def sukro():
    """By proximal gradient steps, which reach the same minimum as ADMM."""

    def update(D, X):
        weight, step = 0.05 * np.sum(X**2) / np.sqrt(len(X)), 1 / np.linalg.norm(X, 2) ** 2
        for _ in range(600):
            D = pi_inverse(threshold(pi(D - step * (D @ X - Y) @ X.T), step * weight))
        return D

    return alternate(total(start_factors()), update)


def sedil(steps):
    """On one vector that holds the codes and then the atoms. The gradient is by complex steps."""
    sizes = [N * P[0] * P[1], *[M[0]] * P[0], *[M[1]] * P[1]]
    atoms = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])[1:]
    weight = 0.1 / (P[0] * P[1])

    def unpack(x):
        rows = [x[atom] for atom in atoms]
        return x[: sizes[0]].reshape(-1, N), np.transpose(rows[: P[0]]), np.transpose(rows[P[0] :])

    def f(x):
        X, *factors = unpack(x)
        fit = np.sum((np.kron(*factors) @ X - Y) ** 2) / 2 + weight * np.log(1 + 100 * X**2).sum()
        return fit - 2 * N * weight * sum(
            np.log(1 - np.triu(F.T @ F, 1) ** 2).sum() for F in factors
        )

    def gradient(x):
        X, D = unpack(x)[0], np.kron(*unpack(x)[1:])
        codes = D.T @ (D @ X - Y) + weight * 200 * X / (1 + 100 * X**2)
        g = [f(x + 1e-20j * (np.arange(len(x)) == i)).imag * 1e20 for i in np.concatenate(atoms)]
        g = np.r_[codes.ravel(), g]
        for a in atoms:
            g[a] -= x[a] * (x[a] @ g[a])
        return g

    def move(x, h, t, *vectors):
        moved, vectors = x + t * h, [v.copy() for v in vectors]
        for a in atoms:
            u, angle = normalise(h[a]), t * np.linalg.norm(h[a])
            moved[a] = x[a] * np.cos(angle) + u * np.sin(angle)
            for v in vectors:
                v[a] -= (v[a] @ u) * (x[a] * np.sin(angle) + u * (1 - np.cos(angle)))
        return moved, *vectors

    x = np.concatenate([np.zeros(sizes[0]), *(F.T.ravel() for (F,) in start_factors())])
    g, C, Q = gradient(x), f(x), 1
    h, t = -g, 1 / np.linalg.norm(g)
    for _ in range(steps):
        while f(move(x, h, t)[0]) > C + 1e-4 * t * g @ h:
            t /= 2
        x, old, h = move(x, h, t, g, h)
        g = gradient(x)
        h = -g + h * max(0, min(g @ (g - old), g @ g) / (h @ (g - old)))
        C, Q, t = (0.3 * Q * C + f(x)) / (0.3 * Q + 1), 0.3 * Q + 1, 2 * t
    return np.kron(*unpack(x)[1:])


@pytest.mark.parametrize(
    ("learner", "loop", "accuracy"),
    [
        (KSVDPublished(), ksvd, 1e-6),
        (KHOSVD(), lambda: ksvd(rank_one_hosvd), 1e-6),
        (BCDPublished(), blocks, 1e-6),
        (BCDPublished(2), lambda: blocks(2), 1e-6),
        (KroneckerDL(), blocks, 1e-6),
        (GradTensor(), lambda: blocks(gradient_steps=10), 1e-6),
        (TeFDiLPublished(), lambda: tefdil(1), 1e-6),
        (TeFDiLPublished(2), lambda: tefdil(2), 1e-6),
        (STARKPublished(threshold=0.5), stark, 1e-6),
        (SuKro(), sukro, 1e-2),
        (SeDiLPublished(), lambda: sedil(12), 1e-6),
    ],
)
def test_a_learner_follows_the_textbook_loop_in_any_units(learner, loop, accuracy):
    rounds = 12 if isinstance(learner, SeDiLPublished) else ROUNDS
    learner = clone(learner).set_params(n_atoms=P, sparsity=SPARSITY, max_iter=rounds)
    found, expected = learner.fit(255 * SAMPLES).components_.T, loop()
    np.testing.assert_allclose(
        found * np.sign(np.sum(found * expected, 0)), expected, atol=accuracy
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_learner_recovers_a_small_dictionary_from_one_of_a_few_starts(kind):
    drawn = Synthetic(shape=(5, 4), atoms=(3, 3), true_sparsity=2, n_samples=300, n_test=10)
    drawn = drawn.instance(Context(0))
    # SeDiL's published barrier outweighs the fit of so few atoms.
    options = (
        {"incoherence": 1e-3, "penalty": 0.003, "max_iter": 400} if kind is SeDiLPublished else {}
    )
    learners = (kind(n_atoms=3, sparsity=2, random_state=seed, **options) for seed in range(5))
    fits = (learner.fit(drawn.train.samples) for learner in learners)
    assert any(score(fit, drawn).metrics["atoms_recovered"] == 1 for fit in fits)


def test_ksvd_replaces_unused_and_duplicate_atoms():
    samples = np.repeat(np.eye(3), [200, 1, 1], axis=0)
    atoms = KSVDPublished(n_atoms=3, sparsity=1).fit(samples).components_
    np.testing.assert_allclose(np.abs(atoms).max(axis=0), 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("samples", [np.zeros((9, 3, 2)), np.ones((9, 3, 2)), np.eye(3)[:1, None]])
def test_degenerate_samples_give_finite_codes(kind, samples):
    learner = kind(max_iter=3).fit(samples)
    assert np.isfinite(learner.components_).all()
    assert np.isfinite(learner.transform(samples).data).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learn_estimator_checks(kind):
    results = check_estimator(kind(max_iter=2), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
