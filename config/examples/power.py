"""A power study as a plain function. Each key that it returns is a metric."""

import numpy as np
from scipy import stats


def trial(n: int, effect: float, test: str, rng: np.random.Generator) -> dict:
    sample = rng.normal(effect, 1, n)
    if test == "wilcoxon":
        return {"rejected": stats.wilcoxon(sample).pvalue < 0.05}
    mean, margin = sample.mean(), stats.t.ppf(0.975, n - 1) * sample.std(ddof=1) / n**0.5
    return {
        "rejected": abs(mean) > margin,
        "mean": mean,
        "low": mean - margin,
        "high": mean + margin,
    }
