"""Find a table in a CSV, TSV or Excel file, under any title and among empty rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tensorsweep.data.files import reading, suffix
from tensorsweep.data.names import MOST_CHOICES, folded, suggestion
from tensorsweep.data.readers.spreadsheets import HEADER_SEARCH_LINES, Row, text_rows, workbook_rows
from tensorsweep.errors import InputError
from tensorsweep.wording import listed

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
TABLE_SUFFIXES = TEXT_SUFFIXES + WORKBOOK_SUFFIXES


@dataclass(frozen=True)
class Column:
    """The text of a column's cells, and what a message needs to point at one."""

    origin: str
    cells: list[str]
    lines: Sequence[int]
    separator: str = ""
    axes: tuple[str, ...] = ()
    """The name of the axis, if the cells are a vector's and its file has one."""

    def at(self, index: int) -> str:
        return f"{self.origin}, row {self.lines[index]}"

    def take(self, rows: Sequence[int]) -> "Column":
        return replace(
            self, cells=[self.cells[k] for k in rows], lines=[self.lines[k] for k in rows]
        )


@dataclass(frozen=True)
class Table:
    path: Path
    header: Sequence[str]
    rows: list[Row]
    separator: str = ""

    def has(self, name: str) -> bool:
        return _has_any(self.header, [name])

    def column(self, name: str) -> Column:
        """The column of this name, in any letter case and spacing."""
        found = [k for k, other in enumerate(self.header) if folded(other) == folded(name)]
        if not found:
            names = [other for other in self.header if other]
            raise InputError(f"{self.path} has no column {name!r}; {suggestion(name, names)}")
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
        return Column(str(path), list(rows[0][1]), [rows[0][0]] * len(rows[0][1]), separator)
    if len(sheets) > 1 or len({k for _, row in rows for k, cell in enumerate(row) if cell}) > 1:
        raise InputError(
            f"{path} has several columns ({listed(_likely_header(rows), MOST_CHOICES)}); "
            f"name one in its header, as in {{path: {path.name}, key: NAME}}"
        )
    cells = ["".join(row) for _, row in rows]
    # Skip leading text that no other row repeats, as a title or header. If that drops a real
    # label, the count no longer matches the samples, and the caller reports it.
    start = 0
    while start < len(cells) - 1 and _is_text(cells[start]) and cells.count(cells[start]) == 1:
        start += 1
    origin = f"{path} (under the heading {cells[start - 1]!r})" if start else str(path)
    return Column(origin, cells[start:], [line for line, _ in rows[start:]], separator)


def read_table(path: Path, names: Sequence[str], sheet: str | None = None) -> Table:
    """The table whose header holds any of `names`."""
    sheets, separator = _sheets(path, names, sheet)
    starts = {name: _header_index(rows, names) for name, rows in sheets.items()}
    found = {name: start for name, start in starts.items() if start is not None}
    if not found:
        cells = [cell for rows in sheets.values() for cell in _likely_header(rows)]
        raise InputError(f"{path} has no column {names[0]!r}; {suggestion(names[0], cells)}")
    if len(found) > 1:
        raise InputError(
            f"{path} has a column {names[0]!r} in the sheets {listed(list(found))}; "
            f"name one, as in key: {next(iter(found))}!{names[0]}"
        )
    ((name, start),) = found.items()
    (_, header), *rows = sheets[name][start:]
    rows = [row for row in rows if row[1] != header]
    if suffix(path) in TEXT_SUFFIXES:
        _check_widths(path, header, rows, separator)
    if not rows:
        raise InputError(f"{path} has no rows under its header")
    return Table(path, header, rows, separator)


def _is_text(cell: str) -> bool:
    return not re.fullmatch(
        r"[-+−]?[\d.,]+(e[-+]?\d+)?|nan|n/?a|-?inf|#.*[!?]", cell, re.IGNORECASE
    )


def _has_any(row: Sequence[str], names: Sequence[str]) -> bool:
    return not set(map(folded, row)).isdisjoint(map(folded, names))


def _count_filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _likely_header(rows: list[Row]) -> list[str]:
    fullest = max((row for _, row in rows[:HEADER_SEARCH_LINES]), key=_count_filled)
    return [cell for cell in fullest if cell]


def _header_index(rows: list[Row], names: Sequence[str]) -> int | None:
    """Of the rows that hold one of `names`, the fullest: a title may hold a name too."""
    indices = [k for k, (_, row) in enumerate(rows[:HEADER_SEARCH_LINES]) if _has_any(row, names)]
    start = max(indices, key=lambda k: _count_filled(rows[k][1]), default=None)
    # A name that is merged down a header of several rows is in each of them.
    while start is not None and start + 1 in indices and _repeats_name(rows, start, names):
        start += 1
    return start


def _repeats_name(rows: list[Row], index: int, names: Sequence[str]) -> bool:
    pairs = zip(rows[index][1], rows[index + 1][1], strict=False)
    same = [upper for upper, lower in pairs if upper and upper == lower]
    return len(same) > 1 and _has_any(same, names)


def _check_widths(path: Path, header: Sequence[str], rows: list[Row], separator: str) -> None:
    """Refuse rows whose cells may stand under the wrong names."""
    for line, row in rows:
        if len(row) == len(header):
            continue
        if (separator == " " and len(row) < len(header)) or any(row[len(header) :]):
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
            raw, separator = workbook_rows(path, sheet), ""
        elif suffix(path) in TEXT_SUFFIXES:
            lines, separator = text_rows(path, names)
            raw = {"": lines}
        else:
            raise InputError(f"{path} is not a table; use {', '.join(TABLE_SUFFIXES)}")
    sheets = {name: [row for row in rows if any(row[1])] for name, rows in raw.items()}
    if not any(sheets.values()):
        raise InputError(f"{path} is empty")
    return {name: rows for name, rows in sheets.items() if rows}, separator
