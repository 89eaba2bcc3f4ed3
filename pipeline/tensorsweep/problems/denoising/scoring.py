"""A denoised image against the clean one."""

from typing import Any

import numpy as np

from tensorsweep.problems.api import Arrays, Instance, Score
from tensorsweep.problems.denoising.protocol import Clean
from tensorsweep.solvers.coding.learner_api import parameter_count
from tensorsweep.solvers.denoising.denoiser import Denoiser

WINDOW = 11
"""The side of the Gaussian window of SSIM."""


def score(fitted: Any, instance: Instance) -> Score:
    clean: Clean = instance.truth
    image, noisy = clean.clip(fitted.image_), instance.train.pixels
    metrics = {"psnr": psnr(image, clean), "noisy_psnr": psnr(noisy, clean)}
    learner = fitted.learner_ if isinstance(fitted, Denoiser) else None
    if learner is not None:
        metrics["n_parameters"] = parameter_count(learner)
    if min(image.shape[:-1] if clean.colour else image.shape) >= WINDOW:
        metrics["ssim"] = ssim(image, clean)

    def estimate() -> Arrays:
        arrays = {"image": image}
        for name, pixels in (("clean", clean.pixels), ("noisy", noisy), ("denoised", image)):
            arrays[f"{name}_view"] = _view(pixels, clean)
        if learner is not None:
            atoms = np.asarray(learner.components_, np.float32)
            arrays["atoms"] = atoms.reshape(-1, *fitted.sample_shape_)
        return arrays

    return Score(metrics, estimate)


def psnr(pixels: np.ndarray, clean: Clean) -> float:
    """The peak signal-to-noise ratio in dB, over all channels together."""
    error = np.square((pixels - clean.pixels) / clean.peak).mean(dtype=np.float64)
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


def _view(pixels: np.ndarray, clean: Clean) -> np.ndarray:
    """An 8-bit picture: of a cube its middle band, and of a volume its largest middle slice.

    Those are scaled to the range that the image uses.
    """
    low, high = min(float(clean.pixels.min()), 0.0), clean.peak
    has_bands = clean.colour and pixels.shape[2:] != (3,)
    if has_bands:
        pixels, high = pixels[..., pixels.shape[-1] // 2], float(clean.pixels.max())
    if pixels.ndim == 3 and (has_bands or not clean.colour):
        axis = int(np.argmin(pixels.shape))
        pixels, high = pixels.take(pixels.shape[axis] // 2, axis), float(clean.pixels.max())
    return np.rint(255 * np.clip((pixels - low) / (high - low or 1), 0, 1)).astype(np.uint8)
