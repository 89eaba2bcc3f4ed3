"""The views that are saved beside a page, their names, and their numbers as CSV."""

from collections.abc import Sequence

import numpy as np

from tensorsweep.report.figures.chart import FRAME, Chart, Gallery
from tensorsweep.report.figures.files import Raster, pdf_file, svg_file
from tensorsweep.report.figures.render import Rendered
from tensorsweep.report.tables.formats import csv_lines, spreadsheet_text, to_csv
from tensorsweep.report.tables.table import long_frame
from tensorsweep.results.axis import Axis
from tensorsweep.results.pictures import LEVELS, Panels
from tensorsweep.results.text import slug

SAVED_VIEWS = 20
"""Views are saved until there are this many, though every figure has at least one."""
CSV_PIXELS = 200_000
"""About a megabyte of text."""


def saved_files(
    figures: Sequence[Rendered], pdf_objects: Sequence[bytes], extra_views: int
) -> dict[str, bytes]:
    """Each figure's opening view. The first charts also have up to `extra_views` more in all."""
    files: dict[str, bytes] = {}
    spare = max(min(extra_views, SAVED_VIEWS - len(figures)), 0)
    for item in figures:
        figure = item.figure
        extra = min(spare, figure.views - 1) if isinstance(figure, Chart) else 0
        spare -= extra
        for view in np.roll(np.arange(figure.views), -figure.first_view)[: 1 + extra].tolist():
            panels = figure.panels[view] if isinstance(figure, Gallery) else None
            images = [Raster(content) for content in panels.lossless()] if panels else []
            (drawing, height), name = item.view(view, images), file_name(figure, view)
            files[f"{name}.svg"] = svg_file(drawing, height).encode(errors="replace")
            files[f"{name}.pdf"] = pdf_file(drawing, height, images, pdf_objects)
            if isinstance(figure, Chart):
                files[f"{name}.csv"] = _chart_csv(figure, view).encode(errors="replace")
            elif panels and sum(image.size for image in panels.images) <= CSV_PIXELS:
                files[f"{name}.csv"] = _pixel_csv(panels, figure.warning).encode(errors="replace")
    return files


def file_name(figure: Chart | Gallery, view: int) -> str:
    parts = {dim: file_parts(figure.axes[dim])[k] for dim, k in figure.position(view).items()}
    if isinstance(figure, Gallery) and (panels := figure.panels[view]):
        parts[FRAME] = slug(panels.label.lower().replace(" ", "=", 1)) * bool(panels.label)
    return "-".join([figure.key, *filter(None, parts.values())])[:200]


def file_parts(axis: Axis) -> list[str]:
    """What each position of a selector adds to a file's name. No two add the same."""
    names = [slug(name)[:24] for name in axis.names]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{name[:18]}_{index}" for index, name in enumerate(names)]
    return [f"{slug(axis.name)[:16]}={name}" * (len(names) > 1) for name in names]


def _chart_csv(chart: Chart, view: int) -> str:
    position = chart.position(view)
    axes = {dim: chart.axes[dim].take([index]) for dim, index in position.items()}
    axes |= {dim: chart.axes[dim] for dim in (chart.across, chart.along)}
    arrays = {name: chart.by_view(column)[view] for name, column in chart.columns.variables.items()}
    return to_csv(long_frame(axes, arrays), chart.warning)


def _pixel_csv(panels: Panels, warning: str) -> str:
    """A line for each row of pixels, in each channel of each panel."""
    width, marked = max(image.shape[1] for image in panels.images), bool(warning)
    rows = [[*["file warning"] * marked, "panel", "channel", "row", *map(str, range(width))]]
    scalar = panels.low + (panels.high - panels.low) * np.arange(256) / (LEVELS - 1)
    for caption, image in zip(panels.captions, panels.images, strict=True):
        channels = ("red", "green", "blue") if image.ndim == 3 else ("value",)
        levels = np.arange(256) / 255 if image.ndim == 3 else scalar
        texts = np.array([f"{value:.4g}" for value in levels], object)[np.atleast_3d(image)]
        lead = [*[warning] * marked, spreadsheet_text(caption.partition("\n")[0])]
        for k, channel in enumerate(channels):
            rows += [[*lead, channel, str(n), *row] for n, row in enumerate(texts[..., k].tolist())]
    return "".join(csv_lines(rows))
