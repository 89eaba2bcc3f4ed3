"""Find a table in a CSV, TSV or Excel file, under any title and among empty rows."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tensorsweep.data.reading import listed, plain, reading, suffix, suggestion
from tensorsweep.errors import InputError

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
TABLE_SUFFIXES = TEXT_SUFFIXES + WORKBOOK_SUFFIXES

_SEPARATORS = ",;\t|"
_HEAD = 100
"""How many lines are searched for the header, and shown to the dialect detector."""

Row = tuple[int, list[str]]
"""A line's number, and its cells without surrounding spaces."""


class NoSuchColumnError(InputError):
    """No header in the file has the column."""


@dataclass(frozen=True)
class Column:
    """The text of a column's cells, and what a message needs to point at one."""

    origin: str
    cells: list[str]
    lines: Sequence[int]
    separator: str = ""

    def at(self, index: int) -> str:
        return f"{self.origin}, row {self.lines[index]}"

    def take(self, rows: Sequence[int]) -> "Column":
        return replace(
            self, cells=[self.cells[k] for k in rows], lines=[self.lines[k] for k in rows]
        )


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    separator: str = ""

    def has(self, name: str) -> bool:
        return _holds(self.header, [name])

    def column(self, name: str) -> Column:
        """The column of this name, in any letter case and spacing."""
        found = [k for k, other in enumerate(self.header) if plain(other) == plain(name)]
        if not found:
            names = [other for other in self.header if other]
            raise NoSuchColumnError(
                f"{self.path} has no column {name!r}; {suggestion(name, names)}"
            )
        if len(found) > 1:
            found = [k for k in found if self.header[k] == name]
        if len(found) != 1:
            raise InputError(f"{self.path} has more than one column {name!r}; rename the others")
        cells = [row[found[0]] if found[0] < len(row) else "" for _, row in self.rows]
        lines = [line for line, _ in self.rows]
        return Column(f"{self.path}, column {name!r}", cells, lines, self.separator)


def is_table(path: Path) -> bool:
    return suffix(path) in TABLE_SUFFIXES


def split_key(path: Path, key: str) -> tuple[str | None, str]:
    """The sheet and the column in a workbook's key, which may be `Sheet!column`."""
    sheet, mark, name = key.partition("!")
    return (sheet, name) if mark and suffix(path) in WORKBOOK_SUFFIXES else (None, key)


def read_column(path: Path, key: str | None) -> Column:
    """The column named `key`, or with no key the file's only column."""
    if key is not None:
        sheet, name = split_key(path, key)
        return read_table(path, [name], sheet).column(name)
    sheets, separator = _sheets(path, [], None)
    rows = [row for sheet_rows in sheets.values() for row in sheet_rows]
    if len(rows) == 1:
        return Column(str(path), rows[0][1], [rows[0][0]] * len(rows[0][1]), separator)
    if len(sheets) > 1 or len({k for _, row in rows for k, cell in enumerate(row) if cell}) > 1:
        raise InputError(
            f"{path} has several columns ({listed(_likely_header(rows))}); "
            f"name one in its header, as in {{path: {path.name}, key: NAME}}"
        )
    cells = ["".join(row) for _, row in rows]
    # A title or a header is a word that no other row repeats. Were it a label, the count of
    # rows would no longer match the samples.
    start = 0
    while start < len(cells) - 1 and _is_word(cells[start]) and cells.count(cells[start]) == 1:
        start += 1
    origin = f"{path} (under the heading {cells[start - 1]!r})" if start else str(path)
    return Column(origin, cells[start:], [line for line, _ in rows[start:]], separator)


def read_table(path: Path, names: Sequence[str], sheet: str | None = None) -> Table:
    """The table whose header holds any of `names`."""
    sheets, separator = _sheets(path, names, sheet)
    starts = {name: _header_index(rows, names) for name, rows in sheets.items()}
    found = {name: start for name, start in starts.items() if start is not None}
    if not found:
        header = [cell for rows in sheets.values() for cell in _likely_header(rows)]
        raise NoSuchColumnError(
            f"{path} has no column {names[0]!r}; {suggestion(names[0], header)}"
        )
    if len(found) > 1:
        raise InputError(
            f"{path} has a column {names[0]!r} in the sheets {listed(list(found))}; "
            f"name one, as in key: {next(iter(found))}!{names[0]}"
        )
    ((name, start),) = found.items()
    (_, header), *rows = sheets[name][start:]
    rows = [(line, row) for line, row in rows if row != header]
    if suffix(path) in TEXT_SUFFIXES:
        _check_widths(path, header, rows, separator)
    if not rows:
        raise InputError(f"{path} has no rows under its header")
    return Table(path, header, rows, separator)


def _is_word(cell: str) -> bool:
    return not re.fullmatch(
        r"[-+−]?[\d.,]+(e[-+]?\d+)?|nan|n/?a|-?inf|#.*[!?]", cell, re.IGNORECASE
    )


def _holds(row: Sequence[str], names: Sequence[str]) -> bool:
    return not set(map(plain, row)).isdisjoint(map(plain, names))


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _likely_header(rows: list[Row]) -> list[str]:
    return [cell for cell in max((row for _, row in rows[:_HEAD]), key=_filled) if cell]


def _header_index(rows: list[Row], names: Sequence[str]) -> int | None:
    """The first of the fullest rows that hold a name, since a title may hold it too."""
    holders = [k for k, (_, row) in enumerate(rows[:_HEAD]) if _holds(row, names)]
    return max(holders, key=lambda k: _filled(rows[k][1]), default=None)


def _check_widths(path: Path, header: list[str], rows: list[Row], separator: str) -> None:
    """Refuse rows whose cells may stand under the wrong names."""
    for line, row in rows:
        short = separator == " " and len(row) < len(header)
        if short or any(row[len(header) :]):
            raise InputError(
                f"{path}, row {line} has {len(row)} cells but the header has {len(header)}; give "
                f"every column a name and a value, and quote any value that holds {separator!r}"
            )


def _sheets(
    path: Path, names: Sequence[str], sheet: str | None
) -> tuple[dict[str, list[Row]], str]:
    """The rows of each sheet that has any, and a text file's separator."""
    with reading(path, "a table"):
        if suffix(path) in WORKBOOK_SUFFIXES:
            raw, separator = _workbook_rows(path, sheet), ""
        elif suffix(path) in TEXT_SUFFIXES:
            text_rows, separator = _text_rows(path, names)
            raw = {"": text_rows}
        else:
            raise InputError(f"{path} is not a table; use {', '.join(TABLE_SUFFIXES)}")
    sheets = {name: [row for row in rows if any(row[1])] for name, rows in raw.items()}
    if not any(sheets.values()):
        raise InputError(f"{path} is empty")
    return {name: rows for name, rows in sheets.items() if rows}, separator


def _workbook_rows(path: Path, sheet: str | None) -> dict[str, list[Row]]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if sheet is None or plain(name) == plain(sheet)]
        if sheet is not None and not names:
            raise InputError(
                f"{path} has no sheet {sheet!r}; {suggestion(sheet, book.sheet_names)}"
            )
        grids = {name: _grid(book, name) for name in names}
    return {
        name: [(line, list(map(_cell_text, row))) for line, row in enumerate(grid, 1)]
        for name, grid in grids.items()
    }


def _grid(book: Any, name: str) -> list[list[object]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _cell_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _text_rows(path: Path, names: Sequence[str]) -> tuple[list[Row], str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from error
    separator, quote = _dialect(text.split("\n", _HEAD)[:_HEAD], names)
    if not separator:
        lines = enumerate(text.split("\n"), 1)
        return [(number, [line.strip().strip(quote).strip()]) for number, line in lines], ""
    stream = io.StringIO(re.sub(r"(?m)^ +| +$", "", text) if separator == " " else text)
    reader = csv.reader(stream, delimiter=separator, quotechar=quote, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in row]) for row in reader], separator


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
    return dialect.delimiter or marks[0], dialect.quotechar or '"'


def _header_line(lines: list[str], names: Sequence[str]) -> tuple[int, list[str]]:
    """Where the header seems to be, and the separators in it."""
    for marks in (_SEPARATORS, " "):
        for name in names:
            words = r"\s+".join(map(re.escape, name.split()))
            cell = re.compile(rf"(^|[{marks}])[\s\"']*{words}[\s\"']*($|[{marks}])", re.IGNORECASE)
            rests = {
                k: cell.sub(r"\1\2", x.strip(" ")) for k, x in enumerate(lines) if cell.search(x)
            }
            if rests:
                start = max(rests, key=lambda k: sum(map(rests[k].count, marks)))
                return start, [mark for mark in marks if mark in rests[start]]
    start = next((k for k, line in enumerate(lines) if line.strip()), 0)
    if not names and not any(mark in lines[start] for mark in _SEPARATORS):
        return start, []
    return start, [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
