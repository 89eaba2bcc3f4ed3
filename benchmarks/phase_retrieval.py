"""Phase retrieval has no maintained peer, so every row is set beside one pass over the operator.

A pass is one forward product. The Mouse rows need the video in the data folder.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.fft  # noqa: F401  (loaded before the thread limit is set)
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import Row, peak_bytes, timed
from tensorsweep.algebra.operators.base import Operator
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction
from tensorsweep.algebra.operators.dense import Dense
from tensorsweep.errors import MissingDataError
from tensorsweep.problems.api import Context, Instance
from tensorsweep.problems.phase_retrieval.footage import Mnist, Mouse, Plane
from tensorsweep.problems.phase_retrieval.scoring import errors
from tensorsweep.problems.phase_retrieval.synthetic import Synthetic
from tensorsweep.solvers.phase_retrieval import (
    RWF,
    TSPR,
    TWF,
    AltGDMin,
    AltMinLowRaP,
    AltMinTrunc,
)
from tensorsweep.solvers.phase_retrieval.base import PhaseRetrieval

Solvers = dict[str, PhaseRetrieval]
DRAWS = 20


def rows(large: bool) -> Iterator[Row]:
    context = Context()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        _warm_up(context)
        digits = Mnist(ratio=0.25).instance(context)
        extras: Solvers = {"TSPR, bayes": TSPR(3, 10, correction="bayes")}
        yield from _case("MNIST, real, m = n/4", digits, _low_rank(3, 10) | extras)
        for measurement in ("real", "complex", "cdp"):
            source = Synthetic(
                shape=(24, 15, 21), true_frame_rank=(4, 5), measurement=measurement, ratio=8
            )
            solvers = _low_rank(3, (4, 5)) | {"RWF": RWF(), "TWF": TWF()}
            yield from _case(f"24×15×21, {measurement}, m = 8n", source.instance(context), solvers)
        yield from _case("17×9×31, complex128 array, m = n", _odd(context), _low_rank(2, (3, 4)))
        try:
            yield from _videos(context)
            yield from shared_rows(large)
        except MissingDataError as error:
            warnings.warn(f"the video rows are left out: {error}", stacklevel=1)
        if large:
            for frames in (90, 900):
                source = Synthetic(
                    shape=(frames, 40, 55), true_frame_rank=8, measurement="cdp", ratio=2
                )
                case = f"{frames}×40×55, cdp, m = 2n"
                yield from _case(case, source.instance(context), _low_rank(3, 8))


def _videos(context: Context) -> Iterator[Row]:
    extras: Solvers = {"TSPR, rwf": TSPR(10, (15, 20), correction="rwf")}
    plane = Plane(measurement="cdp", ratio=2).instance(context)
    yield from _case("Plane, cdp, m = 2n", plane, _low_rank(10, (15, 20)) | extras)
    extras = {"TSPR, bayes": TSPR(5, (20, 25), correction="bayes"), "TSPR, auto": TSPR()}
    mouse = Mouse(ratio=0.25).instance(context)
    yield from _case("Mouse, real, m = n/4", mouse, _low_rank(5, (20, 25)) | extras, memory=True)


def shared_rows(large: bool) -> Iterator[Row]:
    """Draws of three masks that all frames share. `--large` adds TSPR's default, `auto` ranks."""
    for video, ranks in (Mouse, (5, (20, 25))), (Plane, (10, (15, 20))):
        source = video(measurement="cdp", ratio=3, shared=True)
        solvers = {"TSPR": TSPR(*ranks), "TSPR, auto": TSPR()}
        for label, solver in list(solvers.items())[: 1 + large]:
            seconds, found, converged = [], [], 0
            for draw in range(DRAWS):
                instance = source.instance(Context(draw))
                seconds.append(timed(partial(solver.fit, *instance.train), 1))
                found.append(errors(solver.signal_, instance.truth)["rel_error"])
                converged += solver.converged_
            one_pass = timed(partial(instance.train[0].forward, instance.truth), repeats=7)
            note = f"rel_error {min(found):.2g} to {max(found):.2g} in {DRAWS} draws, "
            note += f"of which {converged} converged"
            case = f"{video.__name__}, 3 shared masks"
            yield Row(label, case, float(np.median(seconds)), "one pass", one_pass, note)


def _low_rank(rank: int, frame_rank: int | tuple[int, int]) -> Solvers:
    matrix = {kind.__name__: kind(rank) for kind in (AltMinLowRaP, AltMinTrunc, AltGDMin)}
    return {"TSPR": TSPR(rank, frame_rank), **matrix}


def _case(case: str, instance: Instance, solvers: Solvers, memory: bool = False) -> Iterator[Row]:
    (operator, y), truth = instance.train, instance.truth
    one_pass = timed(partial(operator.forward, truth), repeats=7)
    name = "CDP" if isinstance(operator, CodedDiffraction) else "Dense"
    z, x = operator.forward(truth), truth.astype(operator.dtype)
    calls = {
        "adjoint": partial(operator.adjoint, z),
        "forward and adjoint": partial(operator.forward_adjoint, x, np.ones_like(y), y),
    }
    for label, call in calls.items():
        yield Row(f"{name} {label}", case, timed(call, repeats=7), "one pass", one_pass)
    for label, solver in solvers.items():
        fit = partial(solver.fit, operator, y)
        seconds = timed(fit, budget=0.3)
        scores = errors(solver.signal_, truth)
        note = f"rel_error {scores['rel_error']:.2g}, mat_dist {scores['mat_dist']:.3g}"
        note += f", {solver.n_iter_} iterations"
        if memory and label == "TSPR":
            note += f"; peak {1 + peak_bytes(fit) / _nbytes(operator):.2f} × the operator's memory"
        yield Row(label, case, seconds, "one pass", one_pass, note)


def _nbytes(operator: Operator) -> int:
    return np.asarray(operator).nbytes


def _odd(context: Context) -> Instance:
    source = Synthetic(
        shape=(17, 9, 31),
        true_rank=2,
        true_frame_rank=(3, 4),
        measurement="complex",
        complex_signal=True,
    )
    instance = source.instance(context)
    operator = Dense(np.asarray(instance.train[0], np.complex128))
    return Instance((operator, operator.amplitudes(instance.truth)), instance.truth)


def _warm_up(context: Context) -> None:
    """Load the compiled kernels, which a process does once."""
    for measurement in ("real", "complex"):
        source = Synthetic(shape=(4, 3, 3), true_rank=1, measurement=measurement)
        TSPR(1, 1, correction="bayes").fit(*source.instance(context).train)
