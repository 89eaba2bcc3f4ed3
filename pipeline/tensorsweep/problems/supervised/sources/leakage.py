"""Samples that must not be on both sides of a split: copies, and those of one subject or group."""

from collections import defaultdict
from hashlib import blake2b

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays
from tensorsweep.wording import listed

_GLANCE = 256  # entries of each sample: enough to tell nearly all apart, at no cost beside reading
_IF_NOT = "If they are separate observations after all, set duplicates: independent"


def first_copies(X: np.ndarray) -> np.ndarray:
    """For each sample, the first that equals it, or equals it once it is saved as float32."""
    flat = X.reshape(len(X), -1)
    rng, first = np.random.default_rng(0), np.arange(len(X))
    places = np.unique(rng.integers(flat.shape[1], size=_GLANCE))
    # Sums of integers, unlike those of floats, are the same in any order.
    weights = rng.integers(2**63, size=len(places), dtype=np.uint64)
    sums = np.einsum("nk,k", _as(flat.take(places, 1), np.float32).view(np.uint32), weights)
    ordered = np.sort(sums)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    alike = np.flatnonzero(np.isin(sums, repeated, kind="sort")).tolist()  # a table overflows
    for rows in _equal_rows(flat, alike, np.float32):
        rounded = any(np.array_equal(_as(flat[k], np.float32), flat[k], True) for k in rows)
        for same in [rows] if rounded else _equal_rows(flat, rows, np.float64):
            first[same] = same[0]
    return first


def _equal_rows(flat: np.ndarray, rows: list[int], kind: type) -> list[list[int]]:
    found = defaultdict(list)
    for row in rows:
        found[blake2b(_as(flat[row], kind).data).digest()].append(row)
    return [same for same in found.values() if len(same) > 1]


def _as(values: np.ndarray, kind: type) -> np.ndarray:
    """With one zero and one NaN, so that equal values have equal bytes."""
    with np.errstate(over="ignore"):
        plain: np.ndarray = np.add(values, 0, dtype=kind)
    plain[np.isnan(plain)] = np.nan
    return plain


def split_groups(data: Arrays) -> np.ndarray | None:
    """What a split keeps whole: the given groups, joined wherever they share a sample's copies."""
    groups, copies = data.get("groups"), data.get("copies")
    if groups is None or copies is None:
        return copies if groups is None else groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, index = np.unique(groups, return_inverse=True)
    links = coo_array((np.ones(len(index)), (index, index[copies])), (len(names),) * 2)
    part = connected_components(links, directed=False)[1]
    return names[np.unique(part, return_index=True)[1]][part[index]]


def check_apart(data: Arrays, rows: np.ndarray) -> None:
    """Refuse a given split of these rows whose test set is not new to a solver."""
    is_test = data["test"][rows].astype(bool)
    train, test = rows[~is_test], rows[is_test]
    names = data.get("names", np.arange(len(data["y"])))
    if "copies" in data:
        originals = {data["copies"][row]: row for row in train}
        seen = [row for row in test if data["copies"][row] in originals]
        if seen:
            pairs = [f"{names[row]} = {names[originals[data['copies'][row]]]}" for row in seen]
            raise InputError(
                f"{len(seen)} of the {len(test)} test samples are also training samples, value "
                f"for value ({listed(pairs, 5)}); remove them from one side. {_IF_NOT}"
            )
    if "ids" in data and (seen := test[np.isin(data["ids"][test], data["ids"][train])].tolist()):
        raise InputError(
            f"{len(seen)} of the {len(test)} test samples have the id of a training sample "
            f"({listed(names[seen].tolist(), 5)}); remove them from one side. {_IF_NOT}"
        )
    groups = data.get("groups")
    if groups is not None and (shared := np.intersect1d(groups[test], groups[train]).tolist()):
        raise InputError(
            f"the given split puts the groups {listed(shared, 5)} in both the training and the "
            "test set; correct it, or choose split: random"
        )
