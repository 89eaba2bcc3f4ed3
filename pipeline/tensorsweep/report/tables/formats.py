"""Write tables for papers and spreadsheets. In every format, text stays text."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tensorsweep.report.tables.table import Cell, Table
from tensorsweep.results.text import is_infinite, printable

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
    "×": r"$\times$",
    "∞": r"$\infty$",
    "‖": r"$\|$",
    "ℓ": r"$\ell$",
    "²": "$^2$",
    **{character: f"$_{digit}$" for digit, character in enumerate("₀₁₂")},
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθκλμνξπρστφχψω"
    },
}
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula or text.startswith(("\t", "\r")) else text


def to_csv(data: pd.DataFrame, warning: str = "", digits: int = 10) -> str:
    columns: dict[str, Any] = {"file warning": warning} if warning else {}
    for name, column in data.items():
        if str(name).startswith("_"):
            continue
        if column.dtype.kind == "f":
            column = column.mask(is_infinite(column), np.copysign(np.inf, column))
        elif column.dtype.kind not in "iub":
            column = column.map(spreadsheet_text, na_action="ignore")
        columns[spreadsheet_text(str(name))] = column
    return pd.DataFrame(columns).to_csv(
        index=False, float_format=f"%.{digits}g", lineterminator="\r\n"
    )


def to_latex(table: Table) -> str:
    """A `tabular` that needs the booktabs package."""

    def escape(text: str) -> str:
        escaped = printable(text).translate(str.maketrans(_LATEX))
        return re.sub("(\\w)\N{COMBINING CIRCUMFLEX ACCENT}", r"\\^{\1}", escaped)

    header, *rows = (" & ".join(row) + r" \\" for row in _lines(table, escape, r"\textbf{%s}"))
    kinds = {"number": "r", "prose": "p{4cm}"}
    alignment = "".join(kinds.get(column.style, "l") for column in table.columns)
    if table.warning:
        rows.append(rf"\multicolumn{{{len(table.columns)}}}{{l}}{{{escape(table.warning)}}} \\")
    lines = [
        f"% {printable(table.title)}. {printable(table.caption)} {_left_out(table)}".rstrip(),
        *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"),
        *rows,
        *(r"\bottomrule", r"\end{tabular}", ""),
    ]
    return "\n".join(lines)


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word marks nothing, and brackets make a link only as "](".
        special = r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]"
        text = re.sub(special, r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    header, *rows = _lines(table, escape, "**%s**")
    rule = ["--:" if column.style == "number" else "---" for column in table.columns]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return lines + "".join(f"\n{note}\n" for note in (_left_out(table), table.warning) if note)


def _lines(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    def text(cell: Cell) -> str:
        value = bold % escape(cell.text) if cell.bold else escape(cell.text)
        return f"{value} {escape(cell.interval)}".strip()

    header = [escape(column.header) for column in table.columns]
    return [header, *([text(cell) for cell in row] for row in table.rows)]


def _left_out(table: Table) -> str:
    shown, whole = len(table.rows), len(table.data)
    return f"The first {shown:,} of {whole:,} rows." if shown < whole else ""
