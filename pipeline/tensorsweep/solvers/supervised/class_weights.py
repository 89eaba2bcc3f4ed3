"""The `class_weight` parameter: none, "balanced", or a weight for each label."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from tensorsweep.errors import InputError
from tensorsweep.solvers.parameters import positive


def sample_weights(class_weight: Any, y: np.ndarray) -> np.ndarray:
    """Each sample's class weight, scaled to a mean of one."""
    if class_weight is None:
        return np.ones(len(y))
    if isinstance(class_weight, Mapping):
        labels, codes = np.unique(y, return_inverse=True)
        # A mapping that has been through JSON has text for keys.
        keys = [label if label in class_weight else str(label) for label in labels.tolist()]
        strangers = [key for key in class_weight if key not in keys]
        if strangers and any(key not in class_weight for key in keys):
            raise InputError(
                f"class_weight names {strangers}, but the labels are {labels.tolist()}"
            )
        weights = np.array([class_weight.get(key, 1.0) for key in keys])[codes]
    else:
        weights = compute_sample_weight(class_weight, y)
    return weights / weights.mean()


def check_class_weight(class_weight: Any) -> None:
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            positive(f"class_weight of {label!r}", weight)
    elif class_weight not in (None, "balanced"):
        raise InputError(
            f"class_weight must be balanced, or a weight for each label, not {class_weight!r}"
        )
