"""Each test sample's prediction, as arrays that are kept with a run's estimate."""

from collections.abc import Sequence

import numpy as np

from tensorsweep.problems.api import Arrays
from tensorsweep.problems.splits import TestSets
from tensorsweep.results.predictions import PREFIX


def held_out(tests: TestSets, **columns: Sequence[np.ndarray | None]) -> Arrays:
    """`columns` have a part for each test set. One that some fit does not give is left out."""
    rows = np.concatenate(tests.rows)
    found = {
        "sample": (rows + 1 if tests.names is None else tests.names[rows]).astype(str),
        "fold": np.repeat(np.arange(len(tests)), [len(part) for part in tests.rows]),
        "observed": tests.samples.y[rows],
        "classes": np.array(tests.classes, str),
    }
    for name, parts in columns.items():
        if len(given := [part for part in parts if part is not None]) == len(parts):
            found[name] = np.concatenate(given)
    return {PREFIX + name: values for name, values in found.items()}
