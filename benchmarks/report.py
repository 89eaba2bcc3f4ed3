"""Building a report, beside plain matplotlib saving as many figures and nothing else."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from tests.report.fabricate import fabricate, noisy

from benchmarks.harness import Row, timed
from tensorsweep.report.build import build_report

Shape = tuple[int, ...]
"""Solvers, each axis, replicates."""
SHAPES: list[Shape] = [(2, 3, 1), (5, 6, 2, 20), (1, 100, 200, 1), (4, 6, 6, 6, 6, 6, 3)]
LARGE_SHAPES: list[Shape] = [(2, 10, 10, 10, 10, 5), (2, 10, 10, 10, 10, 10, 5), (1, 1000, 1000, 1)]


def rows(large: bool) -> Iterator[Row]:
    for shape in SHAPES + LARGE_SHAPES * large:
        solvers = [f"solver{index}" for index in range(shape[0])]
        grid = {f"axis{i}": list(range(1, size + 1)) for i, size in enumerate(shape[1:-1])}
        results = fabricate(noisy(*shape), solvers, grid)
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            seconds = timed(partial(build_report, results, folder))
            files = [path for path in folder.rglob("*") if path.is_file()]
            size = (folder / "study.html").stat().st_size
            figures = sum(path.suffix == ".pdf" for path in files)
            peer_seconds = figures * timed(partial(_plain_figure, shape, folder))
        yield Row(
            "build_report",
            f"{np.prod(shape):,} runs, {len(grid)} axes",
            seconds,
            f"matplotlib alone, {figures} figures",
            peer_seconds,
            f"{size / 1e6:.1f} MB page, {len(files)} files; ours adds all statistics and views",
        )


def _plain_figure(shape: Shape, folder: Path) -> None:
    with mpl.rc_context({"pdf.fonttype": 42}):
        figure = Figure(figsize=(3.4, 2.5))
        axes = figure.add_subplot(yscale="log", xlabel="Samples $n$", ylabel=r"Error $\varepsilon$")
        for index, y in enumerate(noisy(*shape[:2])):
            axes.plot(y, "o-", label=f"solver{index}")
            axes.fill_between(range(len(y)), 0.8 * y, 1.2 * y, alpha=0.2)
        axes.legend(loc="upper right")
        for suffix in ("pdf", "svg"):
            figure.savefig(folder / f"plain.{suffix}")
