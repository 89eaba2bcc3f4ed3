"""Whether the replicates of a user's source are fresh draws, or divisions of one dataset."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from tensorsweep.sweep.ledger.records import Sketch

LEAST_RECURRING = 0.1
"""With a smaller share of samples recurring, replicates are as good as independent."""
ROUNDING = 1e-5
"""What standardising in single precision may do to a correlation."""


def sampling_of(sketches: Sequence[Sketch], read_bytes: int) -> tuple[str, float]:
    """`Layout`'s `sampling` and `test_ratio`, from one sketch for each replicate.

    Files with a byte for each entry can hold the samples, however those are then transformed.
    """
    if not sketches:
        return "draws", 0.0
    first, hashes = sketches[0], [value for one in sketches for value in one.hashes]
    recur = len(set(hashes)) <= (1 - LEAST_RECURRING) * len(hashes)
    alike = len(sketches) > 1 and all(_alike(*pair) for pair in pairwise(sketches))
    if not (recur or alike or read_bytes >= first.entries):
        return "draws", 0.0
    one_test_set = len(sketches) > 1 and len({one.test_hash for one in sketches}) == 1
    kind = "fixed" if first.sampling == "splits" and one_test_set else first.sampling
    return kind, fmean(one.test_ratio for one in sketches)


def _alike(one: Sketch, other: Sketch) -> bool:
    pairs = zip(one.correlations, other.correlations, strict=False)
    return bool(one.correlations) and all(abs(a - b) < ROUNDING for a, b in pairs)
