"""When a small misfit says nothing of the signal, since others fit the amplitudes as well."""

from collections.abc import Sequence

from tensorsweep.algebra.operators.checks import has_twin
from tensorsweep.algebra.tucker_manifold import attainable, dimension
from tensorsweep.solvers.phase_retrieval.measurements import Measurements


def ambiguity(data: Measurements, ranks: Sequence[int], validated: bool) -> str:
    """Why the measurements cannot determine a signal of this multilinear rank, or "".

    Ranks that were `validated` on held-out measurements are not judged by their parameter count.
    """
    (frames, m), ranks = data.y.shape, attainable(ranks)
    if has_twin(data.operator):
        return (
            "an image and its conjugate turned by 180° have the same amplitudes, as with any plain "
            "Fourier transform. Measure through masks, or give hio the support"
        )
    # A design that all frames share leaves the phase of each of its measurements free. So each
    # tells 2r − 1 real numbers of the r complex images that span the frames.
    rank, pixels = ranks[0], ranks[1] * ranks[2]
    needed = 2 * rank * pixels / (2 * rank - 1) if data.is_complex else pixels
    if 1 < m <= needed and data.designs == 1:
        return (
            f"all frames have the same {m} sampling vectors, and images of {pixels} unknowns need "
            f"over {needed:.0f}. Measure more"
        )
    unknowns = int(dimension(data.shape, ranks))
    unknowns = 2 * unknowns - frames if data.is_complex else unknowns
    if not validated and 1 < data.y.size <= unknowns:
        return (
            f"there are {data.y.size} amplitudes for {unknowns} real unknowns. Measure more, or "
            "fit a model of lower rank"
        )
    return ""
