"""Turn figures into files, and into what the page needs to show every view."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd

from tensorsweep.report.figures.canvas import Drawing
from tensorsweep.report.figures.chart import Chart, Gallery
from tensorsweep.report.figures.draw_chart import draw_chart
from tensorsweep.report.figures.draw_panels import draw_panels
from tensorsweep.report.figures.frames import frame, inline_svg
from tensorsweep.report.figures.scales import choose_limits
from tensorsweep.report.figures.style import RC, Style
from tensorsweep.report.tables.formats import to_csv
from tensorsweep.report.tables.table import long_frame
from tensorsweep.results.axis import Axis
from tensorsweep.results.pictures import LEVELS
from tensorsweep.results.text import slug

SAVED_VIEWS = 20
"""Views are drawn and saved until there are this many, though every figure has at least one."""
EXTRA_FRAMES = 3
"""Tighter axis limits that a chart may have beside its shared ones. Each costs a drawing."""
CSV_PIXELS = 200_000
"""About a megabyte of text."""
INLINE_BYTES = 120_000
"""A larger first view is left to the page's script, which has its data anyway."""


@dataclass(frozen=True)
class Rendered:
    figure: Chart | Gallery
    svg: str
    """The first view, for a reader without scripts."""
    frames: list[dict[str, Any]]
    frame_of_view: np.ndarray
    files: dict[str, bytes]


def render(
    figures: Sequence[Chart | Gallery], styles: Mapping[str, Style], extra_views: int
) -> list[Rendered]:
    """Draw each figure's frames. The first figures also save up to `extra_views` more views."""
    rendered = []
    spare = SAVED_VIEWS - sum(map(_least_frames, figures))
    with _paper_style():
        for number, figure in enumerate(figures):
            rendered.append(_render(figure, styles, spare, extra_views, f"f{number}"))
            saved = sum(name.endswith(".pdf") for name in rendered[-1].files)
            spare -= saved - _least_frames(figure)
            extra_views -= saved - len(rendered[-1].frames)
    return rendered


def file_name(figure: Chart | Gallery, view: int) -> str:
    parts = [file_parts(figure.axes[dim])[index] for dim, index in figure.position(view).items()]
    return "-".join([figure.key, *filter(None, parts)])[:240]


def file_parts(axis: Axis) -> list[str]:
    """What each position of a selector adds to a file's name. No two add the same."""
    names = [slug(name)[:24] for name in axis.names]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{name[:18]}_{index}" for index, name in enumerate(names)]
    return [f"{slug(axis.name)[:16]}={name}" * (len(names) > 1) for name in names]


def _least_frames(figure: Chart | Gallery) -> int:
    return len({panels.layout for panels in figure.panels}) if isinstance(figure, Gallery) else 1


def _plan(
    figure: Chart | Gallery, styles: Mapping[str, Style], spare: int
) -> tuple[np.ndarray, Callable[[int], Drawing]]:
    """Each view's frame, and how to draw a view."""
    if isinstance(figure, Gallery):
        views = figure.panels
        layouts = list(dict.fromkeys(panels.layout for panels in views))
        used = np.array([layouts.index(panels.layout) for panels in views])
        return used, lambda view: draw_panels(views[view], figure.warning)
    arrays = {role: figure.by_view(variable) for role, variable in figure.roles().items()}
    limits, used = choose_limits(figure, arrays, spare)

    def draw(view: int) -> Drawing:
        values = {role: array[view] for role, array in arrays.items()}
        return draw_chart(figure, values, limits[used[view]], styles)

    return used, draw


def _render(
    figure: Chart | Gallery, styles: Mapping[str, Style], spare: int, extra_views: int, prefix: str
) -> Rendered:
    frame_of_view, draw = _plan(figure, styles, max(0, min(spare, EXTRA_FRAMES)))
    order = np.roll(np.arange(figure.views), -figure.first_view)
    leading = order[np.unique(frame_of_view[order], return_index=True)[1]].tolist()
    wanted = 1 + max(0, min(spare, extra_views)) if isinstance(figure, Chart) else 0
    views = list(dict.fromkeys([*leading, *order[:wanted].tolist()]))[: max(wanted, len(leading))]
    drawings = {view: draw(view) for view in views}
    files: dict[str, bytes] = {}
    for view, drawing in drawings.items():
        name = file_name(figure, view)
        files |= {f"{name}.pdf": drawing.pdf, f"{name}.svg": drawing.svg.encode()}
        text = _chart_csv(figure, view) if isinstance(figure, Chart) else _pixel_csv(figure, view)
        if text:
            files[f"{name}.csv"] = text.encode()
    first = drawings[figure.first_view].svg
    svg = inline_svg(first, prefix, with_marks=len(first) < INLINE_BYTES)
    frames = [frame(drawings[view], prefix) for view in leading]
    return Rendered(figure, svg, frames, frame_of_view, files)


def _chart_csv(chart: Chart, view: int) -> str:
    position = chart.position(view)
    axes = {dim: chart.axes[dim].take([index]) for dim, index in position.items()}
    axes |= {dim: chart.axes[dim] for dim in (chart.across, chart.along)}
    arrays = {name: chart.by_view(column)[view] for name, column in chart.columns.variables.items()}
    return to_csv(long_frame(axes, arrays), chart.warning)


def _pixel_csv(gallery: Gallery, view: int) -> str | None:
    """A line for each row of pixels, in each channel of each panel."""
    panels = gallery.panels[view]
    if sum(image.size for image in panels.images) > CSV_PIXELS:
        return None
    parts = []
    for caption, image in zip(panels.captions, panels.images, strict=True):
        planes = {"value": panels.low + (panels.high - panels.low) * (image / (LEVELS - 1))}
        if image.ndim == 3:
            planes = {name: image[..., i] / 255 for i, name in enumerate(("red", "green", "blue"))}
        for channel, plane in planes.items():
            labels = pd.DataFrame({"panel": caption, "channel": channel, "row": range(len(plane))})
            parts.append(labels.join(pd.DataFrame(plane)))
    return to_csv(pd.concat(parts), gallery.warning, digits=4)


@contextmanager
def _paper_style() -> Iterator[None]:
    """Our style alone, whatever the user's matplotlibrc says."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(RC)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
