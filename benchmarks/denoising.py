"""The default denoiser beside CBM3D on photographs, and beside the volume route on cubes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import get_args

import bm3d
import numpy as np
from tensorly.datasets import load_indian_pines

from benchmarks.harness import Row, timed
from tensorsweep.errors import MissingDataError
from tensorsweep.problems.denoising.protocol import Clean
from tensorsweep.problems.denoising.scoring import psnr
from tensorsweep.problems.denoising.sources import Name, read_clean
from tensorsweep.solvers.dictionary import denoise

SMALL_SIDE = 160  # CBM3D takes minutes for the whole photographs, which `--large` uses.


def rows(large: bool) -> Iterator[Row]:
    photographs = [pixels if large else pixels[:SMALL_SIDE, :SMALL_SIDE] for pixels in _named()]
    denoise(photographs[0][:40, :40], 25)  # Compile, or load what was compiled.
    for sigma in (15, 25, 50):
        case = f"{len(photographs)} photographs{'' if large else ', cropped'}, σ = {sigma}"
        yield _row(case, photographs, sigma, denoise, "bm3d_rgb", _cbm3d)
    pines = np.asarray(load_indian_pines().tensor, np.float32)
    cubes = {"64×64×200": (255 * (pines - pines.min()) / np.ptp(pines))[40:104, 40:104]}
    for bands in (5, 8, 16):
        few = pines[:48, 60:108, 5 :: 200 // bands][..., :bands]
        few = few - few.min(axis=(0, 1))
        cubes[f"48×48×{bands}, each band normalised"] = 255 * few / few.max(axis=(0, 1))
    by_bands, as_volume = (partial(denoise, colour=colour) for colour in (True, False))
    for name, cube in cubes.items():
        yield _row(f"Indian Pines, {name}, σ = 25", [cube], 25, by_bands, "as a volume", as_volume)


def _named() -> Iterator[np.ndarray]:
    for name in get_args(Name):
        try:
            yield read_clean(name, False)["pixels"]
        except MissingDataError:
            continue


def _cbm3d(noisy: np.ndarray, sigma: float) -> np.ndarray:
    profile = bm3d.BM3DProfile()
    profile.num_threads = 1
    return 255 * bm3d.bm3d_rgb(noisy / 255, sigma / 255, profile)


def _row(
    case: str, images: list[np.ndarray], sigma: float, ours: Callable, peer: str, theirs: Callable
) -> Row:
    def measure(method: Callable) -> tuple[float, float]:
        scores = []

        def run() -> None:
            for seed, image in enumerate(images):
                noise = np.random.default_rng(seed).standard_normal(image.shape, np.float32)
                clean = Clean(image, 255, True)
                scores.append(psnr(clean.clip(method(image + sigma * noise, sigma)), clean))

        return timed(run, 1), float(np.mean(scores))

    (seconds, score), (peer_seconds, peer_score) = measure(ours), measure(theirs)
    note = f"{score:.2f} dB; theirs {peer_score:.2f}"
    return Row("denoise", case, seconds, peer, peer_seconds, note)
