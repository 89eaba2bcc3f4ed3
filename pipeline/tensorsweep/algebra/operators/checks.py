"""What a few random probes tell of an operator: whether it is sound, and what it cannot see."""

import numpy as np

from tensorsweep.algebra.operators.base import Operator, Subset, energies
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction
from tensorsweep.algebra.operators.dense import Dense
from tensorsweep.algebra.operators.ptychography import FourierPtychography
from tensorsweep.errors import InputError

TOLERANCE = 1e-3  # Far above single precision's rounding, and below any slip of sign or scale.
GAIN_SLIP = 10  # A probe's gain is never this far out, and a missing factor of m or n is further.
MIN_PROBED = 32  # With fewer measurements or pixels, a probe's gain can be.


def check_operator(operator: Operator) -> None:
    """Raise unless ⟨A*x, v⟩ = ⟨x, Av⟩ in each frame, and the gains are of the right order."""
    while type(operator) is Subset:
        operator = operator.parent
    if type(operator) in (Dense, CodedDiffraction, FourierPtychography):
        return
    name, (frames, m, rows, cols) = type(operator).__name__, operator.shape
    x = _probe(operator, (frames, rows, cols))
    z = _checked(operator.forward(x.copy()), (frames, m), f"{name}.forward")
    # With z as a part of v, the products are far from zero, so their ratio can be trusted.
    v = z + (np.sqrt(energies(z) / energies(other := _probe(operator, z.shape, 1))) * other.T).T / 2
    back = _checked(operator.adjoint(v.copy()), x.shape, f"{name}.adjoint")
    left, right = np.vecdot(z, v), np.vecdot(x.reshape(frames, -1), back.reshape(frames, -1))
    if (wrong := np.abs(left - right) > TOLERANCE * np.abs(left)).any():
        ratios = right[wrong] / left[wrong]
        scaled = np.allclose(ratios, abs(ratios[0]), rtol=10 * TOLERANCE, atol=0)
        raise InputError(
            f"{name}.adjoint is not the adjoint of its forward: in frame {wrong.argmax()}, "
            f"vdot(x, adjoint(v)) is {ratios[0]:.4g} times vdot(forward(x), v). "
            + ("Check its scale" if scaled else "Check its conjugates and the order of its axes")
            + "; the adjoint of an unnormalised fft2 is ifft2 times the number of pixels"
        )
    probed, stated = (energies(z) / energies(x)).mean() / m, np.mean(operator.gains())
    if min(m, rows * cols) >= MIN_PROBED and not 1 / GAIN_SLIP < stated / probed < GAIN_SLIP:
        raise InputError(
            f"{name}.gains gives {stated:.3g}, but the mean of |a|² over its sampling vectors' "
            f"entries is about {probed:.3g}"
        )


def distinct_designs(operator: Operator) -> int:
    """How many different sets of sampling vectors the frames have, whatever their scale."""
    amplitudes = np.abs(operator.forward_shared(_probe(operator, (1, *operator.shape[2:])))[:, 0])
    if operator.shape[1] == 1:  # Its scale is all that there is to compare.
        return len(np.unique(amplitudes))
    shares = amplitudes / np.sqrt(energies(amplitudes) + np.finfo(amplitudes.dtype).tiny)[:, None]
    mixtures = np.random.default_rng(0).standard_normal((2, shares.shape[1]))
    marks = (mixtures @ shares.T).T
    marks = marks[marks[:, 0].argsort()]
    return 1 + int((np.abs(np.diff(marks, axis=0)) > TOLERANCE**1.5).any(axis=1).sum())


def has_twin(operator: Operator) -> bool:
    """Whether an image and its conjugate, turned by 180°, have the same amplitudes."""
    first = operator.frames(slice(0, 1))
    x = _probe(operator, (1, *operator.shape[2:]))
    own, twin = (first.amplitudes(image) for image in (x, x[:, ::-1, ::-1].conj().copy()))
    return x.size > 1 and bool(np.linalg.norm(own - twin) < TOLERANCE * np.linalg.norm(own))


def _probe(operator: Operator, shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    # A stream of its own, as the user's sampling vectors may well come from the seed 0.
    real, imaginary = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (real + 1j * imaginary if operator.dtype.kind == "c" else real).astype(operator.dtype)


def _checked(result: np.ndarray, shape: tuple[int, ...], name: str) -> np.ndarray:
    if np.shape(result) != shape or not np.isfinite(result).all():
        raise InputError(
            f"{name} must give finite numbers of shape {shape}; it gave {np.shape(result)}"
        )
    return result
