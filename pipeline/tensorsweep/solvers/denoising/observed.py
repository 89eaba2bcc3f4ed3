"""A user's noisy image as channels of checked values, with its gaps and its noise level."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.solvers.coding.checks import MAX_CHANNELS
from tensorsweep.solvers.denoising.gaps import background, interpolate, split_missing
from tensorsweep.solvers.denoising.noise import estimate_sigma
from tensorsweep.solvers.denoising.noise_models import NOISE_MODELS
from tensorsweep.solvers.parameters import positive

Sigma = float | Sequence[float] | np.ndarray
ROUGH_PATCHES = 3000  # Enough to tell whether a given σ is several times too small.


class Observed:
    """Arrays (*extent, channels): the `pixels`, where they are `missing` or a `blank` background,
    and as floats with both of those `filled` in smoothly.
    """

    def __init__(self, noisy: Any, extent: Sequence[int], noise_model: str) -> None:
        self.pixels, self.missing = (part.reshape(*extent, -1) for part in split_missing(noisy))
        self.model, self.axes = NOISE_MODELS[noise_model], tuple(range(len(extent)))
        if (empty := self.missing.all(axis=self.axes)).any():
            raise InputError(f"channel {empty.argmax()} has no finite value; leave it out")
        if not self.model.signed and self.pixels.min() < 0:
            raise InputError(
                f"the image has values down to {self.pixels.min():g}, but {noise_model} noise "
                "leaves none below 0; give the values as measured, or take the noise as gaussian"
            )
        self.blank = np.zeros((*extent, 1), bool)
        if noise_model != "poisson":  # In the dark, counts of zero are measurements.
            self.blank = background(self.pixels, self.missing)[..., None]
        gaps = self.missing | self.blank
        self.known = ~gaps if gaps.any() else None
        self.filled = interpolate(self.pixels, gaps)

    def levels(self, sigma: Sigma | None) -> np.ndarray:
        """σ for each channel: as given, or estimated."""
        if sigma is None:
            return self.model.estimate(self.filled, self.known)
        channels = self.pixels.shape[-1]
        if np.shape(sigma) not in ((), (channels,)):
            raise InputError(
                f"sigma must be one number, or one for each of the image's {channels} channels, "
                f"not of shape {np.shape(sigma)}"
            )
        entries = np.ravel(sigma).tolist()
        return np.resize([positive("sigma", entry, zero=True) for entry in entries], channels)

    def rough_levels(self) -> np.ndarray:
        """Estimates for a few of the channels, and 0 for the rest or if the image is too small."""
        levels = np.zeros(self.pixels.shape[-1])
        some = np.s_[..., :: -(-len(levels) // MAX_CHANNELS)]
        with suppress(InputError):
            known = None if self.known is None else self.known[some]
            levels[some] = estimate_sigma(self.filled[some], known, ROUGH_PATCHES)
        return levels


def one_level(levels: np.ndarray, estimated: bool) -> Any:
    """One number if it stands for all channels. An estimate of 0 is a constant channel's."""
    noisy = levels[levels > 0] if estimated and levels.any() else levels
    return levels if np.ptp(noisy) else float(noisy[0])
