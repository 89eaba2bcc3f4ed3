"""The Kronecker priors that the responses support, by their marginal likelihood."""

from typing import NamedTuple

import numpy as np

from tensorsweep.solvers.supervised.design import Design
from tensorsweep.solvers.supervised.evidence import compress, evidence
from tensorsweep.solvers.supervised.kronecker.kernels import Roots, kernels
from tensorsweep.solvers.supervised.kronecker.priors import INDEPENDENT, families

MOST_ROWS = 800
"""A comparison's cost is cubic in its rows. With more samples and entries, it uses this many."""
LEAST_GROUPS = 20
"""Fewer samples than this could not tell the priors apart."""
ROUNDS = 2
"""Visits to each mode. After a second, the best prior seldom changes."""
TEMPERING = 0.5
"""Priors are weighed by this power of their evidence, since none of them is the true one."""
MOST_PRIORS, LEAST_WEIGHT = 8, 0.02
"""The priors that are averaged: the best few, down to this share of the first one's weight."""


class Prior(NamedTuple):
    names: tuple[str, ...]
    roots: Roots
    weight: float


def likely_priors(design: Design) -> list[Prior]:
    """The best first. Each mode in turn tries all of its covariances, beside the others' best."""
    X, scale, targets, part, rest = _compared_rows(design)
    options = [families(design, mode) for mode in range(len(design.shape))]
    homes = [{name: family for family in mode for name in family.spectra} for mode in options]

    def roots(names: tuple[str, ...]) -> Roots:
        return [home[name].root(name) for home, name in zip(homes, names, strict=True)]

    best, logs = (INDEPENDENT,) * len(options), dict[tuple[str, ...], float]()
    for mode in ROUNDS * list(range(len(options))):
        for family in options[mode]:
            tried = [(*best[:mode], name, *best[mode + 1 :]) for name in family.spectra]
            if not (new := [names for names in tried if names not in logs]):
                continue
            spectra = np.array([family.spectra[names[mode]] for names in new])
            found = kernels(X, scale, roots(best), mode, family.vectors, spectra)
            for names, kernel in zip(new, found, strict=True):
                kernel = kernel if part is None else part.centre_kernel(kernel)
                logs[names] = evidence(kernel, targets, (part or design).freedom, rest).log
        best = max(logs, key=logs.__getitem__)

    ranked = sorted(logs, key=logs.__getitem__, reverse=True)[:MOST_PRIORS]
    # All of the samples would tell the priors further apart than a subsample does.
    power = TEMPERING * (design.n / MOST_ROWS if part and part.n == MOST_ROWS else 1)
    weights = np.exp(power * (np.array([logs[names] for names in ranked]) - logs[best]))
    weights = weights[weights > LEAST_WEIGHT]
    shares = (weights / weights.sum()).tolist()
    return [Prior(names, roots(names), share) for names, share in zip(ranked, shares, strict=False)]


def _compared_rows(design: Design) -> tuple[np.ndarray, float, np.ndarray, Design | None, float]:
    """(samples, their scale, their targets, the design that centres them, any further squares)."""
    distinct = _distinct(design)
    if distinct.all() and design.flat.shape[1] < min(design.freedom, MOST_ROWS):
        rows, targets, rest = compress(design.columns(slice(None)), design.centre(design.targets))
        return rows.reshape(-1, *design.shape), 1.0, targets, None, rest
    part = design.subsample(MOST_ROWS, distinct)
    X = design.X if part.n == design.n else design.X[part.train]
    return X, design.scale, part.centre(design.targets)[part.train], part, 0.0


def _distinct(design: Design) -> np.ndarray:
    """One sample of each group if groups share their response, which would look like no noise."""
    if design.groups is None:
        return design.train
    _, firsts, group = np.unique(
        design.groups[design.order], return_index=True, return_inverse=True
    )
    y = design.y[design.order]
    if len(firsts) < LEAST_GROUPS + design.covariates.shape[1] or not np.allclose(
        y, y[firsts][group]
    ):
        return design.train
    return np.isin(np.arange(design.n), design.order[firsts])
