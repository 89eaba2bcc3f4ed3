"""How an estimate performs against its known truth, each measure with its Monte Carlo error.

The measures and their errors are those of Morris, White and Crowther, "Using simulation studies to
evaluate statistical methods". That of the RMSE follows from the MSE's by the delta method.
"""

import numpy as np

from tensorsweep.results.statistics.intervals import count, mean, share, variance


def performance(
    errors: np.ndarray, covered: np.ndarray | None = None, widths: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Along the last axis, where NaN is no observation. Each measure has its NAME_mcse."""
    runs, spread = count(errors), np.sqrt(variance(errors))
    rmse = np.sqrt(mean(errors**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        measures = {
            "bias": (mean(errors), _error_of_mean(errors)),
            "sd": (spread, spread * np.sqrt(share(np.ones(runs.shape), 2 * (runs - 1)))),
            "rmse": (rmse, _error_of_mean(errors**2) / (2 * rmse)),
        }
    if covered is not None and widths is not None:
        rate = mean(covered)
        measures["coverage"] = rate, np.sqrt(share(rate * (1 - rate), count(covered)))
        measures["width"] = mean(widths), _error_of_mean(widths)
    columns = {"runs": runs}
    for name, (value, error) in measures.items():
        columns |= {name: value, f"{name}_mcse": error}
    return columns


def _error_of_mean(values: np.ndarray) -> np.ndarray:
    return np.sqrt(share(variance(values), count(values)))
