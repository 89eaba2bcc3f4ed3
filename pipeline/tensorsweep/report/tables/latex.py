"""A table as LaTeX that fits a page and needs only booktabs.

Long text is wrapped, and intervals may go under their values. A table that is still too wide or too
long continues in further `tabular`s, which repeat its header and the columns that name a row.
Lengths are in points.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import product

from tensorsweep.report.tables.formats import Block, Export
from tensorsweep.report.tables.table import Cell, Table
from tensorsweep.results.text import printable

PAGE_WIDTH, PAGE_LINES = 345, 44
"""What the `article` class has room for, beside a header and a caption."""
PADDING = 8
"""Between columns."""
WRAP_WIDTHS = (200, 150, 120, 90, 70, 55, 40, 30)
"""The widths to try for a column of text."""
LEAST_ONE_BLOCK, KEYS_WIDTH = 70, 200
"""Text is wrapped this narrowly to avoid a second block. The repeated columns take at most this."""
HEADER_WIDTH, MAX_CHARACTERS = 60, 300
BOLD = 1.17
_WIDTHS = {
    **dict.fromkeys("abcdeghknopquvxyz_", 4.8),
    **dict.fromkeys("0123456789$*/", 4.3),
    **dict.fromkeys(" .,:;'![]()-fijlrstI", 3.4),
    **dict.fromkeys(".,[]il", 2.4),
    **dict.fromkeys("mwABCDEFGHJKLNOPQRSTUVXYZ=+−±×<>%&#", 7.1),
}
_WIDEST = 8.8
"""Upper bounds for Computer Modern at 8 points."""
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"${character}$" for character in "<>|"},
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"$\backslash$",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "·": r"$\cdot$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "∞": r"$\infty$",
        "‖": r"$\|$",
        "ℓ": r"$\ell$",
        "²": "$^2$",
        "³": "$^3$",
        **{character: f"$_{digit}$" for digit, character in enumerate("₀₁₂")},
        **{
            letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
            for letter in "αβγδεζηθικλμνξπρστυφχψω"
        },
        **{
            letter: f"$\\{unicodedata.name(letter).split()[-1].title().replace('Lamda', 'Lambda')}$"
            for letter in "ΓΔΘΛΞΠΣΦΨΩ"
        },
    }
)
Lines = tuple[str, ...]


class _Column:
    """A column with its text wrapped to a width. If `stacked`, intervals have their own lines."""

    def __init__(self, table: Table, index: int, most: float, stacked: bool = False) -> None:
        column, self.cells = table.columns[index], [row[index] for row in table.rows]
        self.side, self.stacked = "r" if column.style == "number" else "l", stacked
        self.lines = [(c.text,) if self.side == "r" else _wrapped(c.text, most) for c in self.cells]
        body = max(map(self._width, self.cells, self.lines), default=0)
        self.header = _wrapped(column.header, max(body, min(most, HEADER_WIDTH)))
        self.width = max(body, *map(_width, self.header or [""])) + PADDING

    def _width(self, cell: Cell, lines: Lines) -> float:
        own = max(map(_width, lines)) * (BOLD if cell.bold else 1)
        beside = _width(f" {cell.interval}") if cell.interval else 0
        return max(own, beside) if self.stacked else own + beside

    def text(self, row: int) -> list[str]:
        """Its lines."""
        cell, lines = self.cells[row], list(map(escape, self.lines[row]))
        lines = [rf"\textbf{{{line}}}" for line in lines] if cell.bold else lines
        lines += [escape(cell.interval)] * bool(cell.interval)
        return [" ".join(lines)] if cell.interval and not self.stacked else lines


def latex_export(table: Table) -> Export:
    groups = _column_groups(table)
    rows = range(len(table.rows))
    texts = {column: list(map(column.text, rows)) for group in groups for column in group}
    blocks = []
    for group in groups:
        header = " & ".join(_stacked(list(map(escape, c.header)), "b", c.side) for c in group)
        sides = "".join(column.side for column in group)
        head = f"\\noindent\\begin{{tabular}}{{{sides}}}\n\\toprule\n{header} \\\\\n\\midrule\n"
        body = [
            " & ".join(_stacked(texts[c][row], "t", c.side) for c in group) + " \\\\\n"
            for row in rows
        ]
        foot = "\\bottomrule\n\\end{tabular}\\par\\medskip\n"
        blocks.append(Block(head, body, foot))
    comment = f"% {printable(table.title)}. {printable(table.caption)} {table.left_out}".rstrip()
    setup = rf"{{\fontsize{{8}}{{10}}\selectfont\setlength{{\tabcolsep}}{{{PADDING // 2}pt}}%"
    warning = f"\\noindent {escape(table.warning)}\\par\n" * bool(table.warning)
    heights = [max(len(cells[row]) for cells in texts.values()) for row in rows]
    return Export(blocks, f"{comment}\n{setup}\n", f"{warning}}}\n", heights, PAGE_LINES)


def escape(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-\0", printable(text)).translate(_ESCAPES).replace("\0", "{}")
    return re.sub("(\\w)\N{COMBINING CIRCUMFLEX ACCENT}", r"\\^{\1}", escaped)


def _column_groups(table: Table) -> list[list[_Column]]:
    indices = range(len(table.columns))
    for stacked, most in product((False, True), (w for w in WRAP_WIDTHS if w >= LEAST_ONE_BLOCK)):
        columns = [_Column(table, index, most, stacked) for index in indices]
        if _total(columns) <= PAGE_WIDTH:
            return [columns]
    for most in WRAP_WIDTHS:
        keys = [_Column(table, index, most) for index in indices[: table.keys]]
        if _total(keys) <= KEYS_WIDTH:
            break
    while _total(keys) > KEYS_WIDTH:
        keys.pop()
    groups = [list(keys)]
    for index in indices[len(keys) :]:
        column = _Column(table, index, min(PAGE_WIDTH - _total(keys) - PADDING, WRAP_WIDTHS[0]))
        if _total([*groups[-1], column]) > PAGE_WIDTH and len(groups[-1]) > len(keys):
            groups.append(list(keys))
        groups[-1].append(column)
    return groups


def _total(columns: list[_Column]) -> float:
    return sum(column.width for column in columns)


@lru_cache(maxsize=10_000)
def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, _WIDEST) for character in text)


@lru_cache(maxsize=10_000)
def _wrapped(text: str, most: float) -> Lines:
    """Broken after a space, or else within a word that is too long by itself."""
    lines = [""]
    for word in re.findall(r"\S+ *", printable(text, MAX_CHARACTERS)):
        pieces = [word] if _width(word.rstrip()) <= most else re.findall(r"[^_/-]+[_/-]?|.", word)
        for part in (
            p for piece in pieces for p in ([piece] if _width(piece.rstrip()) <= most else piece)
        ):
            if lines[-1] and _width(lines[-1]) + _width(part.rstrip()) > most:
                lines.append("")
            lines[-1] += part
    return tuple(line.strip() for line in lines)


def _stacked(lines: list[str], anchor: str, side: str) -> str:
    text = r"\\".join(lines)
    return (
        text
        if len(lines) == 1
        else rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
    )
