"""Draw a figure at every position of its selectors, as pieces that make up any one view."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tensorsweep.report.figures.chart import FRAME, Chart, Gallery
from tensorsweep.report.figures.draw_chart import draw_chart
from tensorsweep.report.figures.draw_panels import draw_panels
from tensorsweep.report.figures.files import Raster
from tensorsweep.report.figures.fonts import Glyph
from tensorsweep.report.figures.frame import Frame, Header
from tensorsweep.report.figures.ink import Piece
from tensorsweep.report.figures.marks import Marks, curves, heat_map
from tensorsweep.report.figures.scales import Limits, choose_limits
from tensorsweep.results.styles import Style

EXTRA_FRAMES = 3
"""Tighter axis limits that a chart may have beside its shared ones."""


@dataclass(frozen=True)
class Rendered:
    figure: Chart | Gallery
    header: Header
    frames: list[Frame]
    frame_of_view: np.ndarray
    """-1 where a gallery has no picture."""
    marks: Marks
    spots: dict[str, np.ndarray] = field(default_factory=dict)
    """The x and y of each (view, line, point), for the pointer to find."""

    def height(self, frame: Frame) -> float:
        return round(frame.height + self.header.height, 2)

    def glyphs(self) -> Iterator[frozenset[Glyph]]:
        pieces = [self.header.fixed, *(piece for group in self.header.choices for piece in group)]
        pieces += [piece for f in self.frames for piece in (f.base, f.top, *f.entries)]
        return (piece.glyphs for piece in pieces)

    def view(self, view: int, images: list[Raster], with_data: bool = True) -> tuple[Piece, float]:
        """One view and its height."""
        frame = self.frames[self.frame_of_view[view]]
        data = [self.marks.piece(view)] if with_data else []
        data += [image.piece(k, frame.boxes[k], image.url) for k, image in enumerate(images)]
        positions = [self.figure.position(view)[dim] for dim in stated(self.figure)]
        words = (group[k] for group, k in zip(self.header.choices, positions, strict=True))
        header = Piece.joined([self.header.fixed, *words]).transformed(1, 0, 0, 1, 0, frame.height)
        return Piece.joined([frame.base, *data, frame.top, *frame.entries, header]), self.height(
            frame
        )


def stated(figure: Chart | Gallery) -> list[str]:
    """The selectors whose position the header gives. A picture's frame has its own label."""
    own = FRAME if isinstance(figure, Gallery) else None
    return [dim for dim, axis in figure.selectors.items() if len(axis) > 1 and dim != own]


def render(figure: Chart | Gallery, styles: Mapping[str, Style]) -> Rendered:
    axes = [figure.axes[dim] for dim in stated(figure)]
    selections = [[axis.describe([k]) for k in range(len(axis))] for axis in axes]
    header, marks = Header.of(selections, figure.held, figure.warning), Marks(figure.views)
    if isinstance(figure, Gallery):
        return Rendered(figure, header, *_picture_frames(figure), marks)
    arrays = {role: figure.by_view(variable) for role, variable in figure.roles().items()}
    limits, used = choose_limits(figure, arrays, EXTRA_FRAMES)
    frames = [draw_chart(figure, pair, styles) for pair in limits]
    if figure.kind == "heatmap":
        shades = np.where(
            np.isinf(arrays["y"]), np.inf, limits[0][1].fraction(arrays["y"]).clip(0, 1)
        )
        heat_map(
            marks, shades, arrays.get("contour"), frames[0].boxes[0], figure.across == "solver"
        )
        return Rendered(figure, header, frames, used, marks)
    places, inside = _places(arrays, limits, frames, used)
    curves(
        marks, places, inside, [styles[k] for k in figure.axes[figure.across].keys], figure.joined
    )
    return Rendered(figure, header, frames, used, marks, {role: places[role] for role in "xy"})


def _places(
    arrays: dict[str, np.ndarray], limits: list[Limits], frames: list[Frame], used: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each role's coordinates, brought in to the frame, and which points lie within it."""
    places = {role: np.full(array.shape, np.nan) for role, array in arrays.items()}
    inside = np.ones(arrays["y"].shape, bool)
    for number, ((x_scale, y_scale), frame) in enumerate(zip(limits, frames, strict=True)):
        views, box = used == number, frame.boxes[0]
        for role, array in arrays.items():
            start, length = (box.left, box.width) if role == "x" else (box.bottom, box.height)
            fraction = (x_scale if role == "x" else y_scale).fraction(array[views])
            if role in "xy":
                inside[views] &= (fraction >= 0) & (fraction <= 1)
            if role == "baseline":
                fraction[fraction < 0] = np.nan
            places[role][views] = start + length * fraction.clip(0, 1)
    return places, inside


def _picture_frames(gallery: Gallery) -> tuple[list[Frame], np.ndarray]:
    layouts: dict[object, Frame] = {}
    frames: list[Frame] = []
    used = np.full(gallery.views, -1)
    for view, panels in enumerate(gallery.panels):
        if panels is None:
            continue
        if panels.layout not in layouts:
            layouts[panels.layout] = draw_panels(panels)
        frame, label = layouts[panels.layout], Header.of([], panels.label, "")
        top = Piece.joined([frame.top, label.fixed.transformed(1, 0, 0, 1, 0, frame.height)])
        used[view] = len(frames)
        frames.append(replace(frame, top=top, height=frame.height + label.height))
    return frames, used
