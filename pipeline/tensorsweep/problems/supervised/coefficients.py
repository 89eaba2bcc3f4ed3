"""Reading the `coef_` of a fitted regressor or classifier, which may be a plug-in."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

Shape = tuple[int, ...]


def coefficients(fit: Any, shape: Shape, models: int = 1) -> np.ndarray | None:
    """The fit's `coef_`, if it has the samples' shape or is that shape flattened in C order.

    Several models, one for each class, make a leading axis.
    """
    if getattr(fit, "coef_", None) is None:
        return None
    coef = np.asarray(fit.coef_, dtype=np.float64)
    layouts = (models, *shape), (models, prod(shape))
    if coef.squeeze().shape not in [tuple(size for size in sizes if size > 1) for sizes in layouts]:
        return None
    return coef.reshape(shape if models == 1 else layouts[0])


def mean_coefficients(fits: Sequence[Any], shape: Shape, models: int = 1) -> np.ndarray | None:
    """The mean over the folds of a pooled split, in single precision, if every fit has some."""
    total: Any = 0.0
    for fit in fits:
        if (coef := coefficients(fit, shape, models)) is None:
            return None
        total = total + coef
    return (total / len(fits)).astype(np.float32)
