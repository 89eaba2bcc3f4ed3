"""The default denoiser beside CBM3D, the volume route on cubes, and biharmonic inpainting."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import get_args

import numpy as np
from skimage import data
from skimage.restoration import inpaint_biharmonic
from sklearn.datasets import load_sample_images
from tensorly.datasets import load_indian_pines

from benchmarks.harness import Row, timed
from tensorsweep.errors import MissingDataError
from tensorsweep.problems.denoising.protocol import Clean
from tensorsweep.problems.denoising.scoring import psnr
from tensorsweep.problems.denoising.sources import Name, read_clean
from tensorsweep.solvers.dictionary import denoise

SIDE = 256  # CBM3D takes minutes for the whole photographs, which `--large` uses.


def rows(large: bool) -> Iterator[Row]:
    for part in named_rows, other_rows, cubes_rows, inpainting_rows:
        yield from part(large)


def named_rows(large: bool) -> Iterator[Row]:
    return _beside_cbm3d("named", list(_named()), large)


def other_rows(large: bool) -> Iterator[Row]:
    return _beside_cbm3d("other", other_photographs(), large)


def cubes_rows(large: bool) -> Iterator[Row]:
    pines = np.asarray(load_indian_pines().tensor, np.float32)
    scaled = 255 * (pines - pines.min()) / np.ptp(pines)
    cubes = {f"64×64×200 from ({i}, {i})": scaled[i : i + 64, i : i + 64] for i in (40, 0, 81)}
    for bands in (5, 8, 16):
        few = pines[:48, 60:108, 5 :: 200 // bands][..., :bands]
        few = few - few.min(axis=(0, 1))
        cubes[f"48×48×{bands}, each band normalised"] = 255 * few / few.max(axis=(0, 1))
    by_bands, as_volume = (partial(denoise, colour=colour) for colour in (True, False))
    for name, cube in cubes.items():
        case = f"Indian Pines, {name}, σ = 25"
        yield _row(case, [cube], 25, denoise, "as a volume", as_volume)
        if cube.shape[-1] < pines.shape[-1]:
            yield _row(f"{case}, `colour=True`", [cube], 25, by_bands, "as a volume", as_volume)


def inpainting_rows(large: bool) -> Iterator[Row]:
    """Ours removes the noise too, so the baseline is followed by our denoiser."""
    photographs = [_centre(pixels) for pixels in other_photographs()]
    missing = np.random.default_rng(0).random((SIDE, SIDE)) < 0.7

    def ours(noisy: np.ndarray, sigma: float) -> np.ndarray:
        return denoise(np.where(missing[..., None], np.nan, noisy), sigma)

    def theirs(noisy: np.ndarray, sigma: float) -> np.ndarray:
        filled = inpaint_biharmonic(noisy, missing, channel_axis=-1)
        return denoise(filled, sigma) if sigma else filled

    for sigma in (0, 10):
        case = f"{len(photographs)} other photographs, cropped, 70% missing, σ = {sigma}"
        peer = f"inpaint_biharmonic{', then denoise' if sigma else ''}"
        yield _row(case, photographs, sigma, ours, peer, theirs)


def _beside_cbm3d(kind: str, photographs: list[np.ndarray], large: bool) -> Iterator[Row]:
    photographs = photographs if large else [_centre(pixels) for pixels in photographs]
    for sigma in (15, 25, 50):
        case = f"{len(photographs)} {kind} photographs{'' if large else ', cropped'}, σ = {sigma}"
        yield _row(case, photographs, sigma, denoise, "bm3d_rgb", _cbm3d)


def _centre(pixels: np.ndarray) -> np.ndarray:
    return pixels[tuple(slice((n - SIDE) // 2, (n + SIDE) // 2) for n in pixels.shape[:2])]


def other_photographs() -> list[np.ndarray]:
    """Five of about 500×600 that come with scikit-learn and scikit-image."""
    packaged = [*load_sample_images().images, data.immunohistochemistry()]
    packaged += [data.stereo_motorcycle()[0], data.hubble_deep_field()]
    return [pixels[:500, :600].astype(np.float32) for pixels in packaged]


def _named() -> Iterator[np.ndarray]:
    for name in get_args(Name):
        try:
            yield read_clean(name, False)["pixels"]
        except MissingDataError:
            continue


def _cbm3d(noisy: np.ndarray, sigma: float) -> np.ndarray:
    import bm3d  # Only these rows need it.

    profile = bm3d.BM3DProfile()
    profile.num_threads = 1
    return 255 * bm3d.bm3d_rgb(noisy / 255, sigma / 255, profile)


def _row(
    case: str, images: list[np.ndarray], sigma: float, ours: Callable, peer: str, theirs: Callable
) -> Row:
    def measure(method: Callable) -> tuple[float, np.ndarray]:
        scores = []

        def run() -> None:
            for seed, image in enumerate(images):
                noise = np.random.default_rng(seed).standard_normal(image.shape, np.float32)
                clean = Clean(image, 255, True)
                scores.append(psnr(clean.clip(method(image + sigma * noise, sigma)), clean))

        return timed(run, 1), np.array(scores)

    denoise(np.random.default_rng(0).random((40, 40, 3)), 0.2)  # Compile, or load what was.
    (seconds, scores), (peer_seconds, peer_scores) = measure(ours), measure(theirs)
    note, leads = f"{scores.mean():.2f} dB; theirs {peer_scores.mean():.2f}", scores - peer_scores
    if len(images) > 1:
        note += f". Lead {leads.mean():.3f}, from {leads.min():.2f} to {leads.max():.2f}"
    return Row("denoise", case, seconds, peer, peer_seconds, note)
