"""Take a drawing apart into its frame: everything but the data.

Drawing every position of every selector with matplotlib would take minutes and megabytes. So the
page gets a few frames, with their text typeset and fonts embedded, and puts each view's marks in.
"""

import re
import zlib
from base64 import b64encode
from typing import Any
from xml.etree import ElementTree

from tensorsweep.report.figures.canvas import Drawing

SVG = "http://www.w3.org/2000/svg"
ElementTree.register_namespace("", SVG)
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


def frame(drawing: Drawing, prefix: str) -> dict[str, Any]:
    svg = inline_svg(drawing.svg, prefix, with_marks=False)
    return {**drawing.geometry, "svg": svg, "pdf": _pdf_parts(drawing.pdf)}


def inline_svg(source: str, prefix: str, with_marks: bool = True) -> str:
    """An `<svg>` element that can share a page: its ids have a prefix and its styles are local."""
    root = ElementTree.fromstring(source)
    definitions = ElementTree.Element(f"{{{SVG}}}defs")
    for parent in list(root.iter()):
        for child in list(parent):
            # A glyph is defined where it is first used, which may be in a layer that is cut.
            if child.tag == definitions.tag:
                definitions.extend(part for part in child if not part.tag.endswith("}style"))
            if child.tag in (definitions.tag, f"{{{SVG}}}metadata"):
                parent.remove(child)
    for group in list(root.iter(f"{{{SVG}}}g")):
        name = group.attrib.pop("id", "")
        if name.startswith("layer-"):
            group.set("data-layer", name.removeprefix("layer-"))
        if name == "layer-marks" and not with_marks:
            del group[:]
    root.insert(0, definitions)
    root.set("stroke-linejoin", "round")
    text = re.sub(r"\s+", " ", ElementTree.tostring(root, encoding="unicode")).replace("> <", "><")
    return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}-", text)


def _pdf_parts(pdf: bytes) -> dict[str, Any]:
    """The file's objects, and its page's operators split at the marks that `Layer` leaves."""
    table = pdf.rindex(b"\nxref\n") + 1
    starts = [int(offset) for offset in re.findall(rb"(\d{10}) 00000 n", pdf[table:])]
    ends = dict(zip(sorted(starts), [*sorted(starts)[1:], table], strict=True))
    objects = [pdf[start : ends[start]] for start in starts]
    page = next(body for body in objects if re.search(rb"/Type\s+/Page\b", body))
    content = int(re.findall(rb"/Contents\s+(\d+)", page)[0])
    stream = objects[content - 1].partition(b"stream\n")[2]
    operators = zlib.decompressobj().decompress(stream).decode("latin-1")
    base, *parts = re.split(r"\n%layer (\w+) (/\w+)\n", operators)
    layers = dict(zip(parts[::3], parts[2::3], strict=True))
    del layers["marks"]
    for number, body in enumerate(objects, 1):
        if number == content or re.search(rb"/Subtype\s+/Image", body[:300]):
            objects[number - 1] = b"%d 0 obj\nnull\nendobj\n" % number
    return {
        "objects": [b64encode(body).decode() for body in objects],
        "content": content,
        "base": base,
        "layers": layers,
        "transparency": parts[1],
        "trailer": pdf[pdf.rindex(b"trailer") : pdf.rindex(b"startxref")].decode(),
    }
