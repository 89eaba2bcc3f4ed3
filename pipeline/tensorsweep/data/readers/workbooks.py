"""The rows of an Excel or OpenDocument workbook, as text."""

from pathlib import Path
from typing import Any

from tensorsweep.data.readers.delimited import Row
from tensorsweep.data.reading import plain, suggestion
from tensorsweep.errors import InputError


def workbook_rows(path: Path, sheet: str | None) -> dict[str, list[Row]]:
    """The rows of `sheet`, or of every sheet, by its name."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if sheet is None or plain(name) == plain(sheet)]
        if sheet is not None and not names:
            raise InputError(
                f"{path} has no sheet {sheet!r}; {suggestion(sheet, book.sheet_names)}"
            )
        grids = {name: _grid(book, name) for name in names}
    return {
        name: [(line, tuple(map(_cell_text, row))) for line, row in enumerate(grid, 1)]
        for name, grid in grids.items()
    }


def _grid(book: Any, name: str) -> list[list[object]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _cell_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
