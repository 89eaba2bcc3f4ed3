"""The look of every figure. Lengths are in points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from tensorsweep.results.pictures import palette

WIDTH = 245.0
"""3.4 inches: one column of a two-column paper."""
PLOT_HEIGHT = 132.0
MARGIN = 3.0
FONT_SIZE = 8.5
SMALL_FONT_SIZE = 7.5
INK = "#222222"
ALERT = "#b93a12"
GRID = "#e4e4e4"

RC: Any = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": FONT_SIZE,
    "mathtext.fontset": "stix",
    "pdf.fonttype": 42,
    "svg.hashsalt": "tensorsweep",
    "text.color": INK,
    "lines.scale_dashes": False,
    "lines.solid_capstyle": "butt",
    "path.simplify": False,
}

# The page draws with these too.
MARKS: dict[str, Any] = {
    "line": 1.1,
    "edge": 0.7,
    "marker": 3.8,
    "markers": 16,
    "band": 0.16,
    "cross": 2.2,
    "baseline": {"width": 0.8, "dash": [0.8, 1.6]},
    "failed": "#b5b5b5",
    "contour": [["#ffffff", 2.6], ["#d55e00", 1.4]],
}

# Colour-blind-safe palettes: Okabe and Ito's for built-in solvers, and Paul Tol's for other labels.
COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8a8a8a"]
OTHER_COLORS = [
    *("#332288", "#117733", "#44aa99", "#999933", "#cc6677", "#882255"),
    *("#aa4499", "#997700", "#ee3377", "#6699cc", "#225555"),
]
MARKERS = "os^DvP<X>ph"
DASHES = [(4.0, 1.5), (7.0, 2.0), (5.0, 1.3, 1.2, 1.3)]


@dataclass(frozen=True)
class Style:
    color: str
    marker: str
    dash: tuple[float, ...] = ()
    hollow: bool = False


def styles(labels: Iterable[str], built_in_slots: Mapping[str, int]) -> dict[str, Style]:
    """A style for each solver, which depends on its label alone.

    Built-in names are solid, and differ within each problem. Any other label is dashed and styled
    by its hash; it is hashed again if another label in the report has the very same style.
    """
    chosen: dict[str, Style] = {}
    for label in sorted(labels):
        if (slot := built_in_slots.get(label)) is not None:
            lap, color = divmod(slot, len(COLORS))
            chosen[label] = Style(COLORS[color], MARKERS[slot % len(MARKERS)], hollow=lap > 0)
            continue
        options = [_hashed(f"{label}{' ' * attempt}") for attempt in range(8)]
        chosen[label] = next((s for s in options if s not in chosen.values()), options[0])
    return chosen


def heat_colors() -> list[str]:
    return [f"#{bytes(rgb).hex()}" for rgb in palette("viridis", 64)]


def _hashed(label: str) -> Style:
    shape = (len(OTHER_COLORS), len(MARKERS), len(DASHES), 2)
    color, marker, dash, hollow = np.unravel_index(crc32(label.encode()) % np.prod(shape), shape)
    return Style(OTHER_COLORS[color], MARKERS[marker], DASHES[dash], bool(hollow))
