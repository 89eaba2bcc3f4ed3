"""Sample complexities from Bajwa's talk, at a fixed error and up to constants."""

from collections.abc import Mapping
from math import prod
from typing import Any

from tensorsweep.problems.dictionary.synthetic import Synthetic


def complexity(parameters: Mapping[str, Any]) -> dict[str, float]:
    """The bounds for a Kronecker dictionary, and for one with no structure."""
    source = Synthetic(**{k: v for k, v in parameters.items() if k in Synthetic.model_fields})
    modes = list(zip(source.shape, source.grid(), strict=True))
    m, p = prod(source.shape), prod(source.grid())
    return {
        r"Minimax $p \sum m_k p_k / K$": p * sum(m_k * p_k for m_k, p_k in modes) / len(modes),
        r"Achievable $\max m_k p_k^3$": max(m_k * p_k**3 for m_k, p_k in modes),
        r"Unstructured $m p^2$": m * p**2,
        r"Unstructured $m p^3$": m * p**3,
    }
