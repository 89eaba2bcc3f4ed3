"""CP-SVM as published: Algorithm 1 of Kwon's thesis on equation 3.15."""

import numpy as np

from tensorsweep.solvers.published.classification.cp_logistic import PublishedAlternation


class CPSVMPublished(PublishedAlternation):
    """Algorithm 1 with ℓ(m) = max(0, 1 − m). See `PublishedAlternation` for the parameters."""

    def _loss(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(1 - margins, 0), -1.0 * (margins < 1)
