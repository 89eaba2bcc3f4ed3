"""Sample complexities from Ahmed, Raja and Bajwa (2020), each up to an unknown constant."""

from collections.abc import Mapping
from math import log, prod
from typing import Any

import numpy as np

from tensorsweep.problems.regression.synthetic import Synthetic


def complexity(parameters: Mapping[str, Any]) -> dict[str, float]:
    """How many samples each kind of method needs at a synthetic grid point."""
    if parameters.get("source", "synthetic") != "synthetic" or parameters.get("pattern"):
        return {}
    known = {name: value for name, value in parameters.items() if name in Synthetic.model_fields}
    source = Synthetic(**known)
    shape, order = source.shape, len(source.shape)
    ranks = np.broadcast_to(source.true_rank, order).tolist()
    sparsity = np.broadcast_to(source.true_sparsity or shape, order).tolist()
    entries = [rank * nonzeros for rank, nonzeros in zip(ranks, sparsity, strict=True)]
    size, rank = max(shape), max(ranks)
    return {
        "low-rank and sparse": (sum(entries) + prod(ranks)) * log(3 * size * order) ** 2,
        "low-rank only": (size * rank * order + rank**order) * log(max(order, 2)),
        "sparse only": prod(map(min, entries, shape)) * log(max(prod(shape), 2)),
    }
