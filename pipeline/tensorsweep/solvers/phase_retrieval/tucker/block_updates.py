"""The block updates of a Tucker model: Algorithm 3 of Kwon's thesis."""

from collections.abc import Iterator
from functools import partial

from tensorsweep.algebra.operators.base import phase
from tensorsweep.algebra.tucker_manifold import TuckerTensor
from tensorsweep.solvers.phase_retrieval.flow import rwf_step
from tensorsweep.solvers.phase_retrieval.least_squares import least_squares
from tensorsweep.solvers.phase_retrieval.measurements import Iterate, Measurements
from tensorsweep.solvers.phase_retrieval.reduced import RWF_STEPS, ReducedProblem, factorise

CG_STEPS = 50  # As in the thesis; the tolerance of `least_squares` usually ends them sooner.


def alternate(data: Measurements, point: TuckerTensor) -> Iterator[Iterate]:
    """RWF for each row of the frame factor; then, for those phases, least squares for the row
    factor (4.16), the column factor (4.17) and the core (4.15).

    Each least squares runs over the signals that its block can reach, so no Kronecker product is
    formed. A change within one block is retracted exactly.
    """
    while True:
        b, basis = factorise(point.full, point.factors[0])
        reduced = ReducedProblem(data, basis)
        b, z = reduced.restart_poor_frames(reduced.flow(b, RWF_STEPS, rwf_step(data)))
        point, target = point.retract(reduced.frames(b)), data.y * phase(z)
        for mode in (1, 2, None):
            block = point.along_core if mode is None else partial(point.along_factor, mode=mode)
            x, z = least_squares(data, point.full, z, target, block, CG_STEPS)
            point = point.retract(x)
        yield Iterate(point, z, data.loss(z))
