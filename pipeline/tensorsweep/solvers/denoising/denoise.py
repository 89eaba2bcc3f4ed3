"""Denoising in one call. Its default learner must stay out of `Denoiser`'s fingerprint."""

from typing import Any

import numpy as np

from tensorsweep.solvers.denoising.denoiser import Denoiser
from tensorsweep.solvers.denoising.observed import Sigma


def denoise(
    noisy: np.ndarray,
    sigma: Sigma | None = None,
    learner: Any = None,
    refine: bool = True,
    **options: Any,
) -> np.ndarray:
    """`noisy` less its white noise, as floats on the same scale.

    `noisy` is a picture or a volume, with any channels along a last axis. The bands of a cube
    are found from the data, or last with `colour=True`. NaN and masked entries are inpainted.
    `sigma` is the noise's standard deviation on the image's own scale, or one for each channel, and
    is estimated if not given. The learner, `TeFDiL()` by default, is not modified. See
    `Denoiser` for the options.
    """
    # Imported late, because the dictionary package exports this function.
    from tensorsweep.solvers.dictionary.tefdil import TeFDiL

    learner = TeFDiL() if learner is None else learner
    return Denoiser(learner, refine, **options).fit(noisy, sigma).image_
