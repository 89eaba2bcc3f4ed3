"""Evidence that a fit is a local minimum: a distant signal of its model that fits clearly better.

A large misfit is no such evidence, as noise and frames that are not of low rank leave one too.
"""

from collections.abc import Iterable

import numpy as np

from tensorsweep.algebra.operators.base import energies, phase
from tensorsweep.algebra.operators.checks import has_twin
from tensorsweep.solvers.phase_retrieval.measurements import Measurements

SAME_SIGNAL = 0.2  # A relative distance. Fits in different local minima are about 1 apart.
FAR_WORSE = 10  # Local minima differ in loss by less than this ratio among themselves.
SUSPECT = 1e-4  # A loss. Local minima miss the amplitudes by several times 1%.
OTHER_SIGNAL = 0.5  # In strong noise, two objectives' fits of one signal can be this far apart.
BETTER = 0.9  # A ratio of losses, with slack for runs that stop early.


def distance(x: np.ndarray, other: np.ndarray) -> float:
    """Relative to the first, and up to each frame's phase."""
    x, other = x.reshape(len(x), -1), other.reshape(len(x), -1)
    gap = energies(x - other * phase(np.vecdot(other, x))[:, None]).sum()
    return float(np.sqrt(gap / (energies(x).sum() or 1)))


def refutation(data: Measurements, z: np.ndarray, rivals: Iterable[np.ndarray]) -> str:
    """How one of the `rivals` shows that the fit z = A*x is a local minimum, or "".

    The next rival is drawn only if the last neither refutes the fit nor agrees with it. Distances
    are among the measurements, so that what no measurement sees does not count.
    """
    loss, deviation = data.loss(z), np.abs(np.abs(z) - data.y).sum()
    for rival in map(data.operator.forward, rivals if loss > SUSPECT else ()):
        if (gap := distance(rival, z)) < SAME_SIGNAL:
            break
        elsewhere = gap > OTHER_SIGNAL and not has_twin(data.operator)
        better = data.loss(rival) < (BETTER if elsewhere else 1 / FAR_WORSE) * loss
        # A fit that ignores outliers has the larger squared errors, but the smaller absolute ones.
        if better and np.abs(np.abs(rival) - data.y).sum() < deviation:
            return (
                "stopped short of the best fit, as in a local minimum: a signal at a relative "
                f"distance of {gap:.2g} has {data.loss(rival) / loss:.2g} times its misfit. "
                "Measure more, or try other solvers and starts"
            )
    return ""
