"""Kept fits hold their values without loss, and stay within their budget."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from tests.support import sized

from tensorsweep.problems.api import Context
from tensorsweep.problems.registry import find_problem, resolve
from tensorsweep.sweep.execution.fitting.kept_fit import NotKept, decode, encode
from tensorsweep.sweep.ledger.fits import FitBudget, FitStore

ARRAYS = hnp.arrays(hnp.floating_dtypes() | hnp.complex_number_dtypes(), hnp.array_shapes())
LEAVES = st.none() | st.booleans() | st.floats() | st.text() | ARRAYS | ARRAYS.map(np.transpose)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner)
)
SMALL = {
    "regression": {"shape": (4, 3), "true_rank": 1, "n_samples": 40},
    "classification": {"shape": (4, 3), "true_rank": 1, "n_samples": 60},
    "dictionary": {"shape": (3, 3), "true_sparsity": 1, "n_samples": 200, "n_test": 50},
    "phase_retrieval": {"shape": (8, 5, 5), "ratio": 4},
    "denoising": {"image": "coffee", "crop": 24},
}


class Fit:
    def doubled(self):
        return 2 * self.value_


@given(VALUES)
def test_plain_data_comes_back_without_loss(value):
    fit = Fit()
    fit.value_ = value
    (back,) = decode(encode([fit], [], Fit), Fit, True)
    assert type(back) is Fit
    np.testing.assert_equal(back.value_, value)
    assert repr(back.value_) == repr(value)


def test_what_was_not_kept_is_never_mistaken_for_absent():
    fit = Fit()
    fit.value_, fit.other_ = 1.5, SimpleNamespace()
    (back,) = decode(encode([fit], [], Fit), Fit, True)
    assert (back.value_, getattr(back, "absent_", None)) == (1.5, None)
    for use in (
        lambda: hasattr(back, "other_"),
        lambda: back.doubled(),
        lambda: vars(back),
    ):
        with pytest.raises(NotKept):
            use()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "solver"),
    [
        (name, label)
        for name in SMALL
        for label, solver in find_problem(name).solvers.items()
        # The published learners are slow on patches, and come up under `dictionary`.
        if name != "denoising" or ".published." not in solver
    ],
)
def test_every_built_in_scores_the_same_from_its_kept_fit(name, solver):
    problem = find_problem(name)
    instance = resolve(next(iter(problem.sources.values())))(**SMALL[name]).instance(Context())
    kind, score = resolve(problem.solvers[solver]), resolve(problem.scorer)
    fit = resolve(problem.protocol)().fit(sized(kind), instance.train)
    (back,) = decode(encode([fit], [], kind), kind, False)
    assert score(back, instance).metrics == score(fit, instance).metrics


@given(st.lists(st.tuples(st.integers(1, 40), st.floats(0.01, 9)), unique_by=lambda fit: fit[1]))
def test_the_budget_holds_and_the_dearest_fit_stays(tmp_path_factory, fits):
    with FitStore(tmp_path_factory.mktemp("fits") / "fits.sqlite") as store:
        stale = FitBudget(store, "e", 100, set()).keep(b"x" * 100, 1e9)
        budget = FitBudget(store, "e", 100, set())
        worth = {budget.keep(bytes([k]) * n, t): t / n for k, (n, t) in enumerate(fits)}
        assert sum(size for *_, size in store.of("e")) <= 100
        assert bool(store.get(stale)) == (not fits)
        assert not fits or any(store.get(k) for k in worth if worth[k] == max(worth.values()))
