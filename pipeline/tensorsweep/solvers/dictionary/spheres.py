"""Conjugate gradients over a free array and matrices with unit rows."""

from collections.abc import Callable

import numpy as np

from tensorsweep.algebra.separable import unit

Point = list[np.ndarray]
"""The free array, then the matrices."""
ARMIJO, MAX_HALVINGS = 1e-4, 20  # The textbook test of sufficient decrease, down to a step of 1e-6.
MEMORY = 0.3  # The weight of past values in the line search's reference; 0 would be monotone.


def conjugate_gradients(
    objective: Callable[[Point], tuple[float, Point]], point: Point, sizes: Point, steps: int
) -> Point:
    """The point after up to `steps` steps, given the objective's value and Euclidean gradient.

    `sizes` scale the gradient's parts, each row by one number. Directions follow Polak and
    Ribière's rule, and the line search accepts what improves on a running mean of past values.
    """
    value, gradient = objective(point)
    reference, length = value, 1.0
    direction: Point = []
    last: Point = []
    last_norm = 0.0
    for _ in range(steps):
        gradient = tangent(point, gradient)
        descent = [-size * part for size, part in zip(sizes, gradient, strict=True)]
        norm = -inner(gradient, descent)
        if norm <= 0:
            break
        if direction:
            beta = max(0.0, (norm + inner(gradient, last)) / last_norm)
            carried = tangent(point, direction)
            direction = [new + beta * old for new, old in zip(descent, carried, strict=True)]
        if not direction or inner(gradient, direction) >= 0:
            direction = descent
        last, last_norm, slope = descent, norm, inner(gradient, direction)
        for _ in range(MAX_HALVINGS):
            moved = [part + length * step for part, step in zip(point, direction, strict=True)]
            moved[1:] = map(unit, moved[1:])
            value, gradient = objective(moved)
            if value <= reference + ARMIJO * length * slope:
                break
            length /= 2
        else:
            break
        point, reference = moved, MEMORY * reference + (1 - MEMORY) * value
    return point


def tangent(point: Point, vector: Point) -> Point:
    """`vector` without its components along the rows of the point's matrices."""
    pairs = zip(point[1:], vector[1:], strict=True)
    return [vector[0], *(v - rows * (rows * v).sum(axis=1, keepdims=True) for rows, v in pairs)]


def inner(left: Point, right: Point) -> float:
    return sum(float(np.vdot(a, b)) for a, b in zip(left, right, strict=True))
