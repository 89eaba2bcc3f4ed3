"""How a learner denoises an image, and how the result is validated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorsweep.errors import DivergedError, InfeasibleError, InputError
from tensorsweep.problems.api import Protocol
from tensorsweep.solvers.denoising.denoiser import Denoiser
from tensorsweep.solvers.denoising.noise_models import NOISE_MODELS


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
    key: int = 0
    """What tells its noise from that of other images."""

    def clip(self, pixels: np.ndarray) -> np.ndarray:
        """`pixels` within the range of this kind of image, which may be signed."""
        return np.clip(pixels, 0 if self.pixels.min() >= 0 else None, self.peak)


class Denoising(Protocol):
    """A solver has `denoise(noisy, sigma)`, or else it is a dictionary learner with `fit`."""

    methods = ("denoise|fit",)
    may_be_infinite = ("psnr", "noisy_psnr")
    solver_options = ("refine", "patch")

    def configure(self, train: Noisy, options: Mapping[str, Any]) -> Noisy:
        if not isinstance(options.get("refine", True), bool):
            raise InputError(f"refine must be true or false, not {options['refine']!r}")
        return replace(train, denoiser=replace(train.denoiser, **options))

    def fit(self, solver: Any, train: Noisy) -> Any:
        if hasattr(solver, "denoise"):
            solver.image_ = _by_plugin(solver, train)
            return solver
        denoiser = replace(train.denoiser, learner=solver, refit=True)
        fitted = denoiser.fit(train.pixels, train.sigma)
        for name in ("n_iter_", "converged_", "trace_", "chosen_"):
            if hasattr(fitted.learner_, name):
                setattr(fitted, name, getattr(fitted.learner_, name))
        return fitted

    def folds(
        self, train: Noisy, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Noisy, np.ndarray]]:
        """Pairs y + z/2 and y − 2z, for fresh noise z like that of y.

        The two have independent noise, so the squared distance from the first, denoised, to the
        second is the true error plus a constant. Each pair costs a denoising, and has every pixel.
        Poisson counts are split to the same effect, four fifths against one.
        """
        sigma = train.denoiser.noise_level(train.pixels, train.sigma)
        if train.denoiser.noise_model == "rician":
            raise InfeasibleError("Rician noise cannot be split in two, so nothing can be tuned")
        for _ in range(min(count, 2)):
            if train.denoiser.noise_model == "poisson" and np.all(sigma):
                counts = np.rint(train.pixels / sigma**2).astype(np.int64)
                kept = rng.binomial(counts, 0.8)
                thinned = replace(train, pixels=kept * sigma**2 / 0.8, sigma=sigma / 0.8**0.5)
                yield thinned, (counts - kept) * sigma**2 / 0.2
                continue
            z = sigma * rng.standard_normal(train.pixels.shape, dtype=np.float32)
            noisier = replace(train, pixels=train.pixels + z / 2, sigma=sigma * 1.25**0.5)
            yield noisier, train.pixels - 2 * z

    def loss(self, fitted: Any, held_out: np.ndarray) -> float:
        return float(np.square(fitted.image_ - held_out).mean(dtype=np.float64))


def _by_plugin(solver: Any, train: Noisy) -> np.ndarray:
    """A plug-in gets one σ, and other noise made Gaussian just as it is for a learner."""
    levels = train.denoiser.noise_level(train.pixels, train.sigma)
    sigma = np.sqrt(np.mean(np.square(levels))).item() if np.ndim(levels) else levels
    model = NOISE_MODELS[train.denoiser.noise_model if sigma else "gaussian"]
    image = solver.denoise(model.stabilise(train.pixels, sigma), sigma)
    return model.restore(_checked_image(image, train.pixels.shape), sigma)


def _checked_image(result: Any, shape: tuple[int, ...]) -> np.ndarray:
    image = np.asarray(result)
    if image.shape != shape or image.dtype.kind not in "iuf":
        raise InputError(
            f"denoise must return a real image of shape {shape}, not {image.dtype} {image.shape}"
        )
    if not np.isfinite(image).all():  # clipping would hide an infinity
        raise DivergedError("the denoised image is not finite")
    return image.astype(np.result_type(image, np.float32), copy=False)
