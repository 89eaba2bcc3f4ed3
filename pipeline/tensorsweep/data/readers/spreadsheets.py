"""The rows of a CSV or TSV file in any dialect, or of an Excel or OpenDocument workbook."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from tensorsweep.data.files import suffix
from tensorsweep.data.names import folded, suggestion
from tensorsweep.errors import InputError

_SEPARATORS = ",;\t|"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
HEADER_SEARCH_LINES = 100  # more than any title takes, and few enough to detect a dialect quickly

Row = tuple[int, tuple[str, ...]]
"""A line's number and its stripped cells: a tuple, which the garbage collector need not track."""


def text_rows(path: Path, names: Sequence[str]) -> tuple[list[Row], str]:
    """The rows and the separator of a file whose header should hold one of `names`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from error
    separator, quote = _dialect(text.split("\n", HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES], names)
    if not separator:
        lines = enumerate(text.split("\n"), 1)
        return [(number, (line.strip().strip(quote).strip(),)) for number, line in lines], ""
    stream = io.StringIO(re.sub(r"(?m)^ +| +$", "", text) if separator == " " else text)
    reader = csv.reader(stream, delimiter=separator, quotechar=quote, skipinitialspace=True)
    return [(reader.line_num, tuple(map(str.strip, row))) for row in reader], separator


def _dialect(lines: list[str], names: Sequence[str]) -> tuple[str, str]:
    """The separator (empty for a single column) and the quotation mark.

    Decimal commas and titles mislead a detector, so it is shown the lines from the header on,
    and may choose only among the separators that the header has.
    """
    from clevercsv import Detector

    start, marks = _header_line(lines, names)
    if not marks:
        return "", '"'
    sample = "\n".join(line for line in lines[start:] if line.strip())
    dialect = Detector().detect(sample, delimiters=marks)
    if dialect is None:
        return marks[0], '"'
    return dialect.delimiter or marks[0], "'" if dialect.quotechar == "'" else '"'


def _header_line(lines: list[str], names: Sequence[str]) -> tuple[int, list[str]]:
    """Where the header seems to be, and the separators in it."""
    for marks in (_SEPARATORS, " "):
        for name in names:
            words = r"\s+".join(map(re.escape, name.split()))
            cell = re.compile(rf"(^|[{marks}])[\s\"']*{words}[\s\"']*($|[{marks}])", re.IGNORECASE)
            without_name = {
                k: cell.sub(r"\1\2", x.strip(" ")) for k, x in enumerate(lines) if cell.search(x)
            }
            if without_name:
                start = max(without_name, key=lambda k: sum(map(without_name[k].count, marks)))
                return start, [mark for mark in marks if mark in without_name[start]]
    start = next((k for k, line in enumerate(lines) if line.strip()), 0)
    if not names and not any(mark in lines[start] for mark in _SEPARATORS):
        return start, []
    return start, [mark for mark in _SEPARATORS if any(mark in line for line in lines)]


def workbook_rows(path: Path, sheet: str | None) -> dict[str, list[Row]]:
    """The rows of `sheet`, or of every sheet, by its name. A merged cell fills its rows."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        names = [one for one in book.sheet_names if sheet is None or folded(one) == folded(sheet)]
        if sheet is not None and not names:
            raise InputError(
                f"{path} has no sheet {sheet!r}; {suggestion(sheet, book.sheet_names)}"
            )
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        grids = {name: one.to_python(skip_empty_area=False) for name, one in sheets.items()}
        # Merged cells cost a second pass, which a sheet with no gaps or no merging is spared.
        for name, grid in grids.items():
            if any("" in row for row in grid[1:]):
                for column, top, bottom in _merged_down(path, book, name):
                    for row in grid[top + 1 : bottom + 1]:
                        row[column : column + 1] = grid[top][column : column + 1]
    return {
        name: [(line, tuple(map(_cell_text, row))) for line, row in enumerate(grid, 1)]
        for name, grid in grids.items()
    }


def _merged_down(path: Path, book: Any, sheet: str) -> Iterator[tuple[int, int, int]]:
    """The column, and the first and last row, of each merged cell."""
    if suffix(path) == ".ods":
        yield from _merged_down_ods(path, sheet)
        return
    if suffix(path) in (".xlsx", ".xlsm"):
        with ZipFile(path) as file:
            parts = [name for name in file.namelist() if "worksheets/" in name]
            if not any(b"mergeCell" in file.read(name) for name in parts):
                return
    ranges = book.get_sheet_by_name(sheet, load_merged_cells=True).merged_cell_ranges
    yield from ((column, top, bottom) for (top, column), (bottom, _) in ranges)


def _merged_down_ods(path: Path, sheet: str) -> Iterator[tuple[int, int, int]]:
    """calamine does not report them in this format."""
    with ZipFile(path) as file:
        content = file.read("content.xml")
    tables = ElementTree.fromstring(content) if b"rows-spanned" in content else None
    for table in () if tables is None else tables.iter(f"{_ODS}table"):
        top = 0
        for row in table.iter(f"{_ODS}table-row") if table.get(f"{_ODS}name") == sheet else ():
            column = 0
            for cell in row:
                width = int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if height := cell.get(f"{_ODS}number-rows-spanned"):
                    yield from ((column + k, top, top + int(height) - 1) for k in range(width))
                column += width
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _cell_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
