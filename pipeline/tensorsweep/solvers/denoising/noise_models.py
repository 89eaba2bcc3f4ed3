"""Noise whose strength depends on the signal, and the way to white Gaussian noise and back.

Arrays are (*extent, channels), and `sigma` has an entry for each channel.
"""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import i0e, i1e

from tensorsweep.solvers.denoising.noise import estimate_sigma

LOCAL_WIDTH = 2.0  # Of the local mean, in pixels: it averages some 50, like the estimate's patches.
RAYLEIGH_DEVIATION = np.sqrt(2 - np.pi / 2)  # Of Rician noise on a signal of zero, in σ.


class Gaussian:
    """y = x + σz."""

    signed = True
    """Whether the noisy values can be negative."""

    def estimate(self, noisy: np.ndarray, known: np.ndarray | None) -> np.ndarray:
        """σ, from the entries that are `known`."""
        return estimate_sigma(noisy, known)

    def stabilise(self, noisy: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        """An array whose noise is close to Gaussian, of deviation σ."""
        return noisy

    def restore(self, mean: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        """The signal for which `stabilise` has this expected value."""
        return mean


class Poisson(Gaussian):
    """y = σ² Poisson(x/σ²), so the variance is σ²x, and σ = 1 for counts."""

    signed = False

    def estimate(self, noisy: np.ndarray, known: np.ndarray | None) -> np.ndarray:
        mean = _local_mean(noisy)
        return estimate_sigma((noisy - mean) / np.sqrt(np.where(mean > 0, mean, 1)), known)

    def stabilise(self, noisy: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        """Anscombe's transform."""
        return 2 * np.sqrt(noisy + 3 / 8 * sigma**2)

    def restore(self, mean: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        """Mäkitalo and Foi's closed form of the exact unbiased inverse."""
        root = np.sqrt(3 / 2)
        d = np.maximum(mean / sigma, root)
        counts = d**2 / 4 - 1 / 8 + root / 4 / d - 11 / 8 / d**2 + 5 / 8 * root / d**3
        return sigma**2 * np.maximum(counts, 0)


class Rician(Gaussian):
    """y = |x + σ(z + iz′)|, as in a magnitude image from MRI. Its mean is above x."""

    signed = False

    def estimate(self, noisy: np.ndarray, known: np.ndarray | None) -> np.ndarray:
        mean, (_, means, deviations) = _local_mean(noisy), _rician_moments()
        sigma = estimate_sigma(noisy, known) / RAYLEIGH_DEVIATION
        for _ in range(2):  # From above, where it converges at once in the dark and in the light.
            relative = np.interp(mean / np.where(sigma > 0, sigma, 1), means, deviations)
            sigma = estimate_sigma((noisy - mean) / relative, known) * (sigma > 0)
        return sigma

    def restore(self, mean: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        signals, means, _ = _rician_moments()
        relative = mean / sigma
        asymptote = np.sqrt(np.maximum(relative**2 - 1, 0))
        inverse = np.interp(relative, means, signals)
        return sigma * np.where(relative < means[-1], inverse, asymptote)


NOISE_MODELS = {"gaussian": Gaussian(), "poisson": Poisson(), "rician": Rician()}


def _local_mean(noisy: np.ndarray) -> np.ndarray:
    return gaussian_filter(noisy, LOCAL_WIDTH, output=np.float64, axes=range(noisy.ndim - 1))


@cache
def _rician_moments() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Signals, and the mean and deviation of their magnitudes, in units of σ."""
    signals = np.linspace(0, 20, 1001)
    t = signals**2 / 4
    means = np.sqrt(np.pi / 2) * ((1 + 2 * t) * i0e(t) + 2 * t * i1e(t))
    return signals, means, np.sqrt(signals**2 + 2 - means**2)
