"""Strokes, fills and text, each written for SVG and for PDF at once. The y axis points up.

This is the only renderer. A saved file and a view in the page are both these pieces, joined.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from typing import Literal, NamedTuple, Self

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from tensorsweep.report.figures.fonts import EM, Glyph, typeset
from tensorsweep.report.figures.style import EDGE_WIDTH, FONT_SIZE, INK, MARKER_SIZE
from tensorsweep.results.styles import BAND_OPACITY, Style

Points = Sequence[tuple[float, float]]
Outline = Sequence[tuple[str, Points]]
"""Commands about the origin: "m" moves, "l" draws a line, "c" a curve, and "h" closes."""
TRANSLUCENT = "Translucent"
"""The name in a PDF of the graphics state for bands."""
_COMMANDS = {Path.MOVETO: "m", Path.LINETO: "l", Path.CURVE4: "c", Path.CLOSEPOLY: "h"}


@dataclass(frozen=True)
class Box:
    left: float
    bottom: float
    width: float
    height: float

    @property
    def corners(self) -> Points:
        right, top = self.left + self.width, self.bottom + self.height
        return [(self.left, self.bottom), (right, self.bottom), (right, top), (self.left, top)]


@dataclass(frozen=True)
class Piece:
    """Part of a drawing."""

    svg: str = ""
    pdf: str = ""
    glyphs: frozenset[Glyph] = frozenset()

    @classmethod
    def joined(cls, pieces: Iterable[Self]) -> Self:
        parts = list(pieces)
        glyphs = frozenset[Glyph]().union(*(part.glyphs for part in parts))
        return cls("".join(p.svg for p in parts), "".join(p.pdf for p in parts), glyphs)

    def transformed(self, *matrix: float) -> "Piece":
        numbers = " ".join(f"{value:.5g}" for value in np.round(matrix, 8) + 0.0)
        svg = f'<g transform="matrix({numbers})">{self.svg}</g>'
        return Piece(svg, f"q {numbers} cm\n{self.pdf}Q\n", self.glyphs)


class Template(NamedTuple):
    """How one format writes a run of points. "@" stands for a point's two coordinates."""

    opening: str
    first: str
    later: str
    closing: str

    def filled(self, places: Sequence[str], starts: Sequence[bool]) -> str:
        steps = zip(places, starts, strict=True)
        body = "".join((self.first if s else self.later).replace("@", at) for at, s in steps)
        return body and f"{self.opening}{body}{self.closing}"


class Pen(NamedTuple):
    svg: Template
    pdf: Template

    @classmethod
    def of(
        cls,
        stroke: str | None = None,
        width: float = 0.0,
        dash: Sequence[float] = (),
        fill: str | None = None,
        translucent: bool = False,
        shape: Outline = (),
    ) -> Self:
        """A pen that joins its points, or puts a `shape` at each."""
        dashes = " ".join(map("{:g}".format, dash))
        svg, pdf = f'<path fill="{fill or "none"}"', f"q {_rgb(fill)} rg " if fill else "q "
        if stroke:
            svg += f' stroke="{stroke}" stroke-width="{width:g}"'
            svg += f' stroke-dasharray="{dashes}"' * bool(dash)
            pdf += f"{_rgb(stroke)} RG {width:g} w 1 j [{dashes}] 0 d "
        if translucent:
            svg, pdf = f'{svg} opacity="{BAND_OPACITY}"', f"{pdf}/{TRANSLUCENT} gs "
        paint = "B" if fill and stroke else "f" if fill else "S"
        if not shape:
            in_pdf = Template(pdf, "@ m\n", "@ l\n", f"{paint} Q\n")
            return cls(Template(f'{svg} d="', "M@", "L@", '"/>'), in_pdf)
        path = " ".join(f"{_numbers(points)} {command}" for command, points in shape)
        in_svg, in_pdf_shape = f"M@{_relative(shape)}", f"q 1 0 0 1 @ cm {path} {paint} Q\n"
        in_pdf = Template(pdf, in_pdf_shape, in_pdf_shape, "Q\n")
        return cls(Template(f'{svg} d="', in_svg, in_svg, '"/>'), in_pdf)

    def draw(self, *runs: Points) -> Piece:
        places = [_numbers([point]) for run in runs for point in run]
        return self.filled(places, [number == 0 for run in runs for number in range(len(run))])

    def filled(self, places: Sequence[str], starts: Sequence[bool]) -> Piece:
        return Piece(self.svg.filled(places, starts), self.pdf.filled(places, starts))


@cache
def marker_pen(style: Style) -> Pen:
    marker = MarkerStyle(style.marker)
    path = marker.get_path().transformed(marker.get_transform())
    shape = [
        (_COMMANDS[code], (MARKER_SIZE * xy.reshape(-1, 2)).tolist() * int(code != Path.CLOSEPOLY))
        for xy, code in path.iter_segments(simplify=False)
    ]
    return Pen.of(
        style.color, EDGE_WIDTH, fill="#ffffff" if style.hollow else style.color, shape=shape
    )


def cell_pen(color: str, width: float, height: float) -> Pen:
    """Its outline hides the hairlines that viewers leave between abutting shapes."""
    first, *rest = Box(0, 0, width, height).corners
    return Pen.of(
        color, 0.2, fill=color, shape=[("m", [first]), *(("l", [p]) for p in rest), ("h", [])]
    )


def text(
    x: float,
    y: float,
    label: str,
    room: float,
    size: float = FONT_SIZE,
    align: Literal["left", "centre", "right"] = "centre",
    degrees: float = 0,
    color: str = INK,
) -> Piece:
    """A label on the baseline through (x, y), made smaller if it is longer than `room`."""
    width = typeset(label).width
    scale = min(size / EM, room / max(width, 1))
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    back = width * {"left": 0, "centre": 0.5, "right": 1}[align]
    return _line(label, color).transformed(cos, sin, -sin, cos, x - back * cos, y - back * sin)


def glyph_id(glyph: Glyph) -> str:
    return f"{glyph.font.name}-{glyph.code:x}"


@lru_cache(maxsize=10_000)
def _line(label: str, color: str) -> Piece:
    setting, svg, pdf = typeset(label), "", ""
    for glyph, x, y, size in setting.glyphs:
        matrix = f"{size:.3g} 0 0 {size:.3g} {x:.0f} {y:.0f}"
        place = f'x="{x:.0f}"' if (size, y) == (1, 0) else f'transform="matrix({matrix})"'
        svg += f'<use xlink:href="#{glyph_id(glyph)}" {place}/>'
        pdf += f"/{glyph.font.name} {EM} Tf {matrix} Tm <{glyph.font.index(glyph.code):04x}> Tj\n"
    svg = f'<g fill="{color}" aria-label="{escape(label)}">{svg}</g>'
    letters = Piece(svg, f"{_rgb(color)} rg BT\n{pdf}ET\n", frozenset(g[0] for g in setting.glyphs))
    rules = Pen.of(fill=color).draw(*(Box(*rule).corners for rule in setting.rules))
    return Piece.joined([letters, rules])


def _rgb(color: str) -> str:
    return " ".join(f"{byte / 255:.3g}" for byte in bytes.fromhex(color[1:]))


def _numbers(points: Points) -> str:
    return " ".join(f"{round(value, 2) + 0.0:g}" for point in points for value in point)


def _relative(shape: Outline) -> str:
    """SVG's commands, each from where the one before ended."""
    data, (x, y) = "", (0.0, 0.0)
    for command, points in shape:
        data += "z" if command == "h" else command + _numbers([(u - x, v - y) for u, v in points])
        x, y = points[-1] if points else (x, y)
    return data
