"""The data that the page's scripts read, as gzipped JSON."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from tensorsweep.report.figures.chart import Chart, Gallery, Selectable
from tensorsweep.report.figures.render import Rendered, file_parts
from tensorsweep.report.figures.style import MARKS, Style, heat_colors
from tensorsweep.report.tables.formats import spreadsheet_text
from tensorsweep.report.tables.table import axis_header
from tensorsweep.results.pictures import colors
from tensorsweep.results.text import value_text

_OPERATORS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE4: "C", Path.CLOSEPOLY: "Z"}


class Arrays:
    """Single-precision arrays, each stored once however many figures use it."""

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = {}

    def add(self, variable: xr.Variable) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            content = variable.values.astype("<f4").tobytes()
        return {"dims": variable.dims, "array": self.numbers.setdefault(content, len(self.numbers))}


def payload(
    figures: Sequence[Rendered], styles: Mapping[str, Style], exports: Mapping[str, str]
) -> str:
    arrays = Arrays()
    content = {
        "figures": {item.figure.key: _figure(item, arrays) for item in figures},
        "arrays": [b64encode(array).decode() for array in arrays.numbers],
        "styles": [
            [key, asdict(style) | {"marker": marker_path(style)}] for key, style in styles.items()
        ],
        "marks": MARKS | {"heat": heat_colors()},
        "exports": exports,
    }
    text = json.dumps(content, separators=(",", ":"), allow_nan=False, default=asdict)
    return b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def marker_path(style: Style) -> list[list[Any]]:
    """The marker as [operator, *coordinates] commands about the origin."""
    marker = MarkerStyle(style.marker)
    path = marker.get_path().transformed(marker.get_transform() + Affine2D().scale(MARKS["marker"]))
    return [
        [_OPERATORS[code], *([] if code == Path.CLOSEPOLY else points.round(3).tolist())]
        for points, code in path.iter_segments(simplify=False)
    ]


def _figure(item: Rendered, arrays: Arrays) -> dict[str, Any]:
    figure = item.figure
    spec = {
        "axes": {dim: _axis(figure, dim) for dim in figure.axes},
        "selectors": list(figure.selectors),
        "warning": figure.warning,
        "frames": item.frames,
        "frameOfView": arrays.add(xr.Variable("view", item.frame_of_view))["array"],
    }
    if isinstance(figure, Gallery):
        return spec | _gallery(figure)
    return spec | {
        "kind": figure.kind,
        "along": figure.along,
        "across": figure.across,
        "joined": figure.joined,
        "x": figure.x,
        "roles": {role: arrays.add(variable) for role, variable in figure.roles().items()},
        "columns": [
            {"name": spreadsheet_text(str(name)), **arrays.add(column)}
            for name, column in figure.columns.variables.items()
        ],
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


def _gallery(gallery: Gallery) -> dict[str, Any]:
    urls: dict[str, int] = {}
    views = [
        {
            "images": [urls.setdefault(url, len(urls)) for url in panels.urls],
            "scalar": [image.ndim == 2 for image in panels.images],
            "captions": list(map(spreadsheet_text, panels.captions)),
            "label": panels.label,
            "signed": panels.signed,
            "range": [panels.low, panels.high],
        }
        for panels in gallery.panels
    ]
    return {"kind": "gallery", "views": views, "urls": list(urls), "palette": colors(True).tolist()}
