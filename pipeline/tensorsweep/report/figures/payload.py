"""The pieces and numbers that the page's scripts show, as gzipped JSON."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tensorsweep.report.figures.chart import Chart, Gallery, Selectable
from tensorsweep.report.figures.files import Raster, pdf_page, svg_opening
from tensorsweep.report.figures.frame import Frame
from tensorsweep.report.figures.ink import Piece
from tensorsweep.report.figures.marks import STEPS
from tensorsweep.report.figures.render import Rendered, stated
from tensorsweep.report.figures.saving import file_name, file_parts
from tensorsweep.report.figures.style import WIDTH
from tensorsweep.report.tables.formats import Export, spreadsheet_text
from tensorsweep.report.tables.table import axis_header
from tensorsweep.results.pictures import colors
from tensorsweep.results.text import value_text


class Store:
    """Arrays and pieces, each held once however many figures use it, and named by a number."""

    def __init__(self) -> None:
        self.arrays: dict[tuple[str, bytes], int] = {}
        self.pieces: dict[tuple[str, str], int] = {}
        self.images: dict[Raster, int] = {}

    def array(self, values: np.ndarray, kind: str) -> int:
        with np.errstate(over="ignore"):
            return self.arrays.setdefault(
                (kind, values.astype(f"<{kind}").tobytes()), len(self.arrays)
            )

    def piece(self, piece: Piece) -> int:
        return self.pieces.setdefault((piece.svg, piece.pdf), len(self.pieces))

    def image(self, image: Raster) -> int:
        return self.images.setdefault(image, len(self.images))


def payload(
    name: str,
    figures: Sequence[Rendered],
    pdf_objects: Sequence[bytes],
    exports: Mapping[str, Export],
) -> str:
    store = Store()
    content = {
        "name": name,
        "width": WIDTH,
        "steps": STEPS,
        "figures": {item.figure.key: _figure(item, store, pdf_objects) for item in figures},
        "arrays": [(kind, b64encode(content).decode()) for kind, content in store.arrays],
        "pieces": list(store.pieces),
        "images": [(image.url, *image.in_pdf) for image in store.images],
        "pdfObjects": [b64encode(content).decode() for content in pdf_objects],
        "exports": exports,
    }
    text = json.dumps(content, separators=(",", ":"), allow_nan=False, default=vars)
    return b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _figure(item: Rendered, store: Store, pdf_objects: Sequence[bytes]) -> dict[str, Any]:
    figure, (_, pens, starts, x, y) = item.figure, item.marks.table
    choices = [list(map(store.piece, group)) for group in item.header.choices]
    spec = {
        "axes": {dim: _axis(figure, dim) for dim in figure.axes},
        "selectors": list(figure.selectors),
        "warning": figure.warning,
        "header": store.piece(item.header.fixed),
        "choices": list(zip(stated(figure), choices, strict=True)),
        "frames": [_frame(item, frame, store, pdf_objects) for frame in item.frames],
        "frameOfView": store.array(item.frame_of_view, "i4"),
    }
    if isinstance(figure, Gallery):
        return spec | _gallery(item, figure, store)
    roles = {"x": figure.x, "y": figure.y} | dict(
        zip(("low", "high"), figure.band or (), strict=False)
    )
    columns = figure.columns.variables
    return spec | {
        "kind": figure.kind,
        "along": figure.along,
        "across": figure.across,
        "bandLabel": figure.band_label,
        "roles": {role: list(columns).index(name) for role, name in roles.items() if name},
        "columns": [
            {"name": spreadsheet_text(str(k)), "dims": v.dims, "array": store.array(v.values, "f4")}
            for k, v in columns.items()
        ],
        "pens": item.marks.pens,
        "penLines": item.marks.lines,
        "crosses": item.marks.crosses,
        "offsets": store.array(item.marks.offsets, "i4"),
        "marks": [store.array(row, "i2") for row in (2 * pens + starts, x, y)],
        "spots": [
            store.array(np.nan_to_num(np.rint(places * STEPS), nan=-1), "i2")
            for places in item.spots.values()
        ],
    }


def _frame(
    item: Rendered, frame: Frame, store: Store, pdf_objects: Sequence[bytes]
) -> dict[str, Any]:
    images = len(frame.boxes) * isinstance(item.figure, Gallery)
    return {
        "height": item.height(frame),
        "headerAt": float(f"{frame.height:.5g}"),
        "svg": svg_opening(item.height(frame)),
        "pdf": pdf_page(item.height(frame), images, pdf_objects),
        "box": frame.boxes[0],
        "base": store.piece(frame.base),
        "top": store.piece(frame.top),
        "entries": list(map(store.piece, frame.entries)),
        "slots": frame.slots,
    }


def _axis(figure: Selectable, dim: str) -> dict[str, Any]:
    axis, taken = figure.axes[dim], figure.columns.variables if isinstance(figure, Chart) else ()
    return {
        "title": axis.title,
        "keys": axis.keys if dim == "solver" else [],
        "names": axis.names,
        "files": file_parts(axis) if dim in figure.selectors else [],
        "columns": [
            [
                spreadsheet_text(axis_header(name, taken)),
                [spreadsheet_text(value_text(v)) for v in values],
            ]
            for name, values in axis.columns.items()
        ],
    }


def _gallery(item: Rendered, gallery: Gallery, store: Store) -> dict[str, Any]:
    views: list[dict[str, Any] | None] = [None] * gallery.views
    for view, panels in enumerate(gallery.panels):
        if panels is None:
            continue
        images, boxes = (
            list(map(Raster, panels.encoded)),
            item.frames[item.frame_of_view[view]].boxes,
        )
        views[view] = {
            "file": file_name(gallery, view),
            "images": list(map(store.image, images)),
            "pieces": [
                store.piece(image.piece(k, boxes[k], "@")) for k, image in enumerate(images)
            ],
            "scalar": [image.ndim == 2 for image in panels.images],
            "captions": [spreadsheet_text(words.partition("\n")[0]) for words in panels.captions],
            "label": panels.label,
            "signed": panels.signed,
            "range": [panels.low, panels.high],
        }
    return {"kind": "gallery", "views": views, "palette": colors(True).tolist()}
