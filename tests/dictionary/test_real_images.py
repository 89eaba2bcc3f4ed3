"""Denoising as measured images need it: gaps, unequal channels, bands, and other noise."""

from types import SimpleNamespace

import imageio.v3 as iio
import nibabel
import numpy as np
import pytest
import tifffile
from nibabel.testing import data_path
from scipy.ndimage import gaussian_filter
from skimage.restoration import inpaint_biharmonic
from tensorly.datasets import load_indian_pines

from tensorsweep.cli import main
from tensorsweep.data.named.packaged import photograph
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Context
from tensorsweep.problems.denoising.pictures import pictures
from tensorsweep.problems.denoising.protocol import Denoising
from tensorsweep.problems.denoising.scoring import score
from tensorsweep.problems.denoising.sources import NoisyImage
from tensorsweep.solvers.denoising.noise_models import NOISE_MODELS
from tensorsweep.solvers.denoising.spectral import band_axis, spectral_factor
from tensorsweep.solvers.dictionary import DCT, Denoiser, TeFDiL, denoise, omp

FACE = photograph("astronaut")[90:138, 200:248].astype(float)
GREY = FACE[..., 1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noisy(clean, sigma=20, seed=0):
    return clean + sigma * np.random.default_rng(seed).standard_normal(clean.shape)


def rmse(image, clean, axis=None):
    return np.sqrt(np.mean((image - clean) ** 2, axis=axis))


def command(*words):
    try:
        main(["denoise", *map(str, words)])
    except SystemExit as stop:
        return stop.code or 0
    return 0


def cube(bands, extent=(32, 32), rank=3):
    rng = np.random.default_rng(1)
    maps = gaussian_filter(rng.standard_normal((*extent, rank)), 2, axes=range(len(extent)))
    return 500 + 40 * maps / maps.std() @ rng.standard_normal((rank, bands))


def test_each_image_has_its_own_noise_whatever_its_name_and_neighbours(tmp_path):
    def field(name, replicate=0, **options):
        drawn = NoisyImage(image=tmp_path / name, **options).instance(Context(0, replicate))
        return (drawn.train.pixels - drawn.truth.pixels).ravel() / drawn.train.sigma

    for name, pixels in ("a.png", GREY), ("b.png", GREY.T), ("renamed.png", GREY):
        iio.imwrite(name, pixels.astype(np.uint8))
    for other in field("b.png"), field("a.png", replicate=1):
        assert abs(np.corrcoef(field("a.png"), other)[0, 1]) < 0.1
    np.testing.assert_allclose(field("renamed.png", noise=50), field("a.png"), atol=1e-4)


@pytest.mark.parametrize("sigma", [10, None])
def test_nan_and_masked_pixels_are_inpainted_whatever_lies_under_the_mask(sigma):
    gaps = np.random.default_rng(2).random(GREY.shape) < 0.2
    image = noisy(GREY, 10)
    filled = denoise(np.where(gaps, np.nan, image), sigma, DCT())
    masked = denoise(np.ma.array(np.where(gaps, -9999, image), mask=gaps), sigma, DCT())
    np.testing.assert_array_equal(filled, masked)
    assert rmse(filled, GREY) < 8


def test_without_noise_only_the_gaps_change():
    gaps = np.random.default_rng(2).random(FACE.shape) < 0.3
    filled = denoise(np.ma.array(FACE.astype(np.uint8), mask=gaps), 0, DCT())
    np.testing.assert_array_equal(filled[~gaps], FACE[~gaps])
    assert rmse(filled[gaps], FACE[gaps]) < FACE.std() / 5


def test_inpainting_most_of_a_picture_beats_a_biharmonic_fill():
    gaps = np.random.default_rng(2).random(FACE.shape[:2]) < 0.7
    filled = denoise(np.where(gaps[..., None], np.nan, FACE), 0)
    assert rmse(filled, FACE) < rmse(inpaint_biharmonic(FACE, gaps, channel_axis=-1), FACE)


def test_the_coders_refuse_a_mask_instead_of_dropping_it():
    samples = np.ma.masked_less(np.eye(4), 0.5)
    for call in (lambda: omp(samples, np.eye(4), max_atoms=1)), (lambda: DCT().fit(samples)):
        with pytest.raises(InputError, match="masked"):
            call()


@pytest.mark.parametrize("fill", [0, -1024])
def test_a_blank_background_stays_blank_and_does_not_distort_sigma(fill):
    radius = np.sqrt(np.square(np.indices((24, 24, 24)) - 12).sum(axis=0))
    inside, clean = radius < 10, 500 + 200 * (radius < 6)
    fit = Denoiser(DCT()).fit(np.where(inside, noisy(clean), fill))
    assert fit.sigma_ == pytest.approx(20, rel=0.08)
    assert (fit.image_[~inside] == fill).all()
    assert rmse(fit.image_[inside], clean[inside]) < 12


def test_noise_that_is_clipped_at_zero_is_no_background():
    assert denoise(noisy(np.zeros((40, 40))).clip(0), 12, DCT()).min() > 0


def test_a_drawing_has_no_noise():
    assert Denoiser(DCT()).noise_level(50 + 100.0 * np.tri(40), None) == 0


def test_each_channel_gets_its_own_sigma():
    levels = np.array([8, 40, 20])
    fit = Denoiser(DCT()).fit(noisy(FACE, levels))
    np.testing.assert_allclose(fit.sigma_, levels, rtol=0.15)
    assert (rmse(fit.image_, FACE, (0, 1)) < 0.75 * levels).all()
    assert isinstance(Denoiser(DCT()).noise_level(noisy(FACE), None), float)
    kept = denoise(image := noisy(FACE, levels), [0, 40, 20], DCT())
    np.testing.assert_array_equal(kept[..., 0], image[..., 0])


def test_a_channel_with_more_texture_than_noise_is_not_made_worse():
    hair = 10 * photograph("astronaut")[30:94, 170:234].mean(axis=2)
    clean = np.stack([hair + 200, hair.T + 600])
    image = noisy(clean, np.array([20, 100])[:, None, None]).astype(np.uint16)
    tifffile.imwrite("in.tif", image, imagej=True, metadata={"axes": "CYX"})
    assert command("in.tif", "out.tif", "--solver", "dct") == 0
    assert (rmse(tifffile.imread("out.tif"), clean, (1, 2)) < rmse(image, clean, (1, 2))).all()


def test_a_sigma_that_is_far_too_small_warns():
    with pytest.warns(UserWarning, match="next to none is removed"):
        denoise(noisy(GREY[:24, :24]), 20 / 255, DCT())


def test_a_fitted_dictionary_is_applied_and_not_fitted_again():
    first = Denoiser(TeFDiL(), refine=False, patch=6).fit(noisy(GREY), 20)
    other = noisy(photograph("coffee")[100:132, 200:232].astype(float))
    applied = [Denoiser(one, False).fit(other, 20) for one in (first.learner_, first.atoms_)]
    for fit in applied:
        np.testing.assert_array_equal(fit.atoms_, first.atoms_)
    assert rmse(applied[0].image_, applied[1].image_) < 0.1
    again = Denoiser(first.learner_, False, patch=6, refit=True).fit(other[..., 0], 20)
    assert not np.allclose(again.atoms_, first.atoms_)
    with pytest.raises(InputError, match=r"atoms of shape \(4, 4, 3\)"):
        denoise(other[..., 0], 20, np.ones((5, 4, 4, 3)))


def test_the_command_saves_a_dictionary_and_applies_it_to_a_folder(tmp_path):
    (tmp_path / "in").mkdir()
    images = {"a.tif": noisy(GREY[:24, :24]), "b.tif": noisy(GREY[24:, 24:])}
    images["b.tif"][5, 5] = np.nan
    for name, image in images.items():
        tifffile.imwrite(f"in/{name}", image.astype(np.float32))
    assert command("in/a.tif", "a.tif", "--sigma", 20, "--save-dictionary", "atoms.npy") == 0
    assert command("in", "out", "--sigma", 20, "--dictionary", "atoms.npy") == 0
    assert rmse(tifffile.imread("out/a.tif"), tifffile.imread("a.tif")) < 0.2
    assert rmse(tifffile.imread("out/b.tif"), GREY[24:, 24:]) < 12
    assert command("in", "in") != 0


@pytest.mark.parametrize("rank", [1, 3, 7])
def test_the_spectral_factor_has_the_rank_of_the_signal(rank):
    image = noisy(cube(60, rank=rank)) / 20
    factor = spectral_factor(image - image.mean(axis=(0, 1)))
    assert rank <= factor.shape[1] <= rank + 1
    np.testing.assert_allclose(factor.T @ factor, np.eye(factor.shape[1]), atol=1e-5)


@pytest.mark.parametrize("bands", [6, 30])
def test_a_cube_does_better_by_its_bands_than_as_a_volume(bands):
    clean = cube(bands, (24, 24))
    as_bands, as_volume = (denoise(noisy(clean), 20, DCT(), colour=c) for c in (True, False))
    assert rmse(as_bands, clean) < rmse(as_volume, clean)


@pytest.mark.parametrize("axis", [0, 2])
def test_bands_are_found_by_default_in_the_function_the_command_and_the_problem(axis, tmp_path):
    pines = np.asarray(load_indian_pines().tensor[10:42, 60:92, ::3], np.float32)
    clean = np.moveaxis(255 * pines / pines.max(), -1, axis)
    fit = Denoiser(TeFDiL()).fit(noisy(clean), 20)
    assert fit.band_axis_ == axis
    as_volume = denoise(noisy(clean), 20, DCT(), colour=False)
    assert rmse(fit.image_, clean) < 0.95 * rmse(as_volume, clean)
    np.testing.assert_allclose(denoise(noisy(clean), 20, fit.atoms_), fit.image_, atol=1)
    np.save("in.npy", noisy(clean))
    for options, expected in ([], fit.image_), (["--no-colour", "--solver", "dct"], as_volume):
        assert command("in.npy", "out.npy", "--sigma", "20", *options) == 0
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1)
    np.save("clean.npy", clean)
    drawn = NoisyImage(image=tmp_path / "clean.npy").instance(Context())
    fit = Denoising().fit(DCT(), drawn.train)
    assert fit.band_axis_ == axis
    assert pictures({"dct": score(fit, drawn).estimate()})
    for sized in Denoiser(DCT(), False, patch=(3, 3, 3)), Denoiser(DCT(n_atoms=(4, 4, 5)), False):
        assert sized.fit(noisy(clean), 20).band_axis_ is None


@pytest.mark.parametrize("margins", [(0, 0, 0), (16, 16, 16), (0, 0, 40)])
@pytest.mark.parametrize("sigma", [8, 25, 60])
def test_a_brain_stays_a_volume_however_much_empty_space_surrounds_it(margins, sigma):
    brain = nibabel.load(data_path / "anatomical.nii").get_fdata()
    volume = np.pad(255 * brain / brain.max(), [(margin, margin) for margin in margins])
    assert band_axis(noisy(volume, sigma) / sigma) is None


def test_the_noise_of_each_band_is_estimated():
    levels = np.linspace(5, 40, 50)
    found = Denoiser(DCT(), colour=True).noise_level(noisy(cube(50, (48, 48)), levels), None)
    np.testing.assert_allclose(found, levels, rtol=0.25)


def test_a_series_of_volumes_goes_through_the_command_and_the_problem(tmp_path):
    clean, affine = cube(12, (12, 13, 11), 2).astype(np.float32), np.diag([2.0, 2, 3, 1])
    for name, values in ("clean.nii", clean), ("in.nii", noisy(clean).astype(np.float32)):
        nibabel.save(nibabel.Nifti1Image(values, affine), name)
    assert command("in.nii", "out.nii", "--solver", "dct") == 0
    assert rmse(nibabel.load("out.nii").get_fdata(), clean) < 7
    np.testing.assert_array_equal(nibabel.load("out.nii").affine, affine)
    np.save("cube.npy", cube(9, (16, 16)))
    for name, colour in ("clean.nii", None), ("cube.npy", True):
        drawn = NoisyImage(image=tmp_path / name, colour=colour).instance(Context())
        found = score(Denoising().fit(DCT(), drawn.train), drawn)
        assert found.metrics["psnr"] > found.metrics["noisy_psnr"] + 6
        shown = pictures({"dct": found.estimate()})
        assert {panel.ndim for picture in shown for _, panel in picture.panels} == {2}


@pytest.mark.parametrize("name", ["poisson", "rician"])
def test_restoring_the_stabilised_mean_gives_the_signal(name):
    rng, signal, sigma = np.random.default_rng(0), np.array([2.0, 5, 20, 100]), np.full(4, 2.0)
    real, imaginary = 2 * rng.standard_normal((2, 100_000, 4))
    draws = {"poisson": 4.0 * rng.poisson(signal / 4, real.shape)}
    draws["rician"] = np.hypot(signal + real, imaginary)
    model = NOISE_MODELS[name]
    mean = model.stabilise(draws[name], sigma).mean(axis=0)
    np.testing.assert_allclose(model.restore(mean, sigma), signal, rtol=0.02)


@pytest.mark.parametrize(
    "options", [{"noise_model": "poisson", "photons": 10}, {"noise_model": "rician"}]
)
def test_the_right_noise_model_beats_the_gaussian_and_finds_sigma(options, tmp_path):
    iio.imwrite("x.png", np.pad(GREY, 10, constant_values=5).astype(np.uint8))
    drawn = NoisyImage(image=tmp_path / "x.png", **options).instance(Context())
    image, clean = drawn.train.pixels, drawn.truth.pixels
    right = Denoising().fit(DCT(), drawn.train).image_
    assert rmse(right, clean) < 0.9 * rmse(denoise(image, rmse(image, clean), DCT()), clean)
    plugin = SimpleNamespace(denoise=lambda noisy, sigma: denoise(noisy, sigma, DCT()))
    assert rmse(Denoising().fit(plugin, drawn.train).image_, right) < 0.05 * rmse(right, clean)
    assert drawn.train.denoiser.noise_level(image, None) == pytest.approx(drawn.train.sigma, 0.1)
    with pytest.raises(InputError, match="none below 0"):
        denoise(image - 50, 1, noise_model=options["noise_model"])
