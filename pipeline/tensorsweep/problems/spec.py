"""How a problem is declared and shown. Nothing here is part of a run's identity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tensorsweep.results.meta import Figure, Metric


@dataclass(frozen=True)
class Problem:
    """A problem's parts, each named as `"package.module:Name"` and imported only when used.

    A problem in a user's file may give the classes and functions themselves.
    """

    protocol: object
    """A `Protocol` subclass."""
    sources: Mapping[str, object]
    """`Source` subclasses."""
    solvers: Mapping[str, object]
    """Estimator classes. One with `check_shape(shape)` is checked while planning."""
    metrics: Mapping[str, Metric]
    """The first that an experiment has is its headline."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Axis labels for parameters, in matplotlib's mathtext."""
    figures: Sequence[Figure] = ()
    """Figures beyond those that follow from the grid."""
    pictures: object = None
    """A function from `{solver label: Score.estimate()}` at one grid point to `Picture`s."""
    complexity: object = None
    """A function from a grid point's parameters to `{curve name: samples up to a constant}`."""
    baselines: Mapping[str, str] = field(default_factory=dict)
    """A data parameter → a solver that joins every experiment which sets that parameter."""
    scorer: object = None
    """A function in place of the protocol's `score`. In its own file, an edit refits nothing."""


@dataclass(frozen=True)
class Picture:
    """Images to show side by side on one colour scale."""

    title: str
    panels: Sequence[tuple[str, np.ndarray]]
    """(caption, image). An image is (rows, cols), or (rows, cols, 3) in [0, 1]."""
    scale: Literal["grey", "signed"] = "grey"
    frames: Sequence[str] = ()
    """If given, every image has a further leading axis with these labels, shown by a slider."""
    box: Sequence[float] = ()
    """A part to outline in every panel: its top, left, height and width, as fractions."""
