"""Numbers that stand for a missing value, and entries of the samples that have none."""

import re
from collections.abc import Sequence

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.wording import listed

_CODE = re.compile(r"-[1-9]|9|-?(9+[7-9]|88+|77+|666+)(\.9+)?|-9\.9+")
"""What users of SPSS, SAS and Stata, and surveys, write for an answer that is missing."""
_SURE_CODES = (-999, -9999)  # even within the range of the other values
_TYPE_LIMITS = (-(2**15), 1 - 2**15, -(2**31), 1 - 2**31, 2**31 - 1)
_HUGE = 1e20  # climate models' code; those of netCDF, GRIB and GIS programs are larger
LEAST_CODE_IN_X = 99  # Measurements and counts reach the smaller codes by chance.


def likely_codes(values: np.ndarray) -> list[float]:
    """The usual codes that lie further from the other values than those are spread."""
    distinct = np.unique(values[np.isfinite(values)])
    # Only whole numbers, 999.9 and the like, and huge ones need a closer look.
    usual = (np.abs(distinct) >= _HUGE / 2) | (np.abs(np.round(distinct) - distinct) < 0.11)
    usual[usual] = [is_code(value) for value in distinct[usual].tolist()]
    far = [code for code in distinct[usual].tolist() if code in _SURE_CODES]
    codes = sorted(set(distinct[usual].tolist()) - set(far), key=abs)
    # It takes two values to have a spread, as -1 and 1 do.
    others = distinct[~usual]
    others = np.sort([*others, *codes[: max(2 - len(others), 0)]])
    if len(others) > 1:
        low, high, step = others[0], others[-1], np.diff(others).max()
        for code in sorted(codes, key=lambda code: max(low - code, code - high)):
            if _is_far(code, low, high, step):
                far.append(code)
            else:
                low, high = min(low, code), max(high, code)
    return sorted(far)


def likely_codes_in_x(X: np.ndarray, low: float, high: float) -> list[float]:
    """`likely_codes` among the extremes of a large array, whose range is from `low` to `high`."""
    codes: list[float] = []
    while new := [end for end in (low, high) if abs(end) >= LEAST_CODE_IN_X and is_code(end)]:
        codes += new
        others = ~np.isin(X, codes) & np.isfinite(X)
        if not others.any():
            return []
        low, high = X.min(where=others, initial=np.inf), X.max(where=others, initial=-np.inf)
    return sorted({float(code) for code in codes if low < high and _is_far(code, low, high)})


def code_text(code: float) -> str:
    return f"{code:.0f}" if code.is_integer() and abs(code) < _HUGE else f"{code:.6g}"


def is_code(value: float) -> bool:
    """Whether this number is often used for a missing value."""
    if abs(value) >= _HUGE * (1 - 1e-6):  # as float32 may have rounded it
        return bool(np.isfinite(value))
    text = code_text(float(value))  # 99.00001 rounds to a code, but is none
    is_exact = np.float32(text) == np.float32(value)
    return value in _TYPE_LIMITS or bool(_CODE.fullmatch(text) and is_exact)


def _is_far(code: float, low: float, high: float, step: float = 0) -> bool:
    """-2 beside 0 and 2 is a value like them, so the gap must also exceed their largest step."""
    gap = max(low - code, code - high)
    return bool(gap >= high - low and gap > max(step, 1))


def settle_gaps(
    X: np.ndarray, rule: str | None, maps: bool, origin: str, names: Sequence[object]
) -> tuple[np.ndarray, list[str]]:
    """Set to 0, in place, the entries that cannot be used; give the mask of the rest, and notes.

    `rule` is `mask`, which uses what every sample has, or `mean`, which leaves NaN to be filled.
    With none, maps and other samples that have a background of NaN get the common mask.
    """
    counts, gaps = np.zeros(X.shape[1:], int), np.zeros(len(X), int)
    for index, sample in enumerate(X):
        counts += (absent := np.isnan(sample))
        gaps[index] = np.count_nonzero(absent)
    background, common = counts == len(X), counts == 0
    if background.all():
        raise InputError(f"{origin} holds nothing but NaN")
    if empty := [names[k] for k in np.flatnonzero(gaps == counts.size).tolist()]:
        raise InputError(
            f"{origin} has nothing but NaN in {len(empty)} of {len(X)} samples "
            f"({listed(empty, 5)}; their files may be damaged); remove those samples"
        )
    notes = []
    if background.any():
        notes.append(f"{background.sum()} entries are missing in every sample, so set to 0.")
    gaps -= background.sum()
    present, lost = (~background).sum(), (~background & ~common).sum()
    if lost:
        worst = [names[k] for k in np.argsort(-gaps, kind="stable") if gaps[k]]
        extent = f"{lost} of {present} entries ({100 * lost / present:.3g}%)"
        is_mask = (maps or background.any()) and lost <= present / 2
        if rule == "mean":
            notes.append(
                f"{gaps.sum()} missing values in {len(worst)} samples are filled with the "
                "entry's mean over the training samples."
            )
        elif common.any() and (rule == "mask" or is_mask):
            notes.append(
                f"The samples' masks differ. Their common mask is used, which loses {extent}; "
                f"most are missing in {listed(worst[:5])}."
            )
        else:
            raise InputError(
                f"{origin} has NaN in {len(worst)} of {len(X)} samples ({listed(worst, 5)}). Set "
                "missing_x: mean to fill them from the training samples, or missing_x: mask to "
                f"use only what every sample has, which loses {extent}"
            )
    used = ~background if rule == "mean" else common
    np.copyto(X, 0, where=~used)
    return used, notes
