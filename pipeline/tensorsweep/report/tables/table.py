"""A table: all its numbers in a data frame, and how to show them."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.results.axis import Axis
from tensorsweep.results.text import number, plain, value_text

SHOWN_ROWS = 300
SHOWN_CELLS = 4000
"""What a browser lays out and sorts at once."""
SAVED_ROWS = 100_000


@dataclass(frozen=True)
class Column:
    header: str
    value: str
    """The name in the data frame."""
    show: Callable[[Any], str] = number
    interval: tuple[str, str] | None = None
    bold: str | None = None
    """A column of booleans. Its name starts with "_", which keeps it out of the CSV."""
    spread: str | None = None
    """A column to show after "±"."""
    style: str = "number"
    """A class of the style sheet: number, text, prose, command or verdict."""


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | None = None
    """What a numeric cell sorts by."""
    interval: str = ""
    bold: bool = False


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    caption: str
    data: pd.DataFrame
    columns: list[Column]
    fold_above: float = math.inf
    """With more rows, the page hides it until it is asked for."""
    keys: int = 1
    """The leading columns that name a row. A table too wide for a page repeats them."""
    warning: str = ""
    """Written into every saved or downloaded form."""

    @cached_property
    def rows(self) -> list[list[Cell]]:
        """The rows that the page, LaTeX and Markdown show."""
        shown = self.data.head(min(SHOWN_ROWS, SHOWN_CELLS // len(self.columns)))
        return [[_cell(column, row) for column in self.columns] for row in shown.to_dict("records")]

    @property
    def left_out(self) -> str:
        shown, whole = len(self.rows), len(self.data)
        return f"The first {shown:,} of {whole:,} rows." if shown < whole else ""


def text_column(header: str, value: str, style: str = "text") -> Column:
    return Column(header, value, str, style=style)


def text_columns(*names: str) -> list[Column]:
    return [text_column(name.capitalize(), name) for name in names]


def estimate_column(header: str, value: str, show: Callable[[Any], str] = number) -> Column:
    """A column with its interval in `VALUE_low` and `VALUE_high`."""
    return Column(header, value, show, (f"{value}_low", f"{value}_high"))


def axis_columns(axes: Mapping[str, Axis]) -> list[Column]:
    """How to show the columns that `long_frame` makes for these axes."""
    return [
        text_column(plain(axis.label) if len(axis.columns) == 1 else axis.title, f"_{dim}")
        for dim, axis in axes.items()
    ]


def axis_header(parameter: str, taken: Container[Any]) -> str:
    """A parameter's column in a CSV. A user's parameter may have the name of a statistic."""
    return f"{parameter} (axis)" if parameter in taken else parameter


def long_frame(
    axes: Mapping[str, Axis], arrays: Mapping[Any, Any], mask: np.ndarray | None = None
) -> pd.DataFrame:
    """A row for each true cell of `mask`. The arrays broadcast to the shape of the axes."""
    shape = tuple(map(len, axes.values()))
    cells = np.arange(math.prod(shape)) if mask is None else np.flatnonzero(mask)
    columns: dict[str, Any] = {}
    indices = np.unravel_index(cells, shape) if shape else ()
    for (dim, axis), index in zip(axes.items(), indices, strict=True):
        texts = {
            axis_header(name, arrays): list(map(value_text, values))
            for name, values in axis.columns.items()
        }
        for name, labels in (texts | {f"_{dim}": axis.names}).items():
            columns[name] = np.array(labels, object)[index]
    for name, values in arrays.items():
        columns[name] = np.broadcast_to(values, shape).reshape(-1)[cells]
    return pd.DataFrame(columns)


def _cell(column: Column, row: Mapping[Any, Any]) -> Cell:
    value = row[column.value]
    ends = [row[end] for end in column.interval or ()]
    beside = ""
    if not all(map(math.isnan, ends)):
        beside = f"[{', '.join('open' if math.isnan(end) else column.show(end) for end in ends)}]"
    elif column.spread and math.isfinite(row[column.spread]):
        beside = f"± {number(row[column.spread], 3)}"
    return Cell(
        column.show(value),
        order=value if column.style == "number" else None,
        interval=beside,
        bold=bool(column.bold and row[column.bold]),
    )
