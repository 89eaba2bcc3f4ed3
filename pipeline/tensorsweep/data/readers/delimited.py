"""Split a CSV or TSV file into rows, whatever its dialect."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from tensorsweep.errors import InputError

_SEPARATORS = ",;\t|"
HEAD = 100
"""How many lines are searched for the header, and shown to the dialect detector."""

Row = tuple[int, tuple[str, ...]]
"""A line's number, and its stripped cells. The garbage collector skips tuples of text."""


def text_rows(path: Path, names: Sequence[str]) -> tuple[list[Row], str]:
    """The rows and the separator of a file whose header should hold one of `names`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from error
    separator, quote = _dialect(text.split("\n", HEAD)[:HEAD], names)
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
