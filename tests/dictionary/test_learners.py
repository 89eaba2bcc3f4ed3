import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from tensorsweep.algebra.separable import kronecker_sum, unit
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Context
from tensorsweep.problems.dictionary.protocol import DictionaryLearning
from tensorsweep.problems.dictionary.scoring import match_atoms, score
from tensorsweep.problems.dictionary.synthetic import Synthetic
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coder
from tensorsweep.solvers.dictionary import BCD, DCT, KSVD, STARK, OSubDil, SeDiL, TeFDiL
from tensorsweep.solvers.dictionary.reseeding import split_slices
from tensorsweep.solvers.dictionary.sedil import Objective

LEARNERS = [KSVD, SeDiL, BCD, STARK, TeFDiL, OSubDil]
SMALL = {"shape": (6, 5), "atoms": (7, 6), "true_sparsity": 2}


def instance(**fields):
    return Synthetic(**SMALL | {"n_test": 50} | fields).instance(Context(3))


def recovered(learner, drawn):
    protocol = DictionaryLearning()
    return score(protocol.fit(learner, drawn.train), drawn).metrics["atoms_recovered"]


@pytest.mark.parametrize(
    ("learner", "true_rank"),
    [
        *((kind(sparsity=2), 1) for kind in LEARNERS),
        (KSVD(sparsity=2), 6),
        (STARK(sparsity=2), 2),
        (BCD(sparsity=2, rank=2), 2),
        (TeFDiL(sparsity=2, rank=2), 2),
        (TeFDiL(), 1),
        (BCD(coder="fista", alpha=0.5), 1),
    ],
    ids=str,
)
def test_learners_recover_a_dictionary_of_their_model_class(learner, true_rank):
    assert recovered(learner, instance(true_rank=true_rank, n_samples=1200)) >= 0.9
    assert learner.converged_


def test_structure_recovers_from_samples_that_are_too_few_for_ksvd():
    drawn = instance(n_samples=70)
    assert recovered(BCD(sparsity=2), drawn) >= 0.9 > 0.5 > recovered(KSVD(sparsity=2), drawn)


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("shape", [(7,), (3, 2, 2, 2)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_ignores_scale_and_memory_order_at_any_order(kind, shape):
    samples = np.random.default_rng(0).standard_normal((150, *shape))
    samples.flags.writeable = False
    learner = kind(n_atoms=3, sparsity=2, max_iter=3)
    codes = learner.fit_transform(samples)
    other = clone(learner).fit(np.asfortranarray(samples * 2.0**-30))
    np.testing.assert_allclose(other.components_, learner.components_, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(learner.components_, axis=1), 1)
    error = ((learner.inverse_transform(codes) - samples) ** 2).sum() / (samples**2).sum()
    assert error == pytest.approx(learner.trace_.min())
    assert error < learner.trace_[0]


@pytest.mark.parametrize("kind", [*LEARNERS, DCT])
@pytest.mark.parametrize(
    "samples",
    [
        np.zeros((9, 3, 2)),
        np.ones((9, 3, 2)),
        np.arange(6).reshape(1, 3, 2),
        np.eye(3)[:, None, :1],
    ],
    ids=["zero", "constant", "single", "scalar"],
)
def test_degenerate_samples_give_unit_atoms(kind, samples):
    learner = kind(sparsity=1).fit(samples)
    np.testing.assert_allclose(np.linalg.norm(learner.components_, axis=1), 1)
    assert np.isfinite(learner.transform(samples).data).all()


def test_a_fit_that_runs_out_of_rounds_says_so():
    with pytest.warns(ConvergenceWarning):
        learner = TeFDiL(max_iter=2).fit(instance().train.samples)
    assert (learner.converged_, learner.n_iter_) == (False, 2)


@pytest.mark.parametrize(
    ("learner", "error", "message"),
    [
        (KSVD(n_atoms=2, sparsity=5), InfeasibleError, "above the 4 atoms"),
        (KSVD(n_atoms=480), InfeasibleError, "along each mode"),
        (BCD(n_atoms=[2, 2, 2]), InputError, "3 entries"),
        (TeFDiL(rank=0), InputError, "rank"),
        (BCD(coder="fista", alpha=0), InputError, "alpha must be a positive"),
        (STARK(penalty=-1), InputError, "penalty"),
        (SeDiL(coder="lars"), InputError, "omp, fista"),
        (OSubDil(batch_size=0.5), InputError, "batch_size"),
    ],
    ids=str,
)
def test_bad_parameters_are_refused_without_data(learner, error, message):
    with pytest.raises(error, match=message):
        learner.check_shape((4, 4))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [KSVD, SeDiL, BCD, STARK, TeFDiL, OSubDil, DCT])
def test_scikit_learn_estimator_checks(kind):
    results = check_estimator(kind() if kind is DCT else kind(max_iter=3), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_the_rank_is_the_first_argument_as_in_the_other_estimators():
    assert TeFDiL(2).rank == BCD(2, sparsity=3).rank == 2


@pytest.mark.parametrize(
    ("learner", "count"),
    [(DCT(), 0), (KSVD(), 147456), (TeFDiL(), 265), (BCD(rank=4), 4 * 265 + 768)],
    ids=str,
)
def test_parameter_counts_for_colour_patches(learner, count):
    assert learner.fit(np.zeros((2, 8, 8, 3))).n_parameters_ == count


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_bcd_ends_a_round_at_the_least_squares_solution_of_its_last_mode():
    samples = instance(true_rank=2).train.samples
    learner = BCD(n_atoms=(7, 6), rank=2, sparsity=2, damping=0, max_iter=2).fit(samples)
    before = Dictionary.from_factors(learner.factors_, float)
    coding = learner.coder_(samples.reshape(-1, 30), before)
    first, last = learner._update(coding).factors
    codes = coding.codes.toarray() / before.scales
    gradient = codes.T @ (codes @ kronecker_sum([first, last]) - coding.signals)
    along_last = np.einsum("abij,rai->rbj", gradient.reshape(7, 6, 6, 5), first)
    np.testing.assert_allclose(along_last, 0, atol=1e-4)


def test_sedils_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    point = [rng.standard_normal((5, 12)), *(unit(rng.standard_normal((p, 3))) for p in (4, 3))]
    objective = Objective(rng.standard_normal((5, 9)), 0.7, 2.0, 0.3)
    ways = [rng.standard_normal(part.shape) for part in point]
    ways[1:] = [w - f * np.vecdot(f, w)[:, None] for f, w in zip(point[1:], ways[1:], strict=True)]
    ends = [
        objective([part + step * way for part, way in zip(point, ways, strict=True)])[0]
        for step in (1e-6, -1e-6)
    ]
    slope = sum(map(np.vdot, objective(point)[1], ways))
    assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)


def test_starks_penalty_lowers_the_rank_of_the_rearranged_dictionary():
    drawn = instance(noise=0.1, n_samples=400)
    tails = []
    for penalty in (0, 1):
        atoms = (
            STARK(n_atoms=(7, 6), sparsity=2, penalty=penalty).fit(drawn.train.samples).components_
        )
        values = np.linalg.svdvals(atoms.reshape(7, 6, 6, 5).swapaxes(1, 2).reshape(42, 30))
        tails.append(values[1:].sum() / values[0])
    assert tails[1] < tails[0] / 3


def test_an_escape_gives_up_a_repeated_atom_to_part_two_that_were_merged():
    truth = unit(np.array([[1, 0.3, 0], [1, -0.3, 0], [0, 0, 1]]))
    signals = np.tile(truth, (10, 1))
    stuck = Dictionary.from_factors([np.array([[[1.0, 0, 0], [0, 0, 1], [0, 0, 1]]])], float)
    (factor,) = split_slices(Coder("omp", 1, None, 0)(signals, stuck), stuck.factors, 0)
    np.testing.assert_allclose(match_atoms(unit(factor[0]), truth), truth, atol=1e-9)


def test_osubdil_learns_from_a_stream():
    drawn = instance(n_samples=6000, true_sparsity=1)
    learner = OSubDil(n_atoms=(7, 6), sparsity=1)
    for batch in np.split(drawn.train.samples, 30):
        learner.partial_fit(batch)
    truth = drawn.truth.atoms
    np.testing.assert_allclose(match_atoms(learner.components_, truth), truth, atol=0.01)


@pytest.mark.parametrize(("kind", "true_rank"), [(BCD, 1), (TeFDiL, 2), (BCD, 3)])
def test_auto_finds_the_separation_rank(kind, true_rank):
    learner = kind(rank="auto", sparsity=2)
    assert recovered(learner, instance(true_rank=true_rank, noise=0.02)) >= 0.9
    assert learner.chosen_ == {"rank": true_rank}
    assert len(learner.factors_[0]) == true_rank


def test_auto_keeps_a_low_rank_on_pure_noise():
    noise = np.random.default_rng(0).standard_normal((300, 6, 5))
    assert TeFDiL(rank="auto").fit(noise).chosen_["rank"] <= 2


@pytest.mark.parametrize("coder", [Coder("omp", 2, None, 0), Coder("fista", None, None, 0.3)])
def test_each_sample_has_its_own_cost(coder):
    rng = np.random.default_rng(0)
    coding = coder(rng.standard_normal((20, 6)), Dictionary(rng.standard_normal((9, 6)), float))
    penalties = 2 * coder.alpha * np.abs(coding.codes.toarray()).sum(axis=1)
    np.testing.assert_allclose(coding.costs, (coding.errors() ** 2).sum(axis=1) + penalties)
