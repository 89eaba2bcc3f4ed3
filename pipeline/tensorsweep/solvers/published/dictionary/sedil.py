"""SeDiL as published: all codes and factors descend together, with no sparse coder.

Hawe, Seibert and Kleinsteuber, "Separable Dictionary Learning", 2013. The weights and the number of
steps are those with which Ghassemi, Shakeri, Sarwate and Bajwa ran it for the talk's table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tensorsweep.algebra.separable import lengths
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.dictionary.sedil import Objective
from tensorsweep.solvers.dictionary.spheres import ARMIJO, MEMORY, Point, inner, tangent
from tensorsweep.solvers.parameters import positive
from tensorsweep.solvers.published.dictionary.base import PublishedLearner

MAX_HALVINGS = 50  # If a step this much shorter fails too, only rounding is left.


@dataclass(repr=False, eq=False, kw_only=True)
class SeDiLPublished(PublishedLearner):
    """Minimise, by conjugate gradients along the geodesics of a product of spheres,

        (½‖Y − XD‖² + λ Σ ln(1 + μX²)) / n − κ Σ_k Σ_{a≠b} ln(1 − ⟨d_ka, d_kb⟩²).

    Directions follow the hybrid of Hestenes–Stiefel and Dai–Yuan, and the line search is Zhang and
    Hager's non-monotone one. We could not confirm its constants, nor that the codes start at zero.
    It holds about ten dense arrays (n, p).

    Parameters
    ----------
    penalty, incoherence : λp and κp.
    sharpness : μ.
    max_iter : the most conjugate-gradient steps.
    tol : as in `PublishedLearner`, which has the rest. By default every step is taken.
    """

    penalty: float = 0.1
    incoherence: float = 0.1
    sharpness: float = 100.0
    max_iter: int = 1000
    tol: float = 0.0

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        for name in ("penalty", "sharpness", "incoherence"):
            positive(name, getattr(self, name), zero=True)

    def _rounds(
        self, signals: np.ndarray, dictionary: Dictionary, peak: float
    ) -> Iterator[tuple[Dictionary, float]]:
        n, p = len(signals), len(dictionary.atoms)
        objective = Objective(signals, self.penalty / p, self.sharpness, n * self.incoherence / p)
        point = [np.zeros((n, p), signals.dtype), *(f[0] for f in dictionary.factors or ())]
        reference, gradient = objective(point)
        gradient = tangent(point, gradient)
        direction, weight = [-part for part in gradient], 1.0
        length = 1 / (inner(gradient, gradient) ** 0.5 or 1.0)
        while (slope := inner(gradient, direction)) < 0:
            for _ in range(MAX_HALVINGS):
                moved = _geodesic(point, direction, length)
                value, new = objective(moved)
                if value <= reference + ARMIJO * length * slope:
                    break
                length /= 2
            else:
                return
            new = tangent(moved, new)
            old = _transport(gradient, point, direction, length)
            carried = _transport(direction, point, direction, length)
            change = [a - b for a, b in zip(new, old, strict=True)]
            bend = inner(carried, change)
            beta = max(0, min(inner(new, change), inner(new, new)) / bend) if bend > 0 else 0
            point, gradient, length = moved, new, 2 * length
            direction = [beta * a - b for a, b in zip(carried, new, strict=True)]
            reference = (MEMORY * weight * reference + value) / (MEMORY * weight + 1)
            weight = MEMORY * weight + 1
            dictionary = Dictionary.from_factors([f[None] for f in point[1:]], signals.dtype)
            yield dictionary, float(np.linalg.norm(signals - dictionary.combine(point[0])))


def _geodesic(point: Point, direction: Point, length: float) -> Point:
    """The codes move in a line, and each atom along a great circle."""
    moved = [point[0] + length * direction[0]]
    for atoms, heading in zip(point[1:], direction[1:], strict=True):
        unit, angle = _polar(heading, length)
        moved.append(atoms * np.cos(angle) + unit * np.sin(angle))
    return moved


def _transport(vector: Point, point: Point, direction: Point, length: float) -> Point:
    """`vector`, carried in parallel along that geodesic."""
    carried = [vector[0]]
    for part, atoms, heading in zip(vector[1:], point[1:], direction[1:], strict=True):
        unit, angle = _polar(heading, length)
        along = np.sum(part * unit, axis=1, keepdims=True)
        carried.append(part - along * (atoms * np.sin(angle) + unit * (1 - np.cos(angle))))
    return carried


def _polar(heading: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's direction, and the angle that a step of `length` turns it by."""
    return heading / lengths(heading)[:, None], length * np.linalg.norm(heading, axis=1)[:, None]
