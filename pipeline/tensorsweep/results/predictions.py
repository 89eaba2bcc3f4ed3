"""The held-out predictions of real samples: a table with a row for each sample of each run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

PREFIX = "held_out_"
"""Of the arrays in a run's estimate."""
ROW = "held-out row"


def columns(estimate: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """One run's part of the table. Of two classes only the positive one has columns."""
    found = {k.removeprefix(PREFIX): v for k, v in estimate.items() if k.startswith(PREFIX)}
    if not found:
        return {}
    classes = found.pop("classes")
    if "interval" in found:
        found["low"], found["high"] = found.pop("interval").T
    if len(classes):
        found |= {name: classes[found[name]] for name in ("observed", "predicted")}
    for kind in [kind for kind in ("score", "probability") if kind in found]:
        shown = list(zip(classes, found.pop(kind).T, strict=True))[len(classes) == 2 :]
        found |= {f"{kind} of {name}": values for name, values in shown}
    return found
