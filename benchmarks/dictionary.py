"""Sparse coding, dictionary learning and denoising, beside SPAMS and scikit-learn."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import spams
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array
from skimage.transform import resize
from sklearn.linear_model import orthogonal_mp_gram

from benchmarks.denoising import other_photographs
from benchmarks.harness import Row, peak_bytes, timed
from tensorsweep.algebra.separable import unit
from tensorsweep.data.images import read_image
from tensorsweep.data.named.packaged import photograph
from tensorsweep.problems.api import Context
from tensorsweep.problems.dictionary.scoring import RECOVERED, match_atoms
from tensorsweep.problems.dictionary.synthetic import Synthetic
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.fista import shrink_codes
from tensorsweep.solvers.coding.learner_api import set_defaults
from tensorsweep.solvers.denoising.patches import Average, Patches
from tensorsweep.solvers.dictionary import (
    BCD,
    DCT,
    KSVD,
    STARK,
    OSubDil,
    SeDiL,
    TeFDiL,
    denoise,
    omp,
)

LEARNERS = (TeFDiL, BCD, OSubDil, SeDiL, STARK, KSVD)
GAIN = 1.06


def rows(large: bool) -> Iterator[Row]:
    name, clean = _picture()
    for learner in LEARNERS:  # Compile, or load what was compiled.
        denoise(_noisy(clean[:24, :24], 10), 10, learner(tol=1))
    yield from omp_rows(large)
    yield from _coders(name, clean, large)
    yield from _denoisers(name, clean, 10, LEARNERS)
    yield from _denoisers(name, clean, 50, (TeFDiL,))
    yield from _recovery()
    yield from _growth(large)


def _picture() -> tuple[str, np.ndarray]:
    castle = Path(os.environ.get("TENSORSWEEP_DATA", "")) / "castle.png"
    if castle.is_file():
        return "Castle", read_image(castle).pixels
    return "Coffee", photograph("coffee")[:321, :481].astype(np.float32)


def _noisy(clean: np.ndarray, sigma: float) -> np.ndarray:
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape, np.float32)


def _psnr(image: np.ndarray, clean: np.ndarray) -> float:
    return float(10 * np.log10(255**2 / np.mean((image.clip(0, 255) - clean) ** 2)))


def _measured(call: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    results = []
    return timed(lambda: results.append(call()), repeats), results[-1]


def _patches(clean: np.ndarray, sigma: float, stride: int) -> np.ndarray:
    windows = sliding_window_view(_noisy(clean, sigma), (8, 8, 3))[::stride, ::stride, 0]
    return (windows - windows.mean(axis=(2, 3), keepdims=True)).reshape(-1, 192)


def omp_rows(large: bool) -> Iterator[Row]:
    """`omp` at every noise level, in the DCT and in atoms learned from each photograph."""
    photographs = other_photographs()
    omp(np.eye(2, dtype=np.float32), np.eye(2), 0.5)  # Compile, or load what was compiled.
    for kind, sigma in product((DCT, TeFDiL), (10, 15, 20, 25, 35, 50)):
        bound, times, counts = 192 * (GAIN * sigma) ** 2, [], np.zeros(2)
        for clean in photographs:
            signals, learner = _patches(clean, sigma, 2 if large else 5), kind()
            set_defaults(learner, init="dct", max_residual=bound)
            atoms = learner.fit(signals[::4].reshape(-1, 8, 8, 3)).components_
            seconds, codes = _measured(partial(omp, signals, atoms, bound))
            call = partial(spams.omp, signals.T, atoms.T, eps=bound, L=192, numThreads=1)
            peer, theirs = _measured(call, 2)
            times.append((seconds, peer))
            counts += np.divide((codes.nnz, theirs.nnz), len(signals) * len(photographs))
        seconds, peer = np.sum(times, axis=0)
        case = f"{len(photographs)} other photographs, σ = {sigma}, 768 atoms of {kind.__name__}"
        note = f"{counts[0]:.2f} atoms; theirs {counts[1]:.2f}. "
        note += f"The worst photograph's ratio is {max(a / b for a, b in times):.3g}"
        yield Row("omp", case, seconds, "spams.omp", peer, note)


def _coders(name: str, clean: np.ndarray, large: bool) -> Iterator[Row]:
    cosines = DCT().fit(np.zeros((1, 8, 8, 3))).components_
    stride = 1 if large else 3
    for sigma, dtype in ((10, np.float32), (10, np.float64), (50, np.float32)):
        signals, atoms = _patches(clean, sigma, stride).astype(dtype), cosines.astype(dtype)
        case = f"{len(signals):,} patches of {name}, σ = {sigma}, 768 atoms, {dtype.__name__}"
        yield from _omp(case, signals, atoms, 192 * (GAIN * sigma) ** 2, None)
        if sigma == 10:
            yield _lasso(case.partition(" ")[2], signals[::8].copy(), atoms, 2.0 * sigma)
    rng = np.random.default_rng(1)
    for n, m, p, sparsity in ((500, 20, 50, 3), (5000, 101, 333, 12)):
        signals, atoms = rng.standard_normal((n, m)), unit(rng.standard_normal((p, m)))
        yield from _omp(
            f"{n:,} random signals of {m}, {p} atoms, float64", signals, atoms, None, sparsity
        )


def _omp(
    case: str, signals: np.ndarray, atoms: np.ndarray, bound: float | None, sparsity: int | None
) -> Iterator[Row]:
    def describe(codes: csr_array) -> str:
        rms = np.sqrt(np.mean((codes @ atoms - signals[: codes.shape[0]]) ** 2))
        return f"{codes.nnz / codes.shape[0]:.2f} atoms, residual {rms:.4g}"

    seconds, codes = _measured(lambda: omp(signals, atoms, bound, sparsity))
    rule = {"eps": bound or 0.0, "L": sparsity or atoms.shape[1], "numThreads": 1}
    peer, theirs = _measured(lambda: spams.omp(signals.T, atoms.T, **rule))
    yield Row(
        "omp", case, seconds, "spams.omp", peer, f"{describe(codes)}; theirs {describe(theirs.T)}"
    )
    if signals.dtype == np.float64:
        # scikit-learn gives an atom even to a signal that is within the bound.
        some = signals[np.vecdot(signals, signals) > (bound or 0)][:500]
        seconds, codes = _measured(lambda: omp(some, atoms, bound, sparsity))
        rule = {"tol": bound, "n_nonzero_coefs": sparsity, "norms_squared": np.vecdot(some, some)}
        peer, theirs = _measured(
            lambda: orthogonal_mp_gram(atoms @ atoms.T, atoms @ some.T, **rule)
        )
        note = f"largest difference {np.abs(codes - theirs.T).max():.1g}"
        yield Row(
            "omp", f"{len(some)} {case.partition(' ')[2]}", seconds, "scikit-learn", peer, note
        )


def _lasso(case: str, signals: np.ndarray, atoms: np.ndarray, alpha: float) -> Row:
    def cost(codes: csr_array) -> float:
        return np.square(codes @ atoms - signals).sum(dtype=float) / 2 + alpha * abs(codes).sum()

    call = partial(shrink_codes, signals, Dictionary(atoms, atoms.dtype), alpha)
    seconds, (codes, _) = _measured(call)
    peer, theirs = _measured(lambda: spams.lasso(signals.T, atoms.T, lambda1=alpha, numThreads=1))
    note = f"objective {cost(codes) / cost(theirs.T):.6f} of theirs"
    return Row("FISTA", f"{len(signals):,} {case}", seconds, "spams.lasso", peer, note)


def _spams_denoise(noisy: np.ndarray, sigma: float) -> np.ndarray:
    """Our protocol and patch handling, with SPAMS's learner from the DCT and its OMP."""
    patches, bound = Patches(noisy.shape[:2], (8, 8), 3), 192 * (GAIN * sigma) ** 2
    sample, _ = patches.centred(noisy, patches.sample(20_000, np.random.default_rng(0)))
    start = DCT().fit(sample[:1].reshape(1, 8, 8, 3)).components_.T
    options = {"mode": 4, "lambda1": bound, "iter": 200, "batchsize": 512, "verbose": False}
    atoms = spams.trainDL(sample.T, D=start, numThreads=1, **options)
    average = Average(patches)
    for corners in patches.blocks(16_384):
        signals, means = patches.centred(noisy, corners)
        codes = spams.omp(signals.T, atoms, eps=bound, L=192, numThreads=1)
        average.add(corners, means + codes.T @ atoms.T, np.ones(len(corners)))
    return average.finish()


def _denoisers(
    name: str, clean: np.ndarray, sigma: float, kinds: tuple[type, ...]
) -> Iterator[Row]:
    noisy = _noisy(clean, sigma)
    peer, theirs = _measured(lambda: _spams_denoise(noisy, sigma), 1)
    for kind, refine in [*((kind, False) for kind in kinds), (TeFDiL, True)]:
        seconds, image = _measured(partial(denoise, noisy, sigma, kind(), refine))
        subject = f"denoise, {kind.__name__}{', refined' if refine else ''}"
        note = f"{_psnr(image, clean):.2f} dB; theirs {_psnr(theirs, clean):.2f}"
        yield Row(subject, f"{name}, σ = {sigma}", seconds, "spams.trainDL and omp", peer, note)


def _recovery() -> Iterator[Row]:
    """Each learner on as many samples as it needs; SPAMS on as many as K-SVD."""
    source = Synthetic.model_validate({"shape": (5, 3, 4), "atoms": (7, 4, 5), "n_samples": 5000})
    drawn = source.instance(Context(7))
    samples, truth = drawn.train.samples, drawn.truth.atoms

    def share(atoms: np.ndarray) -> str:
        return f"{np.mean(np.vecdot(match_atoms(unit(atoms), truth), truth) > RECOVERED):.0%}"

    options = {"K": len(truth), "mode": 3, "lambda1": 3, "iter": 1000, "verbose": False}
    columns = samples.reshape(len(samples), -1).T
    peer, theirs = _measured(lambda: spams.trainDL(columns, numThreads=1, **options), 1)
    for kind in LEARNERS:
        n = len(samples) if kind is KSVD else 500
        learner = kind(n_atoms=(7, 4, 5), sparsity=3)
        seconds = timed(partial(learner.fit, samples[:n]), 1)
        note = f"{share(learner.components_)} of the atoms; theirs {share(theirs.T)} from 5,000"
        case = f"{n:,} samples of 5×3×4, 140 atoms"
        yield Row(f"{kind.__name__}.fit", case, seconds, "spams.trainDL", peer, note)


def _growth(large: bool) -> Iterator[Row]:
    """Time against pixels. The photograph is tiled, so that its detail per pixel is constant."""
    tile = resize(photograph("coffee"), (500, 500, 3), preserve_range=True).astype(np.float32)
    base = timed(partial(peak_bytes, partial(denoise, _noisy(tile, 25), 25)), 1)
    for down, across in ((2, 2), (6, 8))[: 1 + large]:
        noisy = _noisy(np.tile(tile, (down, across, 1)), 25)
        seconds, peak = _measured(partial(peak_bytes, partial(denoise, noisy, 25)), 1)
        case = f"{down * across / 4:g} Mpixel, σ = 25"
        note = f"{peak / 2**20:.0f} MB beside the image"
        yield Row(
            "denoise, refined", case, seconds, "0.25 Mpixel, scaled", base * down * across, note
        )
