"""Importing this starts numba, which takes more memory than all else in a fitting process.

The warm parent does so, and its forks share the result.
"""

from tensorsweep.algebra.compiled import kernel


@kernel()
def _double(value: float) -> float:
    return 2 * value


_double(1.0)
