import os
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

from tensorsweep.data.files import DataFile
from tensorsweep.data.named.packaged import photograph
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Context
from tensorsweep.problems.denoising import PROBLEM
from tensorsweep.problems.denoising import pictures as denoising_pictures
from tensorsweep.problems.denoising.protocol import Denoising
from tensorsweep.problems.denoising.sources import NoisyImage
from tensorsweep.problems.dictionary import pictures as dictionary_pictures
from tensorsweep.problems.dictionary.complexity import complexity
from tensorsweep.problems.dictionary.protocol import DictionaryLearning
from tensorsweep.problems.dictionary.synthetic import Synthetic, draw_codes
from tensorsweep.problems.registry import find_problem, resolve
from tensorsweep.solvers.dictionary import BCD, DCT


class Given:
    """The least that a user's learner needs."""

    def __init__(self, atoms):
        self.atoms = atoms

    def fit(self, samples):
        self.components_ = self.atoms


def score(protocol, solver, source):
    drawn = source.instance(Context())
    problem = find_problem("denoising" if isinstance(protocol, Denoising) else "dictionary")
    return resolve(problem.scorer)(protocol.fit(solver, drawn.train), drawn)


def test_samples_are_nested_and_noise_only_scales():
    few, many, quiet, loud = (
        Synthetic(n_samples=n, noise=noise).instance(Context()).train.samples
        for n, noise in ((20, 0.1), (50, 0.1), (50, 0), (50, 0.3))
    )
    np.testing.assert_array_equal(few, many[:20])
    np.testing.assert_allclose(loud - quiet, 3 * (many - quiet), atol=1e-12)


def test_supports_are_distinct_and_uniform():
    supports = np.sort(draw_codes(np.random.default_rng(0), 5000, 5, 3)[0].astype(int))
    assert (np.diff(supports) > 0).all()
    np.testing.assert_allclose(np.unique(supports, axis=0, return_counts=True)[1], 500, rtol=0.15)


def test_sparsity_above_the_atoms_is_infeasible():
    with pytest.raises(InfeasibleError, match="above the 4 atoms"):
        Synthetic(shape=(2, 2), atoms=2, true_sparsity=5).layout(Context())


def test_scores_ignore_order_sign_and_length_and_count_missing_atoms():
    source = Synthetic(shape=(3, 4), atoms=(4, 5), noise=0.1, n_test=100)
    truth = source.instance(Context()).truth.atoms
    exact = score(DictionaryLearning(), Given(-3 * truth[::-1].reshape(20, 3, 4)), source)
    assert exact.metrics["rel_error"] == pytest.approx(0, abs=1e-12)
    assert exact.metrics["test_rmse"] == pytest.approx(exact.metrics["true_rmse"])
    partial = score(DictionaryLearning(), Given(truth[:15]), source).metrics
    assert (partial["atoms_recovered"], partial["rel_error"]) == pytest.approx((0.75, 0.5))
    (picture,) = dictionary_pictures.pictures({"mine": exact.estimate()})
    np.testing.assert_allclose(picture.panels[0][1], picture.panels[1][1], atol=1e-6)


def test_atoms_in_columns_are_refused():
    with pytest.raises(InputError, match="in each row"):
        score(DictionaryLearning(), Given(np.ones((120, 7))), Synthetic())


def test_validation_finds_the_sparsity_without_the_truth():
    protocol, losses = DictionaryLearning(), {}
    source = Synthetic(shape=(8, 6), atoms=(8, 6), true_sparsity=3, noise=0.05, n_samples=600)
    folds = protocol.folds(source.instance(Context()).train, 3, np.random.default_rng(0))
    train, held_out = next(folds)
    for sparsity in (1, 3, 12):
        losses[sparsity] = protocol.loss(protocol.fit(BCD(sparsity=sparsity), train), held_out)
    assert min(losses, key=losses.get) == 3


def test_sample_complexities():
    curves = complexity({"shape": [2, 3], "atoms": [4, 5], "rank": 2})
    assert list(curves.values()) == [20 * 23 / 2, 3 * 125, 6 * 400, 6 * 8000]


def test_no_learner_of_ours_is_far_below_the_dct():
    source = NoisyImage(image="chelsea", crop=96, grey=True, refine=False)
    found = {
        name: score(Denoising(), resolve(kind)(), source).metrics["psnr"]
        for name, kind in PROBLEM.solvers.items()
        if ".published." not in kind
    }
    assert min(found.values()) > found["dct"] - 0.3 > 27


def test_psnr_is_scikit_images_and_noise_is_in_8_bit_levels_at_any_depth(tmp_path):
    clean, found = photograph("coffee")[100:148, 200:260, 0], []
    for name, pixels in ("a.png", clean), ("b.png", clean * np.uint16(257)), ("c.tif", clean / 255):
        iio.imwrite(tmp_path / name, pixels)
        found.append(score(Denoising(), DCT(), NoisyImage(image=tmp_path / name, noise=25.5)))
    expected = peak_signal_noise_ratio(clean, found[0].estimate()["image"], data_range=255)
    for each in found:
        assert each.metrics["psnr"] == pytest.approx(expected, abs=0.01)
        assert each.metrics["noisy_psnr"] == pytest.approx(20, abs=0.3)
        assert each.metrics["ssim"] == pytest.approx(found[0].metrics["ssim"], abs=1e-3)


def test_no_noise_scores_infinity():
    source = NoisyImage(image="rocket", crop=16, noise=0)
    assert score(Denoising(), DCT(), source).metrics["psnr"] == np.inf


def test_the_validation_loss_is_the_true_error_plus_a_constant():
    protocol, gaps, errors = Denoising(), [], []
    for gain in (0.6, 1.1, 2.5):
        source = NoisyImage(image="coffee", crop=128, patch=4, gain=gain, refine=False)
        drawn = source.instance(Context())
        train, held_out = next(protocol.folds(drawn.train, 5, np.random.default_rng(0)))
        fitted = protocol.fit(DCT(), train)
        errors.append(np.mean((fitted.image_ - drawn.truth.pixels) ** 2))
        gaps.append(protocol.loss(fitted, held_out) - errors[-1])
    assert np.ptp(gaps) < 0.1 * np.ptp(errors)


def test_a_folder_becomes_an_axis_of_hashed_files(tmp_path):
    (tmp_path / "pictures").mkdir()
    for name in ("10.png", "2.png"):
        iio.imwrite(tmp_path / "pictures" / name, np.zeros((9, 9), np.uint8))
    axes = NoisyImage.expand({"image": "pictures"}, tmp_path)
    assert axes == {"image": ["pictures/2.png", "pictures/10.png"]}
    source = NoisyImage.model_validate({"image": "pictures/2.png"}, context={"folder": tmp_path})
    assert source.image == DataFile(path=tmp_path / "pictures/2.png")
    assert NoisyImage(**source.model_dump()) == source
    assert NoisyImage.expand({"image": "coffee"}, tmp_path) == {}


def test_a_misspelt_name_lists_the_named_images():
    with pytest.raises(InputError, match="castle, mushroom"):
        NoisyImage(image="castel").layout(Context())


@pytest.mark.parametrize("kind", ["colour", "grey", "volume"])
def test_pictures_of_a_users_learner(kind, tmp_path):
    np.save(tmp_path / "volume.npy", np.random.default_rng(0).random((9, 14, 12)))
    image = tmp_path / "volume.npy" if kind == "volume" else "astronaut"
    source = NoisyImage(image=image, crop=9, patch=3, grey=kind == "grey")
    size = np.prod(source.layout(Context()).shape)
    found = score(Denoising(), Given(np.eye(size)), source)
    pictures = denoising_pictures.pictures({"mine": found.estimate()})
    assert found.metrics["n_parameters"] == size**2
    assert [len(picture.panels) for picture in pictures] == [3, 3, 1]
    for _, panel in (panel for picture in pictures for panel in picture.panels):
        assert panel.shape[2:] == ((3,) if kind == "colour" else ())
        assert 0 <= panel.min() < panel.max() <= 1


@pytest.mark.parametrize(
    ("name", "noise", "least"),
    [("castle", 10, 36.5), ("castle", 50, 27.7), ("mushroom", 10, 35.9), ("mushroom", 50, 26.8)],
)
def test_psnr_on_the_talks_images(name, noise, least):
    if not (Path(os.environ.get("TENSORSWEEP_DATA", "")) / f"{name}.png").is_file():
        pytest.skip(f"{name}.png is not in $TENSORSWEEP_DATA")
    source = resolve(PROBLEM.sources[name])(noise=noise)
    assert score(Denoising(), BCD(), source).metrics["psnr"] >= least


@pytest.mark.parametrize(
    ("plain", "dressed"),
    [
        (np.s_[..., 0], np.s_[..., :1]),
        (np.s_[..., 0], np.s_[None, ..., 0]),
        (np.s_[..., :3], np.s_[...]),
    ],
    ids=["last axis of one", "first axis of one", "opaque alpha"],
)
def test_a_picture_in_an_array_is_not_taken_for_a_volume(plain, dressed, tmp_path):
    picture = np.dstack([photograph("coffee")[:20, :24], np.full((20, 24), 255, np.uint8)])
    metrics = []
    for index in (plain, dressed):
        np.save(tmp_path / "x.npy", picture[index])
        source = NoisyImage(image=DataFile(path=tmp_path / "x.npy"))
        metrics.append(score(Denoising(), DCT(), source).metrics)
    assert "ssim" in metrics[0]
    assert metrics[0] == metrics[1]


def test_twelve_bits_in_a_16_bit_file_need_a_peak(tmp_path):
    iio.imwrite(tmp_path / "x.png", 16 * photograph("coffee")[:20, :24, 0].astype(np.uint16))
    image = DataFile(path=tmp_path / "x.png")
    with pytest.raises(InputError, match="set peak: 4095"):
        NoisyImage(image=image).layout(Context())
    drawn = NoisyImage(image=image, peak=4095, noise=51).instance(Context())
    assert (drawn.train.sigma, drawn.truth.peak) == (819, 4095)
    with pytest.raises(InputError, match="values up to"):
        NoisyImage(image=image, peak=255).layout(Context())


def test_the_atoms_of_a_grey_picture_in_rgb_can_be_shown(tmp_path):
    iio.imwrite(tmp_path / "x.png", photograph("coffee")[:32, :32, [0, 0, 0]])
    source = NoisyImage(image=DataFile(path=tmp_path / "x.png"), noise=0, estimate_noise=True)
    estimate = score(Denoising(), DCT(), source).estimate()
    assert denoising_pictures.pictures({"dct": estimate})[-1].panels[0][1].ndim == 2
