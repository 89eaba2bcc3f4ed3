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
MEASURED_SAMPLES, MEASURED_ENTRIES = (12, 64), 1 << 18
"""Deviations come from as many samples as have that many entries, within these bounds."""
COMPARED_SAMPLES = 400
"""Enough samples to compare two priors."""
SELDOM = 0.1
"""A row whose median square is below this share of its mean square is active in few samples."""


def equalising_gains(design: Design) -> np.ndarray | None:
    """A factor for each entry, a product over the modes, or None if X is better left as it is.

    A gap among a mode's deviations looks like a change of unit, and is closed unless the evidence
    is strongly against. A smooth spread is evened out only if the evidence is strongly in favour.
    """
    gains, has_gap = np.ones([1] * len(design.shape)), False
    measured = _row_deviations(design, gains)
    for mode, size in enumerate(design.shape):
        deviations, steady = measured[mode]
        levels = np.sort(deviations[steady])
        if len(levels) > 1 and levels[-1] > UNEQUAL * levels[0]:
            has_gap |= bool((levels[1:] > UNEQUAL * levels[:-1]).any())
            deviations[~steady] = np.maximum(deviations[~steady], np.median(levels))
            gains = gains * (levels[-1] / deviations).reshape(size, *[1] * (gains.ndim - mode - 1))
            measured = _row_deviations(design, gains)
    if gains.size == 1:
        return None

    gains = np.broadcast_to(gains, design.shape).copy()
    part = design.subsample(COMPARED_SAMPLES)
    rows = np.flatnonzero(part.train)
    targets = part.centre(design.targets)[rows]
    raw, equalised = (
        evidence(part.centre_kernel(design.gram(rows, g)), targets, part.freedom).log
        for g in (None, gains)
    )
    return gains if equalised - raw > (-1 if has_gap else 1) * STRONG_EVIDENCE else None


def _row_deviations(design: Design, gains: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each mode: each row's deviation where it varies, and whether most samples share in it."""
    size, dtype, modes = design.flat.shape[1], design.X.dtype, range(len(design.shape))
    rows = design.order[: np.clip(MEASURED_ENTRIES // size, *MEASURED_SAMPLES)]
    mean, factors = (
        design.mean.reshape(design.shape).astype(dtype),
        (gains / design.scale).astype(dtype),
    )
    step, parts, varies = max(CHUNK_ENTRIES // size, 1), [], np.zeros(design.shape, bool)
    for start in range(0, len(rows), step):
        chunk = design.X[rows[start : start + step]]
        varies |= (chunk != design.X[rows[-1]]).any(axis=0)
        chunk -= mean
        chunk *= factors
        parts.append([_row_sums(np.square(chunk), mode) for mode in modes])
    found = []
    for mode, sums in enumerate(zip(*parts, strict=True)):
        (counts,) = _row_sums(varies[None].astype(np.float32), mode)
        energy = np.concatenate(sums, dtype=np.float64) / np.maximum(counts, 1)
        usual = energy.mean(axis=0)
        relative = energy / np.where((counts > 0) & (usual > 0), usual, np.inf)
        # A sample that is loud in every row does not make any of them seldom active.
        relative /= np.maximum(relative.mean(axis=1, keepdims=True), np.finfo(float).tiny)
        found.append((np.sqrt(usual), np.median(relative, axis=0) > SELDOM * relative.mean(axis=0)))
    return found


def _row_sums(samples: np.ndarray, mode: int) -> np.ndarray:
    return np.einsum(samples, list(range(samples.ndim)), [0, mode + 1])
