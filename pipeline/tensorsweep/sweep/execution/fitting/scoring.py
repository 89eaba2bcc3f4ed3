"""Score a fit. This module is part of every score's fingerprint, so it holds nothing else."""

import math
from collections.abc import Callable, Collection, Sequence
from statistics import fmean
from typing import Any

from tensorsweep.errors import DivergedError
from tensorsweep.problems.api import Instance, Score


def checked_metrics(score: Score, may_be_infinite: Collection[str]) -> dict[str, float | str]:
    """The problem's metrics as the ledger holds them. The first tells whether the fit diverged."""
    known = {name: value for name, value in score.metrics.items() if value is not None}
    metrics = {
        name: value if type(value) is bool else float(value) for name, value in known.items()
    }
    name, value = next(iter(metrics.items()), ("", 0.0))
    is_healthy = math.isfinite(value) or (value == math.inf and name in may_be_infinite)
    if score.first_decides and not is_healthy:
        raise DivergedError(f"{name} is {value}")
    return {name: stored(value) for name, value in metrics.items()}


def measure(
    metric: Callable[..., Any], fits: Sequence[Any], instance: Instance
) -> tuple[float | None, list[float] | None]:
    """A user's metric: its mean over the folds to which it applies, and each one's deviation."""
    values = [metric(fit, fold) for fit, fold in zip(fits, instance.folds(), strict=True)]
    numbers = [float(value) for value in values if value is not None]
    if not numbers:
        return None, None
    mean = fmean(numbers)
    is_divided = len(numbers) == len(fits) > 1 and math.isfinite(mean)
    return mean, [number - mean for number in numbers] if is_divided else None


def stored(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)
