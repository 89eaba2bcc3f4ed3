"""Each solver's colour, marker and dashes, for the report and for `Results.plot`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

BAND_OPACITY = 0.16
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
    """A style for each solver, which follows from its label unless another has taken it.

    Built-in names are solid, and other labels dashed. A colour or marker is used twice only when
    all are taken, and then never the same two together.
    """
    chosen: dict[str, Style] = {}
    for label in sorted(labels, key=lambda label: (built_in_slots.get(label, np.inf), label)):
        wanted = _preferred(label, built_in_slots.get(label))
        palette = OTHER_COLORS + COLORS if wanted.dash else COLORS + OTHER_COLORS
        colors = [style.color for style in chosen.values()]
        color = min([wanted.color, *palette], key=colors.count)
        markers = [style.marker for style in chosen.values()]
        alike = [style.marker for style in chosen.values() if style.color == color]
        marker = min([wanted.marker, *MARKERS], key=lambda m: (alike.count(m), markers.count(m)))
        chosen[label] = replace(wanted, color=color, marker=marker)
    return chosen


def _preferred(label: str, slot: int | None) -> Style:
    if slot is not None:
        lap, color = divmod(slot, len(COLORS))
        return Style(COLORS[color], MARKERS[slot % len(MARKERS)], hollow=lap > 0)
    shape = (len(OTHER_COLORS), len(MARKERS), len(DASHES), 2)
    picks = np.unravel_index(crc32(label.encode()) % np.prod(shape), shape)
    return Style(OTHER_COLORS[picks[0]], MARKERS[picks[1]], DASHES[picks[2]], bool(picks[3]))
