"""A matplotlib figure measured in points, whose data and legend are layers that can be cut out."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import IdentityTransform

from tensorsweep.report.figures.style import ALERT, FONT_SIZE, MARKS, WIDTH
from tensorsweep.results.text import MATH, literal


@dataclass(frozen=True)
class Drawing:
    svg: str
    pdf: bytes
    geometry: dict[str, Any]
    """Where things are, for the page to draw other views."""


class Layer(Artist):
    """Artists that form a group in SVG, and a self-contained run of operators in PDF."""

    def __init__(self, name: str, artists: list[Artist]) -> None:
        super().__init__()
        self.name, self.artists, self.zorder = name, artists, 100

    def draw(self, renderer: Any) -> None:
        if hasattr(renderer, "check_gc"):
            # Return to the default pen, and declare the transparency that any view may need.
            renderer.check_gc(renderer.new_gc())
            transparency = renderer.file.alphaState((MARKS["band"], MARKS["band"]))
            renderer.file.write(b"\n%%layer %b %b\n" % (self.name.encode(), transparency.pdfRepr()))
        renderer.open_group("layer", gid=f"layer-{self.name}")
        for artist in self.artists:
            artist.draw(renderer)
        renderer.close_group("layer")


class Canvas:
    def __init__(self, height: float) -> None:
        self.height = height
        self.figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=72)

    def label(self, x: float, y: float, text: str, room: float, **options: Any) -> Text:
        """Centred text, made smaller if it is longer than `room`."""
        text, size = typesettable(text), options.pop("size", FONT_SIZE)
        size *= min(1, room / max(text_width(text, size), 1))
        options = {"ha": "center", "va": "center", "size": size} | options
        return Text(x, y, text, **options)

    def add(self, *artists: Artist) -> None:
        for artist in artists:
            artist.set_transform(IdentityTransform())  # At 72 dpi, a display unit is a point.
            self.figure.add_artist(artist)

    def add_layer(self, name: str, artists: Iterable[Artist]) -> None:
        layer = Layer(name, list(artists))
        for artist in layer.artists:
            artist.set_figure(self.figure)
        self.figure.add_artist(layer)

    def finish(self, warning: str, **geometry: Any) -> Drawing:
        """The files. They carry no date, so the same data gives the same bytes."""
        if warning:
            self.height += 1.5 * FONT_SIZE
            self.figure.set_figheight(self.height / 72)
            self.add(self.label(WIDTH / 2, self.height - FONT_SIZE, warning, WIDTH, color=ALERT))
        self.add_layer("end", [])
        svg, pdf = io.StringIO(), io.BytesIO()
        FigureCanvasSVG(self.figure).print_svg(svg, metadata={"Date": None})
        FigureCanvasPdf(self.figure).print_pdf(pdf, metadata={"CreationDate": None})
        return Drawing(svg.getvalue(), pdf.getvalue(), {"size": (WIDTH, self.height), **geometry})


@cache
def typesettable(label: str) -> str:
    """The label, or its source as plain text if its mathematics does not parse."""
    try:
        text_width(label, FONT_SIZE)
    except ValueError:
        return literal(label, 100)
    return label


def text_width(label: str, size: float) -> float:
    return size * max(map(_line_width, label.split("\n")))


@cache
def _line_width(line: str) -> float:
    is_math = bool(MATH.search(line))
    line = line if is_math else line.replace(r"\$", "$")
    return text_to_path.get_text_width_height_descent(line, FontProperties(size=1), is_math)[0]
