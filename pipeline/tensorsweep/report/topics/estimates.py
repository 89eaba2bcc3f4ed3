"""Convergence curves and the problem's pictures, from the runs whose estimates were kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from tensorsweep.problems.registry import resolve
from tensorsweep.problems.spec import Picture
from tensorsweep.report.axis import Axis, spread
from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.figures.gallery import Gallery, Panels, color_range
from tensorsweep.report.text import plain, slug
from tensorsweep.report.topics.topic import Finding, Topic

MOST_POINTS = 24
MOST_BYTES_READ = 300e6
MOST_PICTURES = 4
MOST_FRAMES = 30
MOST_LAYOUTS = 2
"""For each picture. Every layout costs a drawing."""
MOST_IMAGES = 1000
IMAGE_BYTES = 5e6
"""Grid points are added while the images stay within these two. A large grid leaves less room."""
TRACE_STEPS = 80
POINT, FRAME, STEP = "grid point", "frame", "_step"

Point = tuple[int, ...]
Estimates = dict[int, dict[str, np.ndarray]]


def topic(whole: Experiment, shown: Experiment) -> Topic:
    is_large = shown.points * len(shown.solvers) > 2000
    found, albums = Topic(), _Albums(room=IMAGE_BYTES * (0.3 if is_large else 1))
    if whole.meta.searched:
        return found
    experiment = shown.thinned(MOST_POINTS)
    make_pictures = resolve(experiment.problem.pictures)
    traces: dict[Point, dict[int, np.ndarray]] = {}
    for point, estimates in _kept(experiment):
        curves = {
            i: np.ravel(e["trace"]) for i, e in estimates.items() if np.size(e.get("trace", ())) > 1
        }
        traces |= {point: curves} if curves else {}
        if make_pictures and not albums.is_full:
            named = {experiment.solvers.names[i]: arrays for i, arrays in estimates.items()}
            try:
                albums.add(point, list(make_pictures(named)))
            except Exception as error:  # A plug-in's picture must not cost its user the report.
                found.findings.append(
                    Finding("warning", "The pictures could not be drawn", repr(error))
                )
                make_pictures = None
    if traces:
        found.figures.append(_convergence(experiment, traces, whole.points))
    found.figures += [_gallery(experiment, *album, whole.points) for album in albums.views.items()]
    return found


def _kept(experiment: Experiment) -> Iterator[tuple[Point, Estimates]]:
    """The first replicate's estimates: at the grid's middle, then as far from it as they get."""
    middle = np.array([axis.middle for axis in experiment.grid.values()])
    points = sorted(
        np.ndindex(*map(len, experiment.grid.values())),
        key=lambda p: -np.abs(p - middle).sum() or -np.inf,
    )
    addresses, size = experiment.data["estimate"].values[..., 0], 0
    for point in points:
        estimates = {}
        for solver in np.flatnonzero(addresses[:, *point] != "").tolist():
            where = experiment.where(dict(zip(experiment.dims, (solver, *point), strict=True)))
            if arrays := experiment.results.estimate(**where):
                estimates[solver] = arrays
                size += sum(array.nbytes for array in arrays.values())
        if estimates:
            yield point, estimates
        if size > MOST_BYTES_READ:
            return


@dataclass
class _Albums:
    room: float
    views: dict[str, dict[Point, list[Panels]]] = field(default_factory=dict)
    """Picture → grid point → frames."""
    images: int = 0
    size: int = 0
    is_full: bool = False

    def add(self, point: Point, pictures: list[Picture]) -> None:
        added: dict[str, list[Panels]] = {}
        for picture in (picture for picture in pictures if len(picture.panels)):
            album = self.views.get(picture.title, {})
            if not album and len(self.views.keys() | added.keys()) >= MOST_PICTURES:
                continue
            limits = color_range(picture)
            frames = [
                Panels.of(picture, i, *limits)
                for i in spread(len(picture.frames) or 1, MOST_FRAMES)
            ]
            layouts = {other[0].layout for other in [frames, *album.values()]}
            if len(layouts) <= MOST_LAYOUTS and all(
                len(other) == len(frames) for other in album.values()
            ):
                added[picture.title] = (
                    _within(frames, self.room / len(pictures) / 2) if not album else frames
                )
        self.images += sum(len(panels.images) for frames in added.values() for panels in frames)
        self.size += sum(map(_size, added.values()))
        self.is_full = self.images > MOST_IMAGES or self.size > self.room
        if not (self.is_full and self.views):
            for title, frames in added.items():
                self.views.setdefault(title, {})[point] = frames


def _size(frames: list[Panels]) -> int:
    return sum(len(url) for panels in frames for url in panels.urls)


def _within(frames: list[Panels], size: float) -> list[Panels]:
    """As many of the frames as fit, and at least one."""
    return [frames[i] for i in spread(len(frames), max(1, int(size // _size(frames[:1]))))]


def _point_axis(experiment: Experiment, points: list[Point]) -> tuple[Axis, dict[str, int]]:
    """A selector over the points in the grid's order, which starts at the first of them."""
    names = [
        experiment.describe(dict(zip(experiment.grid, p, strict=True))) for p in sorted(points)
    ]
    return Axis.of(POINT, names), {POINT: sorted(points).index(points[0])}


def _coverage(points: int, whole: int) -> str:
    return f" The page holds {points} of the {whole:,} grid points." * (points < whole)


def _gallery(
    experiment: Experiment, title: str, album: dict[Point, list[Panels]], whole: int
) -> Gallery:
    axis, start = _point_axis(experiment, list(album))
    first = next(iter(album.values()))
    start[FRAME] = int(np.argmax([panels.images[0].std() for panels in first]))
    return Gallery(
        key=slug(plain(title).lower()),
        title=plain(title),
        caption="From the first replicate, clipped to one colour scale."
        + _coverage(len(album), whole),
        axes={POINT: axis, FRAME: Axis.of(FRAME, list(range(1, len(first) + 1)))},
        start=start,
        panels=[panels for point in sorted(album) for panels in album[point]],
    )


def _convergence(
    experiment: Experiment, traces: dict[Point, dict[int, np.ndarray]], whole: int
) -> Chart:
    solvers = sorted({solver for curves in traces.values() for solver in curves})
    lengths = [len(trace) for curves in traces.values() for trace in curves.values()]
    steps, log_x = min(max(lengths), TRACE_STEPS), max(lengths) > max(15 * min(lengths), 60)
    iteration, loss = np.full((2, len(traces), len(solvers), steps), np.nan)
    for row, point in enumerate(sorted(traces)):
        for solver, trace in traces[point].items():
            kept = spread(len(trace), steps)
            if log_x and len(trace) > steps:
                kept = np.unique(np.geomspace(1, len(trace), steps).round().astype(int)) - 1
            cell = (row, solvers.index(solver), slice(len(kept)))
            iteration[cell], loss[cell] = kept + 1, trace[kept]
    axis, start = _point_axis(experiment, list(traces))
    dims = (POINT, "solver", STEP)
    return Chart(
        key="convergence",
        title="Convergence",
        caption="Each solver's own training loss in the first replicate; their scales may differ."
        + _coverage(len(traces), whole),
        axes={
            POINT: axis,
            "solver": experiment.solvers.take(solvers),
            STEP: Axis(STEP, "", list(range(steps)), [""] * steps, {}),
        },
        start=start,
        columns=xr.Dataset({"iteration": (dims, iteration), "loss": (dims, loss)}),
        along=STEP,
        x="iteration",
        x_label="Iteration",
        log_x=log_x,
        y="loss",
        y_label="Training loss",
        log_y=True,
    )
