"""Write tables for papers and spreadsheets. In every format, text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from tensorsweep.report.tables.table import Table
from tensorsweep.results.text import is_infinite, printable

_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula or text.startswith(("\t", "\r")) else text


@dataclass(frozen=True)
class Block:
    head: str
    rows: list[str]
    foot: str = ""


@dataclass(frozen=True)
class Export:
    """A table's text in parts, so that the page can write out just the rows on screen."""

    blocks: list[Block]
    """One, or several with the same rows if the table is too wide."""
    opening: str = ""
    closing: str = ""
    heights: list[int] = field(default_factory=list)
    most_height: int = 0
    """If given, blocks end before their rows' heights add up to more."""

    def text(self) -> str:
        pages: list[list[int]] = [[]]
        used = 0
        for row in range(len(self.blocks[0].rows)):
            height = self.heights[row] if self.most_height else 0
            if pages[-1] and used + height > self.most_height:
                pages, used = [*pages, []], 0
            pages[-1].append(row)
            used += height
        parts = (
            block.head + "".join(block.rows[row] for row in page) + block.foot
            for block in self.blocks
            for page in pages
        )
        return self.opening + "".join(parts) + self.closing


def csv_lines(rows: Iterable[Sequence[str]]) -> list[str]:
    file = io.StringIO()
    writer = csv.writer(file)
    ends = np.cumsum([0, *map(writer.writerow, rows)]).tolist()
    text = file.getvalue()
    return [text[start:end] for start, end in pairwise(ends)]


def csv_export(data: pd.DataFrame, warning: str = "") -> Export:
    columns = [["file warning", *[warning] * len(data)]] if warning else []
    for name, column in data.items():
        if str(name).startswith("_"):
            continue
        if column.dtype.kind == "f":
            values = column.to_numpy()
            values = np.where(is_infinite(values), np.copysign(np.inf, values), values)
            texts = [f"{value:.10g}" if value == value else "" for value in values.tolist()]
        else:
            texts = [spreadsheet_text(str(v)) if v == v else "" for v in column.tolist()]
        columns.append([spreadsheet_text(str(name)), *texts])
    header, *rows = csv_lines(zip(*columns, strict=True))
    return Export([Block(header, rows)])


def to_csv(data: pd.DataFrame, warning: str = "") -> str:
    return csv_export(data, warning).text()


def markdown_export(table: Table) -> Export:
    def escape(text: str) -> str:
        # An underscore inside a word marks nothing, and brackets make a link only as "](".
        special = r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]"
        text = re.sub(special, r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    head = line(escape(column.header) for column in table.columns)
    head += line("--:" if column.style == "number" else "---" for column in table.columns)
    rows = [
        line(
            f"{'**' * c.bold}{escape(c.text)}{'**' * c.bold} {escape(c.interval)}".strip()
            for c in row
        )
        for row in table.rows
    ]
    notes = "".join(f"\n{note}\n" for note in (table.left_out, table.warning) if note)
    return Export([Block(head, rows)], closing=notes)
