"""Lay out and draw one view of a gallery."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.transforms import Affine2D

from tensorsweep.report.figures import marks
from tensorsweep.report.figures.canvas import Canvas, Drawing
from tensorsweep.report.figures.marks import Box
from tensorsweep.report.figures.scales import tick_label
from tensorsweep.report.figures.style import MARGIN, SMALL_FONT_SIZE, WIDTH
from tensorsweep.results.pictures import Panels, colors
from tensorsweep.results.text import literal

GAP = 4.0
LINE = 8.5


class Raster(Artist):
    """An image embedded pixel for pixel."""

    def __init__(self, rgb: np.ndarray, box: Box) -> None:
        super().__init__()
        self.rgb, self.box = rgb, box

    def draw(self, renderer: Any) -> None:
        rgba = np.pad(self.rgb[::-1], [(0, 0), (0, 0), (0, 1)], constant_values=255)
        stretch = Affine2D().scale(self.box.width, self.box.height)
        renderer.draw_image(renderer.new_gc(), self.box.left, self.box.bottom, rgba, stretch)


def draw_panels(panels: Panels, warning: str) -> Drawing:
    count = len(panels.images)
    aspect = max(image.shape[0] / image.shape[1] for image in panels.images)
    most = 2 if aspect < 0.8 and count <= 8 else 3 if count <= 9 else 4
    rows = -(-count // most)
    columns = -(-count // rows)
    width = (WIDTH - 2 * MARGIN - GAP * (columns - 1)) / columns
    height = min(width * aspect, 170 if rows == 1 else 120)
    captions = [[literal(line, 40) for line in text.split("\n")] for text in panels.captions]
    step = height + LINE * max(map(len, captions)) + 2 + GAP
    canvas = Canvas(rows * step + (18 if panels.signed else 0) + MARGIN)

    boxes = []
    for index, (image, caption) in enumerate(zip(panels.images, captions, strict=True)):
        middle = MARGIN + (index % columns) * (width + GAP) + width / 2
        floor = canvas.height - (index // columns + 1) * step + GAP - 1
        zoom = min(width / image.shape[1], height / image.shape[0])
        w, h = zoom * image.shape[1], max(zoom * image.shape[0], min(height, 6))
        boxes.append(Box(middle - w / 2, floor + height - h, w, h))
        y = floor + height + 3
        text = "\n".join(caption)
        canvas.add(canvas.label(middle, y, text, width, size=SMALL_FONT_SIZE, va="baseline"))
        canvas.add(_outline(boxes[-1]))
    if panels.signed:
        _draw_color_bar(canvas, panels.high)
    lookup = colors(panels.signed)
    pixels = (image if image.ndim == 3 else lookup[image] for image in panels.images)
    canvas.add_layer("marks", map(Raster, pixels, boxes))
    return canvas.finish(warning, boxes=boxes, slots=[])


def _outline(box: Box) -> Artist:
    x = box.left + box.width * np.array([0, 1, 1, 0, 0])
    y = box.bottom + box.height * np.array([0, 0, 1, 1, 0])
    return marks.line(x, y, "#bbbbbb", 0.6)


def _draw_color_bar(canvas: Canvas, limit: float) -> None:
    bar = Box(WIDTH * 0.3, 14, WIDTH * 0.4, 4)
    shades = [f"#{bytes(rgb).hex()}" for rgb in colors(signed=True)[1::6]]
    canvas.add(*marks.cells(np.linspace(0, 1, len(shades))[None], bar, shades))
    for step in (-1, 0, 1):
        x = WIDTH / 2 + step * bar.width / 2
        canvas.add(canvas.label(x, 7, tick_label(step * limit), WIDTH, size=SMALL_FONT_SIZE))
