"""Denoising an image, a volume or a cube with a dictionary learned from its own patches."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.checks import MAX_CHANNELS
from tensorsweep.solvers.coding.learner_api import GivenAtoms, learned_dictionary, set_defaults
from tensorsweep.solvers.denoising import noise
from tensorsweep.solvers.denoising.noise_models import NOISE_MODELS
from tensorsweep.solvers.denoising.observed import Observed, Sigma, one_level
from tensorsweep.solvers.denoising.patches import Patches
from tensorsweep.solvers.denoising.refinement import refine_image
from tensorsweep.solvers.denoising.sparse_estimate import (
    default_window,
    inpaint,
    residual_bound,
    sparse_estimate,
)
from tensorsweep.solvers.denoising.spectral import as_cube, band_axis, spectral_factor
from tensorsweep.solvers.parameters import count, one_of, per_mode, positive

MAX_PATCH_SIZE = 2048  # Larger patches need more atoms than a dictionary may have.
NOISELESS_UNIT = 1 / 255  # As a share of the range: one level of an 8-bit picture.


@dataclass(eq=False)
class Denoiser:
    """Learn on a sample of noisy patches, code all of them by OMP, and average the overlaps.

    Parameters
    ----------
    learner : any dictionary learner. A copy is fitted, to patches less their channels' means. One
        that is fitted already, or an array such as `atoms_`, is applied as it is.
    refine : follow the coding with Wiener filters on groups of similar patches.
    n_patches : training patches.
    patch : their side, or one for each spatial axis. By default that of a fitted dictionary, or
        else 8, or 4 in a volume, or the image's size where that is less.
    gain : c in OMP's rule to stop, ‖residual‖ ≤ cσ√m. By default 1 + 0.15 (64/m)^(5/6).
    colour : whether the last axis holds channels, of any number. By default, if it is a third axis
        of up to 4, or a fourth axis. Three longer axes are then a volume, unless the data show that
        one of them holds bands.
    random_state : the seed of the sample of patches.
    noise_model : "gaussian", "poisson" (of variance σ² times the signal) or "rician".
    refit : fit the learner even if it is fitted already.

    Attributes
    ----------
    image_ : the denoised image, as floats on the input's scale, with no entry missing.
    sigma_ : the noise level that was given or estimated: one for each channel, if they differ.
    learner_ : the fitted copy, or None if there was no noise to remove.
    sample_shape_ : the shape of its samples. A constant channel, such as opaque alpha, is left out
        of them, and equal channels, as in a grey picture saved as RGB, count once.
    spectral_factor_ : for over four channels, or unequal noise, the orthonormal combinations
        (channels, k) that were denoised, with one grey dictionary. Otherwise None.
    band_axis_ : the axis of a volume that was found to hold bands, or None.
    """

    learner: Any
    refine: bool = True
    n_patches: int = 20_000
    patch: int | Sequence[int] | None = None
    gain: float | None = None
    colour: bool | None = None
    random_state: int | None = 0
    noise_model: str = "gaussian"
    refit: bool = False

    @property
    def atoms_(self) -> np.ndarray:
        """The dictionary as a plain array (p, *sample_shape_), to save and to give as `learner`."""
        if self.learner_ is None:
            raise InputError("the image had no noise to remove, so no dictionary was learned")
        return np.asarray(self.learner_.components_, np.float32).reshape(-1, *self.sample_shape_)

    def patch_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """Check the options against an image's shape, and return that of the learner's samples."""
        count("n_patches", self.n_patches)
        positive("gain", self.gain or 0, zero=True)
        one_of("noise_model", self.noise_model, tuple(NOISE_MODELS))
        extent = self._extent(shape)
        if not 1 <= len(extent) <= 3 or 0 in shape:
            raise InputError(
                "the image must be a picture or a volume, with any channels along a last axis, "
                f"not of shape {tuple(shape)}"
            )
        patch = self.patch
        if patch is None and (learned := getattr(self._fitted(), "shape_", None)):
            patch = learned[: len(extent)] if len(learned) >= len(extent) else None
        window = default_window(extent) if patch is None else per_mode("patch", patch, extent)
        sample = (*window, *(size for size in shape[len(extent) :] if size <= MAX_CHANNELS))
        if prod(sample) > MAX_PATCH_SIZE:
            raise InfeasibleError(
                f"patches of {sample} have over {MAX_PATCH_SIZE} entries; lower patch"
            )
        return sample

    def patch_count(self, shape: Sequence[int]) -> int:
        """How many patches an image of this shape has."""
        sizes = zip(self._extent(shape), self.patch_shape(shape), strict=False)
        return prod(size - side + 1 for size, side in sizes)

    def noise_level(self, noisy: np.ndarray, sigma: Sigma | None) -> Any:
        """`sigma`, or if that is None, its estimate: a number, or an array if channels differ."""
        observed = Observed(noisy, self._extent(np.shape(noisy)), self.noise_model)
        return one_level(observed.levels(sigma), sigma is None)

    def fit(self, noisy: np.ndarray, sigma: Sigma | None = None) -> Self:
        """Denoise `noisy`, whose noise has the standard deviation `sigma` on its own scale."""
        if isinstance(self.learner, type) or not (self._fitted() or hasattr(self.learner, "fit")):
            raise InputError(f"the learner must be an object like TeFDiL(), not {self.learner!r}")
        self.sample_shape_ = self.patch_shape(np.shape(noisy))
        self.learner_: Any = None
        self.spectral_factor_: np.ndarray | None = None
        self.band_axis_: int | None = None
        observed = Observed(noisy, self._extent(np.shape(noisy)), self.noise_model)
        levels, result, missing = observed.levels(sigma), observed.filled, observed.missing
        self.sigma_ = one_level(levels, sigma is None)
        spans = np.ptp(result, axis=observed.axes).astype(np.float64)
        if self.noise_model == "poisson":
            spans = np.sqrt(spans)
        elif sigma is not None:
            noise.warn_of_scale(result, levels, observed.rough_levels())
        faint = levels <= noise.RESOLUTION * spans
        if faint.all() and (sigma is None or levels.any()):
            noise.warn_of_outliers(result)
        # Without noise there may still be gaps to fill, which takes some unit to work in.
        wanted = ~faint | missing.any(axis=observed.axes)
        levels = np.where(faint, NOISELESS_UNIT * spans.max(), levels)
        if copies := {k: same for k, same in noise.noisy_channels(result).items() if wanted[k]}:
            kept = list(copies)
            varying = result if len(kept) == len(levels) else result.take(kept, axis=-1)
            estimate = self._denoise(varying, levels[kept], missing[..., kept], faint[kept].all())
            for index, channels in enumerate(copies.values()):
                result[..., channels] = estimate[..., index, None]
        np.copyto(result, observed.pixels, where=observed.blank | (faint & ~missing))
        self.image_ = result.reshape(np.shape(noisy))
        return self

    def _denoise(
        self, pixels: np.ndarray, levels: np.ndarray, missing: np.ndarray, noiseless: bool
    ) -> np.ndarray:
        """Floats (*extent, channels), less their noise and with their gaps filled."""
        model, axes = NOISE_MODELS[self.noise_model], tuple(range(pixels.ndim - 1))
        values = model.stabilise(pixels, levels)
        centre = values.mean(axis=axes, dtype=np.float64)
        scaled = np.subtract(values, centre, out=np.empty(pixels.shape, np.float32))
        scaled /= levels
        if missing.any():
            inpaint(scaled, missing)
        estimate = scaled if noiseless else self._estimate(scaled, levels)
        estimate = estimate.astype(pixels.dtype, copy=False)
        estimate *= levels
        estimate += centre
        return model.restore(np.clip(estimate, values.min(), values.max(), out=estimate), levels)

    def _estimate(self, scaled: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The signal in a centred image (*extent, channels), both in units of the `levels`."""
        if self.colour is None and scaled.shape[3:] == (1,):
            self.band_axis_ = self._band_axis(scaled[..., 0])
        if self.band_axis_ is not None:
            scaled, means = as_cube(scaled[..., 0], self.band_axis_)
            self.sample_shape_ = self.patch_shape((*scaled.shape[:2], 1))[:2]
        window, channels = self.sample_shape_[: scaled.ndim - 1], scaled.shape[-1]
        # Colour atoms and the DCT across channels both take the channels to be on one scale.
        if channels > MAX_CHANNELS or np.ptp(levels):
            self.spectral_factor_ = spectral_factor(scaled)
            scaled, self.sample_shape_ = scaled @ self.spectral_factor_, window
        elif len(self.sample_shape_) > len(window):
            self.sample_shape_ = (*window, channels)
        dictionary = self._dictionary(scaled, window, float(levels.mean()))
        bound = residual_bound(prod(self.sample_shape_), self.refine, self.gain)

        def code(image: np.ndarray) -> np.ndarray:
            return sparse_estimate(image, window, dictionary, bound, self.refine)

        spectral = self.spectral_factor_
        estimate = (
            refine_image(scaled, code, window, spectral is not None)
            if self.refine
            else code(scaled)
        )
        if spectral is not None:
            estimate = estimate @ spectral.T
        if self.band_axis_ is not None:
            estimate += means
            estimate = np.moveaxis(estimate, -1, self.band_axis_)[..., None]
        return estimate

    def _band_axis(self, volume: np.ndarray) -> int | None:
        """From the data, unless the atoms or the options have a size for each of three axes."""
        if fitted := self._fitted():
            return band_axis(volume) if len(getattr(fitted, "shape_", ())) == 2 else None
        sizes: tuple = self.patch, getattr(self.learner, "n_atoms", None)
        return None if any(map(np.ndim, sizes)) else band_axis(volume)

    def _dictionary(self, scaled: np.ndarray, window: tuple[int, ...], sigma: float) -> Dictionary:
        if fitted := self._fitted():
            self.learner_, learned = fitted, tuple(getattr(fitted, "shape_", self.sample_shape_))
            if learned not in (self.sample_shape_, window, (*window, 1)):
                raise InputError(
                    f"the dictionary has atoms of shape {learned}, but this image has patches of "
                    f"{self.sample_shape_}; learn one on an image of its kind"
                )
            self.sample_shape_ = learned
            return learned_dictionary(fitted, prod(learned), np.float32)
        size, rng = prod(self.sample_shape_), np.random.default_rng(self.random_state)
        patches = Patches(scaled.shape[:-1], window, scaled.shape[-1])
        sets = patches.size // size  # Of one grey dictionary's samples in each patch.
        rows, _ = patches.centred(scaled, patches.sample(-(-self.n_patches // sets), rng))
        samples = rows.reshape(-1, size, sets).swapaxes(1, 2).reshape(-1, *self.sample_shape_)
        self.learner_ = deepcopy(self.learner)
        bound = residual_bound(size, False, self.gain) * sigma**2
        set_defaults(self.learner_, init="dct", max_residual=bound)
        self.learner_.fit(sigma * samples[: self.n_patches])
        return learned_dictionary(self.learner_, size, np.float32)

    def _fitted(self) -> Any:
        """The learner if it is to be applied as it is, and otherwise None."""
        if isinstance(self.learner, np.ndarray):
            return GivenAtoms(self.learner)
        has_atoms = getattr(self.learner, "components_", None) is not None
        return self.learner if has_atoms and not self.refit else None

    def _extent(self, shape: Sequence[int]) -> tuple[int, ...]:
        guess = len(shape) > 3 or (len(shape) == 3 and shape[-1] <= MAX_CHANNELS)
        return tuple(shape[:-1] if (guess if self.colour is None else self.colour) else shape)


def colour_option(shape: Sequence[int], has_bands: bool, given: bool | None) -> bool | None:
    """`colour` for the contents of a file. The data decide for a volume, unless it is `given`."""
    return given if len(shape) == 3 and not has_bands and shape[-1] > MAX_CHANNELS else has_bands
