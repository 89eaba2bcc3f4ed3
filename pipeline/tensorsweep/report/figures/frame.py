"""What surrounds a figure's data, and the lines above it that say what is selected."""

from dataclasses import dataclass, field

from tensorsweep.report.figures.fonts import text_width
from tensorsweep.report.figures.ink import Box, Piece, text
from tensorsweep.report.figures.style import ALERT, FONT_SIZE, MARGIN, MUTED, NOTE_FONT_SIZE, WIDTH
from tensorsweep.results.text import literal

LINE, GAP = 9.0, 9.0


@dataclass(frozen=True)
class Frame:
    height: float
    """Without the header."""
    base: Piece
    """Under the data."""
    boxes: list[Box]
    """The plotting area, or each image's place."""
    entries: list[Piece] = field(default_factory=list)
    """For each line, its entry in the legend or its row's label; then the baseline's entry."""
    slots: list[tuple[float, float]] = field(default_factory=list)
    """Where each entry stands."""
    top: Piece = field(default_factory=Piece)
    """Over the data."""


@dataclass(frozen=True)
class Header:
    """Drawn upward from the origin."""

    height: float
    choices: list[list[Piece]]
    """For each selector, its words at each position."""
    fixed: Piece

    @classmethod
    def of(cls, selections: list[list[str]], held: str, warning: str) -> "Header":
        room, groups = WIDTH - 2 * MARGIN, [*selections, *[[held]] * bool(held)]
        groups = [[literal(words, 90) for words in group] for group in groups]
        slots, x, row = [], 0.0, -1
        for group in groups:
            width = max(text_width(words, NOTE_FONT_SIZE) for words in group)
            x, row = (0.0, row + 1) if row < 0 or x + width > room else (x, row)
            slots.append((MARGIN + x, row))
            x += width + GAP
        pieces = [
            [
                text(x, LINE * (row - r) + 2, w, room, NOTE_FONT_SIZE, "left", color=MUTED)
                for w in group
            ]
            for group, (x, r) in zip(groups, slots, strict=True)
        ]
        height, fixed = LINE * (row + 1), [group[0] for group in pieces[len(selections) :]]
        if warning:
            fixed.append(text(WIDTH / 2, height + 3, warning, room, color=ALERT))
            height += 1.5 * FONT_SIZE
        return cls(height, pieces[: len(selections)], Piece.joined(fixed))
