import argparse

import imageio.v3 as iio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from tensorsweep.cli import denoise as command
from tensorsweep.data.named.packaged import photograph
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.denoising.matching import similar_patches
from tensorsweep.solvers.denoising.patches import Average, Patches
from tensorsweep.solvers.dictionary import DCT, Denoiser, TeFDiL, denoise

FACE = photograph("astronaut")[80:144, 190:254].astype(float)
BALL = 200.0 * (np.square(np.indices((20, 22, 18)) - 9).sum(axis=0) < 50)


def noisy(clean, sigma=20):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)


def rmse(image, clean):
    return np.sqrt(np.mean((image - clean) ** 2))


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(0, 4)), min_size=1, max_size=3))
def test_any_weighted_mean_of_an_images_patches_is_the_image(sizes):
    window, extent = [w for w, _ in sizes], [w + more for w, more in sizes]
    rng = np.random.default_rng(0)
    image, patches = rng.random((*extent, 2), np.float32), Patches(extent, window, 2)
    average, blocks = Average(patches), []
    for corners in patches.blocks(7):
        blocks.append(patches.cut(image, corners))
        average.add(corners, blocks[-1], 0.1 + rng.random(len(corners)))
    expected = sliding_window_view(image, (*window, 2)).reshape(patches.count, -1)
    np.testing.assert_array_equal(np.vstack(blocks), expected)
    np.testing.assert_allclose(average.finish(), image, rtol=1e-5)


def test_groups_hold_the_nearest_patches_in_order():
    image = np.random.default_rng(0).random((11, 9), np.float32)
    patches = Patches(image.shape, (3, 3), 1)
    everything = patches.cut(image, next(patches.blocks()))
    for group in np.vstack(list(similar_patches(image, patches, 2, 99, 5))):
        rows = patches.cut(image, group)
        nearest = np.sort(((everything - rows[0]) ** 2).sum(axis=1))[:5]
        np.testing.assert_allclose(((rows - rows[0]) ** 2).sum(axis=1), nearest, rtol=1e-5)


@pytest.mark.parametrize("clean", [FACE, FACE[..., 1], BALL], ids=["colour", "grey", "volume"])
def test_coding_removes_noise_and_refining_removes_more(clean):
    plain, refined = (denoise(noisy(clean), 20, DCT(), refine) for refine in (False, True))
    assert rmse(refined, clean) < rmse(plain, clean) < 10


def test_learning_beats_the_dct_on_sharp_edges():
    learned, fixed = (denoise(noisy(BALL), 20, kind(), refine=False) for kind in (TeFDiL, DCT))
    assert rmse(learned, BALL) < 0.8 * rmse(fixed, BALL)


@pytest.mark.parametrize("clean", [FACE, FACE[..., 1], BALL], ids=["colour", "grey", "volume"])
def test_sigma_is_estimated(clean):
    assert Denoiser(DCT()).noise_level(noisy(clean), None) == pytest.approx(20, rel=0.08)


def test_a_masked_half_does_not_lower_the_estimate():
    image = np.pad(noisy(FACE[..., 0]), [(0, 0), (0, 100)])
    assert Denoiser(DCT()).noise_level(image, None) == pytest.approx(20, rel=0.08)


@pytest.mark.parametrize(("scale", "offset"), [(1 / 255, 0), (257, 0), (1e-12, 0), (1, 1e9)])
def test_the_result_follows_scale_offset_and_memory_order(scale, offset):
    image, learner = noisy(FACE[:32, :32]), TeFDiL()
    moved = denoise(np.asfortranarray(image * scale + offset), 20 * scale, learner)
    assert rmse((moved - offset) / scale, denoise(image, 20)) < 0.1
    assert learner.get_params() == TeFDiL().get_params()


@pytest.mark.filterwarnings("ignore:sigma is")  # The photograph has stronger noise of its own.
def test_faint_noise_is_not_made_worse():
    clean = FACE[:32, :32]
    assert rmse(denoise(noisy(clean, 0.01), 0.01), clean) < 0.0105


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (3, 5), (5, 4, 3), (9, 9, 1), (2, 3, 7), (40,)])
def test_images_smaller_than_a_patch_are_smoothed(shape):
    image = noisy(np.full(shape, 100.0))
    result = denoise(image, 20)
    assert result.shape == shape
    assert rmse(result, 100) <= rmse(image, 100)


@pytest.mark.parametrize("sigma", [None, 0, 10])
def test_a_constant_image_is_unchanged(sigma):
    np.testing.assert_array_equal(denoise(np.full((20, 20, 3), 7, np.uint8), sigma), 7)


def test_constant_regions_stay_constant():
    image = np.zeros((30, 90))
    image[:, :20] = noisy(FACE[:30, :20, 0])
    np.testing.assert_allclose(denoise(image, 20)[:, 70:], 0, atol=1e-3)


@pytest.mark.parametrize(
    ("image", "options", "error", "message"),
    [
        (np.full((9, 9), np.nan), {"sigma": 1}, InputError, "finite"),
        (np.eye(9), {"sigma": -1}, InputError, "sigma"),
        (np.eye(3), {}, InputError, "give sigma"),
        (np.ones((0, 9)), {"sigma": 1}, InputError, "shape"),
        (np.eye(9), {"sigma": 1, "patch": 12}, InfeasibleError, "patch 12"),
        (np.eye(9), {"sigma": 1, "learner": TeFDiL}, InputError, r"TeFDiL\(\)"),
    ],
)
def test_bad_input_is_explained(image, options, error, message):
    with pytest.raises(error, match=message):
        denoise(image, **options)


def run(*words):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.main(parser.parse_args(list(map(str, words))))


def test_the_command_denoises_a_16_bit_file_at_its_depth(tmp_path, capsys):
    clean = 100 * FACE[..., 1] + 10_000
    iio.imwrite(tmp_path / "in.png", noisy(clean, 2000).astype(np.uint16))
    assert run(tmp_path / "in.png", tmp_path / "out.png") == 0
    result = iio.imread(tmp_path / "out.png")
    assert result.dtype == np.uint16
    assert rmse(result, clean) < 1000
    assert "estimated sigma" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("in.png", [], "is the input"),
        ("out.png", ["--solver", "svd"], "choose from"),
        ("out.png", ["--solver", "dct", "--rank", "2"], "no rank"),
        ("out.png", ["--solver", "absent:Learner"], "cannot be loaded"),
        ("out.png", ["--patch", "99"], "patch 99"),
    ],
)
def test_the_command_refuses_mistakes(tmp_path, output, options, message):
    iio.imwrite(tmp_path / "in.png", FACE.astype(np.uint8))
    with pytest.raises(InputError, match=message):
        run(tmp_path / "in.png", tmp_path / output, *options)


@pytest.mark.parametrize("sigma", [20, None])
def test_a_grey_picture_in_rgba_is_denoised_as_grey(sigma):
    grey = noisy(FACE[:32, :32, 1])
    result = denoise(np.dstack([grey, grey, grey, np.full_like(grey, 255)]), sigma, DCT())
    expected = denoise(grey[..., None], sigma, DCT())
    np.testing.assert_array_equal(result[..., :3], expected.repeat(3, axis=2))
    assert (result[..., 3] == 255).all()


def test_opaque_alpha_leaves_the_colours_as_they_would_be():
    colours = noisy(FACE[:24, :24])
    result = denoise(np.dstack([np.ones((24, 24)), colours]), 20)
    np.testing.assert_allclose(result[..., 1:], denoise(colours, 20), atol=1e-2)


def test_a_sigma_on_another_scale_warns():
    with pytest.warns(UserWarning, match="own scale"):
        denoise(noisy(FACE[:16, :16]) / 255, 20)


@pytest.mark.parametrize("sigma", [20, None])
def test_a_code_for_missing_data_that_hides_the_noise_warns(sigma):
    image = noisy(FACE[:32, :32, 1])
    image[0, 0] = -1e20
    with pytest.warns(UserWarning, match="left as it is"):
        np.testing.assert_array_equal(denoise(image, sigma), image)


def test_the_command_keeps_an_rgba_array_and_can_choose_the_rank(tmp_path):
    clean = FACE[:24, :24]
    np.save(tmp_path / "in.npy", np.dstack([noisy(clean), np.full((24, 24), 255)]))
    assert run(tmp_path / "in.npy", tmp_path / "out.npy", "--sigma", 20, "--rank", "auto") == 0
    result = np.load(tmp_path / "out.npy")
    assert (result[..., 3] == 255).all()
    assert rmse(result[..., :3], clean) < 10
