"""Rows of a mode that are in different units, such as two kinds of sensor.

A penalty that suits the large rows erases the small ones. Dividing each row by its own deviation
cures that and leaves every rank as it is, but it would amplify the noise in an image's dark border
or a spectrum's tail. So the marginal likelihood of a ridge model decides.
"""

import numpy as np

from tensorsweep.solvers.supervised.design import CHUNK_ENTRIES, Design
from tensorsweep.solvers.supervised.evidence import evidence

UNEQUAL = 4.0
"""Rows whose deviations are within this factor are served well enough by one penalty."""
STRONG_EVIDENCE = 3.0
"""A log Bayes factor of 3, or 20 to 1, is what Kass and Raftery (JASA, 1995) call strong."""
MEASURED_SAMPLES, COMPARED_SAMPLES = 64, 400
"""Enough samples to tell a deviation within a tenth, and to compare two priors."""
SELDOM = 0.1
"""A row whose median square is below this share of its mean square is active in few samples."""


def equalising_gains(design: Design) -> np.ndarray | None:
    """A factor for each entry, a product over the modes, or None if X is better left as it is.

    A gap among a mode's deviations looks like a change of unit, and is closed unless the evidence
    is strongly against. A smooth spread is evened out only if the evidence is strongly in favour.
    """
    gains, has_gap = np.ones(design.shape), False
    for mode in range(len(design.shape)):
        deviations, steady = _row_deviations(design, gains, mode)
        levels = np.sort(deviations[steady])
        if len(levels) > 1 and levels[-1] > UNEQUAL * levels[0]:
            has_gap |= bool((levels[1:] > UNEQUAL * levels[:-1]).any())
            deviations[~steady] = np.maximum(deviations[~steady], np.median(levels))
            np.moveaxis(gains, mode, -1)[...] *= levels[-1] / deviations
    if (gains == 1).all():
        return None

    part = design.subsample(COMPARED_SAMPLES)
    rows = np.flatnonzero(part.train)
    targets = part.centre(design.targets)[rows]
    raw, equalised = (
        evidence(part.centre_kernel(design.gram(rows, g)), targets, part.freedom).log
        for g in (None, gains)
    )
    return gains if equalised - raw > (-1 if has_gap else 1) * STRONG_EVIDENCE else None


def _row_deviations(design: Design, gains: np.ndarray, mode: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's deviation over its entries that vary, and whether most samples share in it."""
    rows, others = design.order[:MEASURED_SAMPLES], np.delete(np.arange(gains.ndim), mode)
    step, parts = max(CHUNK_ENTRIES // gains.size, 1), []
    varies, factors = np.zeros(design.shape, bool), gains / design.scale
    for start in range(0, len(rows), step):
        chunk = design.X[rows[start : start + step]]
        varies |= (chunk != design.X[rows[-1]]).any(axis=0)
        squares = np.square((chunk - design.mean.reshape(design.shape)) * factors)
        parts.append(squares.sum(axis=tuple(others + 1)))
    counts = varies.sum(axis=tuple(others))
    energy = np.concatenate(parts) / np.maximum(counts, 1)
    mean = energy.mean(axis=0)
    relative = energy / np.where(counts > 0, mean, np.inf)
    # A sample that is loud in every row does not make any of them seldom active.
    relative /= np.maximum(relative.mean(axis=1, keepdims=True), np.finfo(float).tiny)
    steady = (counts > 0) & (np.median(relative, axis=0) > SELDOM * relative.mean(axis=0))
    return np.sqrt(mean), steady
