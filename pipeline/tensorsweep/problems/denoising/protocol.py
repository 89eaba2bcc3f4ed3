"""How a learner denoises an image, and how the result is validated and scored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorsweep.problems.api import Arrays, Instance, Protocol, Score
from tensorsweep.solvers.coding.learner_api import parameter_count
from tensorsweep.solvers.denoising.denoiser import Denoiser

# The side of the Gaussian window of SSIM.
WINDOW = 11


@dataclass(frozen=True)
class Noisy:
    """The image, its noise level if that is known, and the procedure that awaits a learner."""

    pixels: np.ndarray
    sigma: float | None
    denoiser: Denoiser


@dataclass(frozen=True)
class Clean:
    """The image before the noise, and the value of white."""

    pixels: np.ndarray
    peak: float
    colour: bool

    def clip(self, pixels: np.ndarray) -> np.ndarray:
        """`pixels` within the range of this kind of image, which may be signed."""
        return np.clip(pixels, 0 if self.pixels.min() >= 0 else None, self.peak)


class Denoising(Protocol):
    may_be_infinite = ("psnr", "noisy_psnr")

    def fit(self, solver: Any, train: Noisy) -> Denoiser:
        fitted = replace(train.denoiser, learner=solver).fit(train.pixels, train.sigma)
        for name in ("n_iter_", "converged_", "trace_", "chosen_"):
            if hasattr(fitted.learner_, name):
                setattr(fitted, name, getattr(fitted.learner_, name))
        return fitted

    def score(self, fitted: Denoiser, instance: Instance) -> Score:
        clean: Clean = instance.truth
        image, noisy = clean.clip(fitted.image_), instance.train.pixels
        metrics = {"psnr": psnr(image, clean), "noisy_psnr": psnr(noisy, clean)}
        if fitted.learner_ is not None:
            metrics["n_parameters"] = parameter_count(fitted.learner_)
        if min(image.shape[:-1] if clean.colour else image.shape) >= WINDOW:
            metrics["ssim"] = ssim(image, clean)

        def estimate() -> Arrays:
            arrays = {"image": image}
            for name, pixels in (("clean", clean.pixels), ("noisy", noisy), ("denoised", image)):
                arrays[f"{name}_view"] = _view(pixels, clean)
            if fitted.learner_ is not None:
                atoms = np.asarray(fitted.learner_.components_, np.float32)
                arrays["atoms"] = atoms.reshape(-1, *fitted.sample_shape_)
            return arrays

        return Score(metrics, estimate)

    def folds(
        self, train: Noisy, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Noisy, np.ndarray]]:
        """Pairs y + z/2 and y − 2z, for fresh noise z like that of y.

        The two have independent noise, so the squared distance from the first, denoised, to the
        second is the true error plus a constant. Each pair costs a denoising, and has every pixel.
        """
        sigma = train.denoiser.noise_level(train.pixels, train.sigma)
        for _ in range(min(count, 2)):
            z = sigma * rng.standard_normal(train.pixels.shape, dtype=np.float32)
            noisier = replace(train, pixels=train.pixels + z / 2, sigma=sigma * 1.25**0.5)
            yield noisier, train.pixels - 2 * z

    def loss(self, fitted: Denoiser, held_out: np.ndarray) -> float:
        return _mean_square(fitted.image_ - held_out)


def psnr(pixels: np.ndarray, clean: Clean) -> float:
    """The peak signal-to-noise ratio in dB, over all channels together."""
    error = _mean_square((pixels - clean.pixels) / clean.peak)
    return float(-10 * np.log10(error)) if error else np.inf


def ssim(pixels: np.ndarray, clean: Clean) -> float:
    """The structural similarity with a Gaussian window, averaged over the channels."""
    from skimage.metrics import structural_similarity

    return float(
        structural_similarity(
            clean.pixels / clean.peak,
            pixels / clean.peak,
            data_range=1,
            channel_axis=-1 if clean.colour else None,
            gaussian_weights=True,
            use_sample_covariance=False,
        )
    )


def _mean_square(values: np.ndarray) -> float:
    return float(np.square(values).mean(dtype=np.float64))


def _view(pixels: np.ndarray, clean: Clean) -> np.ndarray:
    """An 8-bit picture: of a volume, its largest middle slice, scaled to the range that it uses."""
    low, high = min(float(clean.pixels.min()), 0.0), clean.peak
    if pixels.ndim == 3 and not clean.colour:
        axis = int(np.argmin(pixels.shape))
        pixels, high = pixels.take(pixels.shape[axis] // 2, axis), float(clean.pixels.max())
    return np.rint(255 * np.clip((pixels - low) / (high - low or 1), 0, 1)).astype(np.uint8)
