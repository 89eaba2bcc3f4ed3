"""How much an unstructured coefficient should be shrunk, by its marginal likelihood."""

import numpy as np

from tensorsweep.solvers.supervised.design import Design

_MOST_SAMPLES = 400


def flat_ridge(design: Design) -> tuple[float, float]:
    """The likeliest penalty α for ‖y − AB‖² + α‖B‖², and that fit's degrees of freedom.

    α is the ratio of the noise's variance to the coefficients', so a few hundred samples tell it
    as well as all of them.
    """
    rows = np.flatnonzero(design.train)
    rows = rows[:: -(-len(rows) // _MOST_SAMPLES)]
    y = design.y[rows] - design.y[rows].mean()
    if design.flat.shape[1] < len(rows):
        part = design.flat[rows].astype(np.float64)
        part = (part - part.mean(axis=0)) / design.scale
        values, vectors = np.linalg.eigh(part.T @ part)
        projections = y @ part @ vectors
        energy = projections**2 / np.maximum(values, 1e-14 * values[-1] + 1e-300)
    else:
        values, vectors = np.linalg.eigh(design.kernel(rows))
        values, energy = values[1:], (y @ vectors[:, 1:]) ** 2  # Centring leaves one null vector.
    values = np.maximum(values, 0)
    alphas = max(values[-1], design.eps) * np.logspace(-10, 2, 97)
    ratios = 1 + values / alphas[:, None]
    unexplained = (energy / ratios).sum(axis=1) + max(y @ y - energy.sum(), 1e-14)
    deviance = (len(rows) - 1) * np.log(unexplained) + np.log(ratios).sum(axis=1)
    # With few samples the likelihood is flat below some penalty; take the top of that plateau.
    alpha = alphas[deviance < deviance.min() + 0.5][-1]
    values *= design.n / len(rows)
    return float(alpha), float(np.sum(values / (values + alpha)))
