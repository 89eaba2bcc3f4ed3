"""Set a label, which may hold mathtext, as glyphs of matplotlib's fonts."""

import io
import logging
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
from fontTools.pens.svgPathPen import SVGPathPen
from fontTools.pens.transformPen import TransformPen
from fontTools.ttLib import TTFont

from tensorsweep.report.figures.style import FONTS
from tensorsweep.results.text import MATH

EM = 1000
"""Lengths here are in thousandths of the font size, as in PDF."""
_EMBEDDED_TABLES = ("head", "hhea", "hmtx", "maxp", "loca", "glyf", "cvt ", "fpgm", "prep")
"""What a PDF reader needs of a TrueType font."""


class Font:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.tables = TTFont(path, lazy=True)
        self.scale = EM / self.tables["head"].unitsPerEm
        self._names: dict[int, str] = self.tables.getBestCmap()

    def __contains__(self, code: int) -> bool:
        return code in self._names

    def glyph_name(self, code: int) -> str:
        return self._names.get(code, ".notdef")

    def index(self, code: int) -> int:
        return self.tables.getGlyphID(self.glyph_name(code))

    def advance(self, code: int) -> float:
        return self.tables["hmtx"][self.glyph_name(code)][0] * self.scale


class Glyph(NamedTuple):
    font: Font
    code: int


@dataclass(frozen=True)
class Setting:
    """A line of text, starting from the origin on its baseline."""

    glyphs: list[tuple[Glyph, float, float, float]]
    """Each with its x, y and relative size."""
    rules: list[tuple[float, float, float, float]]
    """Fraction bars and the like: x, y, width and height."""
    width: float


@cache
def font(path: Path) -> Font:
    return Font(path)


@lru_cache(maxsize=10_000)
def typeset(label: str) -> Setting:
    """Mathematics that does not parse is shown as it was written."""
    glyphs, rules, x = [], [], 0.0
    for number, piece in enumerate(MATH.split(label)):
        try:
            part = _mathematics(piece) if number % 2 else _words(piece.replace(r"\$", "$"))
        except ValueError:
            part = _words(f"${piece}$")
        glyphs += [(glyph, x + dx, y, size) for glyph, dx, y, size in part.glyphs]
        rules += [(x + dx, y, width, height) for dx, y, width, height in part.rules]
        x += part.width
    return Setting(glyphs, rules, x)


def text_width(label: str, size: float) -> float:
    return typeset(label).width * size / EM


@cache
def outline(glyph: Glyph) -> str:
    """As the data of an SVG path."""
    glyphs, scale = glyph.font.tables.getGlyphSet(), glyph.font.scale
    pen = SVGPathPen(glyphs, lambda value: f"{value:.0f}")
    glyphs[glyph.font.glyph_name(glyph.code)].draw(TransformPen(pen, (scale, 0, 0, scale, 0, 0)))
    return pen.getCommands()


@lru_cache(maxsize=32)
def subset(source: Font, codes: frozenset[int]) -> bytes:
    """The font's file with only these characters, each still at its own index."""
    from fontTools.subset import Options, Subsetter

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    tables = TTFont(source.path, lazy=True, recalcBBoxes=False, recalcTimestamp=False)
    tables.setGlyphOrder(source.tables.getGlyphOrder())
    for tag in set(tables.keys()) - {"GlyphOrder", *_EMBEDDED_TABLES}:
        del tables[tag]
    subsetter = Subsetter(Options(retain_gids=True, notdef_outline=True, hinting=False))
    subsetter.populate(gids=[source.index(code) for code in codes])
    subsetter.subset(tables)
    tables.save(file := io.BytesIO())
    return file.getvalue()


@cache
def _character(code: int) -> tuple[Glyph, float]:
    fonts = (font(Path(mpl.get_data_path(), "fonts/ttf", name)) for name in FONTS * 2)
    chosen = next(one for number, one in enumerate(fonts) if code in one or number == len(FONTS))
    return Glyph(chosen, code), chosen.advance(code)


def _words(text: str) -> Setting:
    glyphs, x = [], 0.0
    for glyph, advance in map(_character, map(ord, text)):
        glyphs.append((glyph, x, 0.0, 1.0))
        x += advance
    return Setting(glyphs, [], x)


@cache
def _mathematics(formula: str) -> Setting:
    from matplotlib.font_manager import FontProperties
    from matplotlib.mathtext import MathTextParser

    path = Path(mpl.get_data_path(), "fonts/ttf", FONTS[0])
    style = FontProperties(fname=path, size=EM, math_fontfamily="stix")
    with mpl.rc_context({"mathtext.default": "it"}), warnings.catch_warnings(action="ignore"):
        parsed = MathTextParser("path").parse(f"${formula}$", 72, style)
    glyphs = [
        (Glyph(font(Path(str(face.fname))), code), x, y, size / EM)
        for face, size, code, *_, x, y in parsed.glyphs
    ]
    return Setting(glyphs, list(parsed.rects), parsed.width)
