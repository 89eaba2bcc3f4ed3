"""Denoising an image or volume with a dictionary learned from its own patches."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.checks import MAX_CHANNELS, as_real
from tensorsweep.solvers.coding.learner_api import learned_dictionary, set_defaults
from tensorsweep.solvers.coding.pursuit import pursue
from tensorsweep.solvers.denoising.noise import estimate_sigma, noisy_channels, warn_of_outliers
from tensorsweep.solvers.denoising.patches import Average, Patches
from tensorsweep.solvers.denoising.refinement import refine_image
from tensorsweep.solvers.parameters import count, per_mode, positive

MAX_PATCH_SIZE = 2048  # Larger patches need more atoms than a dictionary may have.
GREY_MARGIN = 0.15  # c − 1 for 8×8 grey patches, from Elad and Aharon's K-SVD denoising.
MARGIN_DECAY = 5 / 6  # The power of the size that gives the empirical c = 1.06 for 8×8×3.
MAX_MARGIN = 0.4  # For patches of a few pixels, where that power law would remove the signal.
PILOT_DIVISOR = 3  # A pilot keeps more detail, as the Wiener filters remove its extra noise.


@dataclass(eq=False)
class Denoiser:
    """Learn on a sample of noisy patches, code all of them by OMP, and average the overlaps.

    Parameters
    ----------
    learner : any dictionary learner. A copy is fitted, to patches less their channels' means.
    refine : follow the coding with Wiener filters on groups of similar patches.
    n_patches : training patches.
    patch : their side, or one for each spatial axis. By default 8, or 4 in a volume, or the
        image's size where that is less.
    gain : c in OMP's rule to stop, ‖residual‖ ≤ cσ√m. By default 1 + 0.15 (64/m)^(5/6).
    colour : whether the last axis holds channels. By default, if it is a third axis of up to 4.
    random_state : the seed of the sample of patches.

    Attributes
    ----------
    image_ : the denoised image, as floats on the input's scale and within its range.
    sigma_ : the noise level that was given or estimated.
    learner_ : the fitted copy, or None if there was no noise to remove.
    sample_shape_ : the shape of its samples. A constant channel, such as opaque alpha, is left out
        of them, and equal channels, as in a grey picture saved as RGB, count once.
    """

    learner: Any
    refine: bool = True
    n_patches: int = 20_000
    patch: int | Sequence[int] | None = None
    gain: float | None = None
    colour: bool | None = None
    random_state: int | None = 0

    def patch_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """Check the options against an image's shape, and return that of the learner's samples."""
        count("n_patches", self.n_patches)
        positive("gain", self.gain or 0, zero=True)
        extent = self._extent(shape)
        if not 1 <= len(extent) <= 3 or 0 in shape:
            raise InputError(
                "the image must be (rows, cols), (rows, cols, channels) or a volume, not of "
                f"shape {tuple(shape)}"
            )
        if self.patch is None:
            window = tuple(min(8 if len(extent) < 3 else 4, size) for size in extent)
        else:
            window = per_mode("patch", self.patch, extent)
        sample = (*window, *shape[len(extent) :])
        if prod(sample) > MAX_PATCH_SIZE:
            raise InfeasibleError(
                f"patches of {sample} have over {MAX_PATCH_SIZE} entries; lower patch"
            )
        return sample

    def patch_count(self, shape: Sequence[int]) -> int:
        """How many patches an image of this shape has."""
        sizes = zip(self._extent(shape), self.patch_shape(shape), strict=False)
        return prod(size - side + 1 for size, side in sizes)

    def noise_level(self, noisy: np.ndarray, sigma: float | None) -> float:
        """`sigma`, or if that is None, its estimate from the image."""
        if sigma is not None:
            return positive("sigma", sigma, zero=True)
        return estimate_sigma(noisy.reshape(*self._extent(noisy.shape), -1))

    def fit(self, noisy: np.ndarray, sigma: float | None = None) -> Self:
        """Denoise `noisy`, whose noise has the standard deviation `sigma` on its own scale."""
        if isinstance(self.learner, type) or not hasattr(self.learner, "fit"):
            raise InputError(f"the learner must be an object like TeFDiL(), not {self.learner!r}")
        noisy = as_real("the image", noisy)
        sample, extent = self.patch_shape(noisy.shape), self._extent(noisy.shape)
        pixels = noisy.reshape(*extent, -1)
        self.sigma_, self.learner_ = self.noise_level(noisy, sigma), None
        copies = noisy_channels(pixels)
        if len(copies) == pixels.shape[-1] or not copies:
            self.sample_shape_ = sample
            result = self._denoise(pixels, sigma != 0)
        else:
            self.sample_shape_ = (*sample[:-1], len(copies))
            estimate = self._denoise(pixels[..., list(copies)], sigma != 0)
            result = pixels.astype(estimate.dtype)
            for index, channels in enumerate(copies.values()):
                result[..., channels] = estimate[..., index, None]
        self.image_ = result.reshape(noisy.shape)
        return self

    def _denoise(self, pixels: np.ndarray, may_be_noisy: bool) -> np.ndarray:
        """An array (*extent, channels), less its noise."""
        low, high = float(pixels.min()), float(pixels.max())
        dtype = np.result_type(pixels.dtype, np.float32)
        # Patches are coded in float32, whose rounding would exceed any fainter noise.
        if self.sigma_ <= 1e-6 * (high - low):
            if may_be_noisy:
                warn_of_outliers(pixels, low, high)
            return pixels.astype(dtype)
        # Noise alone spans over 2σ in all but the smallest arrays.
        if pixels.size >= 64 and 0 < high - low < 2 * self.sigma_:
            warnings.warn(
                f"values from {low:.3g} to {high:.3g} cannot hold noise of sigma "
                f"{self.sigma_:g}, so the result is a blur; give sigma on the image's own scale",
                stacklevel=3,
            )
        centre = np.float64((low + high) / 2)
        scaled = np.subtract(pixels, centre, out=np.empty(pixels.shape, np.float32))
        scaled /= self.sigma_
        *extent, channels = pixels.shape
        patches = Patches(extent, self.sample_shape_[: len(extent)], channels)
        estimate = self._code(scaled, patches, self._learn(scaled, patches))
        if self.refine:
            estimate = refine_image(scaled, estimate)
        estimate = estimate.astype(dtype, copy=False)
        estimate *= self.sigma_
        estimate += centre
        return np.clip(estimate, low, high, out=estimate)

    def _learn(self, scaled: np.ndarray, patches: Patches) -> Dictionary:
        corners = patches.sample(self.n_patches, np.random.default_rng(self.random_state))
        rows, _ = patches.centred(scaled, corners)
        rows *= self.sigma_
        self.learner_ = deepcopy(self.learner)
        bound = self._bound(patches.size, False) * self.sigma_**2
        set_defaults(self.learner_, init="dct", max_residual=bound)
        self.learner_.fit(rows.reshape(-1, *self.sample_shape_))
        return learned_dictionary(self.learner_, patches.size, np.float32)

    def _code(self, scaled: np.ndarray, patches: Patches, dictionary: Dictionary) -> np.ndarray:
        average, bound = Average(patches), self._bound(patches.size, self.refine)
        for corners in patches.blocks():
            rows, estimates = patches.centred(scaled, corners)
            codes, _ = pursue(rows, dictionary, bound)
            estimates += codes @ dictionary.atoms
            # Inverse variances: each atom keeps σ² of the noise, and 3 stands for the means.
            weights = 1 / (3 + np.diff(codes.indptr)) if self.refine else np.ones(len(corners))
            average.add(corners, estimates, weights)
        return average.finish()

    def _bound(self, size: int, as_pilot: bool) -> float:
        """c²m. The norm of a larger patch's noise varies less, so its c is nearer 1."""
        margin = min(GREY_MARGIN * (8 * 8 / size) ** MARGIN_DECAY, MAX_MARGIN)
        margin /= PILOT_DIVISOR if as_pilot else 1
        return size * (1 + margin if self.gain is None else self.gain) ** 2

    def _extent(self, shape: Sequence[int]) -> tuple[int, ...]:
        colour = (
            len(shape) > 2 and shape[-1] <= MAX_CHANNELS if self.colour is None else self.colour
        )
        return tuple(shape[:-1] if colour else shape)
