"""Lay out one view of a gallery."""

from functools import cache

from tensorsweep.report.figures.draw_chart import color_bar
from tensorsweep.report.figures.frame import Frame
from tensorsweep.report.figures.ink import Box, Pen, Piece, text
from tensorsweep.report.figures.scales import tick_label
from tensorsweep.report.figures.style import HIGHLIGHT, MARGIN, SMALL_FONT_SIZE, WIDTH
from tensorsweep.results.pictures import Panels, colors
from tensorsweep.results.text import literal

GAP = 4.0
LINE = 8.5


def draw_panels(panels: Panels) -> Frame:
    count = len(panels.images)
    aspect = max(image.shape[0] / image.shape[1] for image in panels.images)
    most = 2 if aspect < 0.8 and count <= 8 else 3 if count <= 9 else 4
    rows = -(-count // most)
    columns = -(-count // rows)
    width = (WIDTH - 2 * MARGIN - GAP * (columns - 1)) / columns
    height = min(width * aspect, 170 if rows == 1 else 120)
    captions = [[literal(line, 40) for line in words.split("\n")] for words in panels.captions]
    lines = max(map(len, captions))
    step = height + LINE * lines + 2 + GAP
    total = rows * step + (18 if panels.signed else 0) + MARGIN

    boxes, base = [], [_color_bar(panels.high)] if panels.signed else []
    for index, (image, caption) in enumerate(zip(panels.images, captions, strict=True)):
        middle = MARGIN + (index % columns) * (width + GAP) + width / 2
        floor = total - (index // columns + 1) * step + GAP - 1
        zoom = min(width / image.shape[1], height / image.shape[0])
        w, h = zoom * image.shape[1], max(zoom * image.shape[0], min(height, 6))
        boxes.append(Box(middle - w / 2, floor + height - h, w, h))
        for number, words in enumerate(reversed(caption)):
            y = floor + height + 3 + LINE * number
            base.append(text(middle, y, words, width, SMALL_FONT_SIZE))
    base.append(_outlines(boxes, "#bbbbbb", 0.6))
    top = []
    if panels.box:
        down, across, h, w = panels.box
        inner = [
            Box(
                b.left + across * b.width,
                b.bottom + (1 - down - h) * b.height,
                w * b.width,
                h * b.height,
            )
            for b in boxes
        ]
        top = [_outlines(inner, color, thickness / 2) for color, thickness in HIGHLIGHT]
    return Frame(total, Piece.joined(base), boxes, top=Piece.joined(top))


def _outlines(boxes: list[Box], color: str, width: float) -> Piece:
    return Pen.of(color, width).draw(*([*box.corners, *box.corners[:2]] for box in boxes))


@cache
def _color_bar(limit: float) -> Piece:
    bar = Box(WIDTH * 0.3, 14, WIDTH * 0.4, 4)
    pieces = color_bar(bar, [f"#{bytes(rgb).hex()}" for rgb in colors(signed=True)[1::6]])
    for step in (-1, 0, 1):
        x = WIDTH / 2 + step * bar.width / 2
        pieces.append(text(x, 5, tick_label(step * limit), WIDTH, SMALL_FONT_SIZE))
    return Piece.joined(pieces)
