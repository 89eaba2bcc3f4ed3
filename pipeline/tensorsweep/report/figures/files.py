"""Wrap a drawing as an SVG or PDF file. `static/files.js` does the same for the page's views."""

import io
import struct
import zlib
from base64 import b64encode
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from PIL import Image

from tensorsweep.report.figures.fonts import Font, Glyph, outline, subset
from tensorsweep.report.figures.ink import TRANSLUCENT, Box, Piece, glyph_id
from tensorsweep.report.figures.style import WIDTH
from tensorsweep.results.styles import BAND_OPACITY

_CATALOGUE, _PAGES, _FONTS = 3, 4, 5
"""Object numbers. The page and its contents come first, and its images last."""
_PNG_SIGNATURE = 8
_CMAP = (
    "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Text def "
    "/CMapType 2 def 1 begincodespacerange <0000> <ffff> endcodespacerange\n{}"
    "endcmap CMapName currentdict /CMap defineresource pop end end"
)


@dataclass(frozen=True)
class Raster:
    """A PNG or JPEG file. Both formats embed its bytes as they are."""

    content: bytes

    @property
    def is_png(self) -> bool:
        return self.content.startswith(b"\x89PNG")

    @property
    def url(self) -> str:
        kind = "png" if self.is_png else "jpeg"
        return f"data:image/{kind};base64,{b64encode(self.content).decode()}"

    @cached_property
    def in_pdf(self) -> tuple[str, list[tuple[int, int]]]:
        """The entries of its dictionary, and the ranges of bytes that make up its stream."""
        image = Image.open(io.BytesIO(self.content))
        channels = len(image.getbands())
        space = "/DeviceRGB" if channels == 3 else "/DeviceGray"
        coding, ranges, start = "/DCTDecode", [(0, len(self.content))], _PNG_SIGNATURE
        if self.is_png:
            options = f"/Predictor 15 /Colors {channels} /Columns {image.width}"
            coding, ranges = f"/FlateDecode /DecodeParms << {options} >>", []
        while self.is_png and start < len(self.content):
            length, kind = struct.unpack_from(">I4s", self.content, start)
            first, last = start + 8, start + 8 + length
            ranges += [(first, last)] * (kind == b"IDAT")
            if kind == b"PLTE":
                space = (
                    f"[/Indexed /DeviceRGB {length // 3 - 1} <{self.content[first:last].hex()}>]"
                )
            start = last + 4
        size = f"/Width {image.width} /Height {image.height} /BitsPerComponent 8"
        return f"/Subtype /Image {size} /ColorSpace {space} /Filter {coding}", ranges

    def piece(self, number: int, box: Box, url: str) -> Piece:
        style = ' style="image-rendering: pixelated"' * self.is_png
        size = f'width="{box.width:.2f}" height="{box.height:.2f}" preserveAspectRatio="none"'
        place = f"matrix(1 0 0 -1 {box.left:.2f} {box.bottom + box.height:.2f})"
        matrix = f"{box.width:.2f} 0 0 {box.height:.2f} {box.left:.2f} {box.bottom:.2f}"
        svg = f'<image transform="{place}" {size}{style} xlink:href="{url}"/>'
        return Piece(svg, f"q {matrix} cm /Image{number} Do Q\n")


def svg_opening(height: float) -> str:
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    size = f'width="{WIDTH:g}pt" height="{height:g}pt" viewBox="0 0 {WIDTH:g} {height:g}"'
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    upward = f'<g transform="matrix(1 0 0 -1 0 {height:g})" stroke-linejoin="round">'
    return f"<svg {spaces} {size}>{paper}{upward}"


def svg_glyphs(glyphs: Collection[Glyph]) -> str:
    paths = sorted(f'<path id="{glyph_id(glyph)}" d="{outline(glyph)}"/>' for glyph in glyphs)
    return f"<defs>{''.join(paths)}</defs>"


def svg_file(drawing: Piece, height: float, with_glyphs: bool = True) -> str:
    glyphs = svg_glyphs(drawing.glyphs) if with_glyphs else ""
    return f"{svg_opening(height)}{drawing.svg}</g>{glyphs}</svg>"


def pdf_shared(glyphs: Collection[Glyph]) -> list[bytes]:
    """The objects that all of a report's figures have in common, from the catalogue on."""
    objects: list[bytes] = []
    names = ""
    ordered = sorted(glyphs, key=lambda glyph: (glyph.font.name, glyph.code))
    for font, used in groupby(ordered, lambda glyph: glyph.font):
        number = _FONTS + 1 + len(objects)
        names += f"/{font.name} {number} 0 R "
        objects += _pdf_font(font, [glyph.code for glyph in used], number)
    catalogue = f"<< /Type /Catalog /Pages {_PAGES} 0 R >>"
    fixed = [catalogue, "<< /Type /Pages /Kids [1 0 R] /Count 1 >>", f"<< {names}>>"]
    return [*map(str.encode, fixed), *objects]


def pdf_page(height: float, images: int, shared: Sequence[bytes]) -> str:
    pictures = "".join(f"/Image{k} {_CATALOGUE + len(shared) + k} 0 R " for k in range(images))
    return (
        f"<< /Type /Page /Parent {_PAGES} 0 R /MediaBox [0 0 {WIDTH:g} {height:g}] /Contents 2 0 R "
        f"/Resources << /Font {_FONTS} 0 R /XObject << {pictures}>> "
        f"/ExtGState << /{TRANSLUCENT} << /ca {BAND_OPACITY} >> >> >> >>"
    )


def pdf_file(
    drawing: Piece, height: float, images: Sequence[Raster], shared: Sequence[bytes]
) -> bytes:
    objects = [
        pdf_page(height, len(images), shared).encode(),
        _deflated(drawing.pdf.encode()),
        *shared,
    ]
    for image in images:
        entries, ranges = image.in_pdf
        objects.append(_stream(entries, b"".join(image.content[i:j] for i, j in ranges)))
    bodies = [b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"]
    bodies += [b"%d 0 obj\n%b\nendobj\n" % item for item in enumerate(objects, 1)]
    *offsets, end = accumulate(map(len, bodies))
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    trailer = (
        f"trailer\n<< /Size {len(bodies)} /Root {_CATALOGUE} 0 R >>\nstartxref\n{end}\n%%EOF\n"
    )
    return (
        b"".join(bodies) + f"xref\n0 {len(bodies)}\n0000000000 65535 f \n{table}{trailer}".encode()
    )


def _stream(entries: str, content: bytes) -> bytes:
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(content), content)


def _deflated(content: bytes, entries: str = "") -> bytes:
    return _stream(f"{entries}/Filter /FlateDecode", zlib.compress(content))


def _pdf_font(font: Font, codes: list[int], number: int) -> list[bytes]:
    """An embedded TrueType font whose text can be searched. Its first object has this number."""
    file, head, lines = subset(font, frozenset(codes)), font.tables["head"], font.tables["hhea"]
    tag = "".join(chr(ord("A") + int(digit, 16)) for digit in f"{zlib.crc32(file):08x}"[:6])
    name, characters = f"/{tag}+{font.name}", {font.index(code): code for code in codes}
    widths = " ".join(f"{index} [{font.advance(code):.0f}]" for index, code in characters.items())
    bounds = " ".join(f"{v * font.scale:.0f}" for v in (head.xMin, head.yMin, head.xMax, head.yMax))
    ascent, descent = (round(value * font.scale) for value in (lines.ascent, lines.descent))
    texts = {k: chr(code).encode("utf-16-be", "replace").hex() for k, code in characters.items()}
    meanings = "".join(f"1 beginbfchar <{k:04x}> <{v}> endbfchar\n" for k, v in texts.items())
    dictionaries = [
        f"<< /Type /Font /Subtype /Type0 /BaseFont {name} /Encoding /Identity-H "
        f"/DescendantFonts [{number + 1} 0 R] /ToUnicode {number + 3} 0 R >>",
        f"<< /Type /Font /Subtype /CIDFontType2 /BaseFont {name} /CIDToGIDMap /Identity "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
        f"/FontDescriptor {number + 2} 0 R /W [{widths}] >>",
        f"<< /Type /FontDescriptor /FontName {name} /Flags 4 /FontBBox [{bounds}] /ItalicAngle 0 "
        f"/Ascent {ascent} /Descent {descent} /CapHeight {ascent} /StemV 0 "
        f"/FontFile2 {number + 4} 0 R >>",
    ]
    streams = [
        _deflated(_CMAP.format(meanings).encode()),
        _deflated(file, f"/Length1 {len(file)} "),
    ]
    return [*map(str.encode, dictionaries), *streams]
