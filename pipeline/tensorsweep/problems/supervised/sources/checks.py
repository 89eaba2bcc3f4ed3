"""The checks that all real samples pass once they are read."""

from collections.abc import Sequence

import numpy as np

from tensorsweep.data.arrays import as_floats
from tensorsweep.data.cells import number
from tensorsweep.data.missing import code_text, likely_codes_in_x, settle_gaps
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays
from tensorsweep.problems.supervised.sources.leakage import first_copies
from tensorsweep.wording import listed

_BLOCK = 2**17  # values: few enough to be still in the cache for a second pass


def checked(
    X: np.ndarray,
    y: np.ndarray,
    origin: str,
    notes: Sequence[str] = (),
    *,
    missing: Sequence[str] | None = None,
    missing_x: str | None = None,
    independent: bool = False,
    **columns: np.ndarray,
) -> Arrays:
    """What `LabelledSource.read` returns. Entries that cannot be used are zeroed in place.

    Beside `X`, `y`, `notes` and the columns, it has `mask` (the entries that are used, unless all
    are), `copies` (each sample's first copy, if any has one) and `gaps` (the samples with NaN).
    """
    if X.dtype.kind not in "biuf":
        raise InputError(f"{origin} holds {X.dtype}, but samples must be real numbers")
    X, notes = as_floats(X), list(notes)
    names = columns["names"].tolist() if "names" in columns else range(len(X))
    if "mask" in columns:
        X = np.require(X, requirements="W")
        np.copyto(X, 0, where=~columns["mask"])
    low, high, has_nan = _range(X)
    if np.isinf(low) or np.isinf(high):
        bad = [index for index, sample in enumerate(X) if np.isinf(sample).any()]
        entry = tuple(np.argwhere(np.isinf(X[bad[0]]))[0].tolist())
        raise InputError(
            f"{origin} has infinite values in {len(bad)} of {len(X)} samples "
            f"({listed([names[k] for k in bad], 5)}; first at index {entry}); correct them, "
            "or make them NaN if they are missing"
        )
    codes = _declared(likely_codes_in_x(X, low, high), missing, origin, notes)
    if has_nan or codes:
        X = np.require(X, requirements="W")
        for code in codes:
            X[code == X] = np.nan
        used, more = settle_gaps(X, missing_x, "affine" in columns, origin, names)
        columns["mask"], notes = used & columns.get("mask", True), notes + more
        gaps = [k for k, sample in enumerate(X) if missing_x == "mean" and np.isnan(sample).any()]
        columns |= {"gaps": np.array(gaps)} if gaps else {}
    copies = np.arange(len(X)) if independent else first_copies(X)
    if len(later := np.flatnonzero(copies != np.arange(len(X)))):
        if not copies.any():
            raise InputError(f"all the samples in {origin} are equal, where they are used")
        pairs = listed([f"{names[k]} = {names[copies[k]]}" for k in later.tolist()], 5)
        notes.append(f"Copies of other samples ({len(later)}): {pairs}. Splits keep them together.")
        columns["copies"] = copies
    return {"X": X, "y": y, "notes": np.array(["", *notes]), **columns}


def missing_codes(X: np.ndarray, missing: Sequence[str] | None, origin: str) -> list[float]:
    """The values that stand for gaps in X. One that looks so, with `missing` unset, is an error."""
    return _declared(likely_codes_in_x(X, *_range(X)[:2]), missing, origin, [])


def _range(X: np.ndarray) -> tuple[float, float, bool]:
    """The least and the greatest value other than NaN, and whether there is a NaN."""
    flat, ends, has_nan = X.reshape(-1), [], False
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        if np.isnan(low := block.min()):
            has_nan = True
            ends += [np.fmin.reduce(block), np.fmax.reduce(block)]
        else:
            ends += [low, block.max()]
    return np.fmin.reduce(ends), np.fmax.reduce(ends), has_nan


def _declared(
    codes: list[float], missing: Sequence[str] | None, origin: str, notes: list[str]
) -> list[float]:
    """Those of the likely codes that `missing` lists."""
    texts = ", ".join(map(code_text, codes))
    if codes and missing is None:
        raise InputError(
            f"{origin} holds {texts}, far from its other values, which looks like a code for a "
            f"missing value; set missing: [{texts}] if it is, or missing: [] if it is not"
        )
    wanted = {code_text(value) for text in missing or () if (value := number(text)) is not None}
    if missing and (rest := [text for text in map(code_text, codes) if text not in wanted]):
        notes.append(f"{listed(rest)} in x looks like a code for a missing value, but is used.")
    return [code for code in codes if code_text(code) in wanted]
