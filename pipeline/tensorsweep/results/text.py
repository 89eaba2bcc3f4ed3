"""Numbers and labels as text."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

INFINITE = 1e300
"""Stands for an infinite metric, so that true infinity can stand for a failed run."""

_SIGNS = {"times": "×", "cdot": "·", "ell": "ℓ", "infty": "∞", "|": "‖", ",": " ", "%": "%"}
_SCRIPTS = {"^2": "²", "^3": "³", "_0": "₀", "_1": "₁", "_2": "₂"}
MATH = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$")


def is_infinite(value: Any) -> Any:
    """Whether a value is infinite, or was interpolated from `INFINITE`."""
    return abs(value) > INFINITE * 1e-10


def number(value: float, most: int = 4) -> str:
    """Three significant digits, or from 10 on `most`, so that decibels keep two decimals."""
    if math.isnan(value):
        return "–"
    size = abs(value)
    if is_infinite(value):
        digits = "∞"
    elif size < 1e7 and (size >= 1000 or size == int(size)):
        digits = f"{size:,.0f}"
    else:
        digits = f"{size:#.{most}g}" if 10 <= size < 1000 else f"{size:#.3g}"
    return "−" * bool(value < 0) + re.sub(r"e\+?(-?)0*", r"e\1", digits).rstrip(".")


def shown_alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where `number` gives two arrays the same text."""
    first, second = np.broadcast_arrays(first, second)
    with np.errstate(invalid="ignore"):
        alike = np.asarray(first == second)
        near = ~alike & (np.abs(first - second) <= 0.02 * np.abs(first))
    alike[near] = [number(a) == number(b) for a, b in zip(first[near], second[near], strict=True)]
    return alike


def score(value: float) -> str:
    """A summary of a metric, which may have fallen on a failed run."""
    return "failed" if math.isinf(value) else number(value)


def span(values: Iterable[float], most: int = 4) -> str:
    """From the least to the greatest."""
    known = [value for value in values if not math.isnan(value)]
    return " to ".join(dict.fromkeys(number(end, most) for end in (min(known), max(known))))


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if math.isnan(share):
        return "–"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.01 else ">99%"
    return f"{share:.0%}"


def value_text(value: Any) -> str:
    """A parameter's value, as a config or a dataset's coordinate writes it."""
    if isinstance(value, list | tuple):
        between = "+" if any(isinstance(item, str) for item in value) else "x"
        return between.join(map(value_text, value))
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def printable(text: str, most: int = 10_000) -> str:
    """One line with no control characters, shortened in the middle to `most` characters."""
    line = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-(most // 2 - 1) :]}"


def literal(text: str, most: int = 48) -> str:
    """Mathtext that shows a user's text as it is."""
    return printable(text, most).replace("$", r"\$")


def plain(label: str) -> str:
    """A mathtext label for running text. A long formula that follows words is left out."""
    has_words = bool(re.match(r"[^$]*\w{3}", label))

    def formula(match: re.Match[str]) -> str:
        text = re.sub(r"\\hat[ {]*(\w)", "\\1\N{COMBINING CIRCUMFLEX ACCENT}", match[1])
        text = re.sub(r"\\([A-Za-z]+|.)", lambda command: _symbol(command[1]), text)
        text = re.sub(r"[{} ]", "", text)
        text = re.sub(r"[\^_]\d(?!\d)", lambda script: _SCRIPTS.get(script[0], script[0]), text)
        return "" if has_words and len(text) > 5 else text

    return re.sub(r"\(\s*\)", "", MATH.sub(formula, label)).replace(r"\$", "$").strip(" ,:")


def in_heading(label: str) -> str:
    """A plain label without its unit, which follows a comma or stands in brackets."""
    return re.sub(r"(?<=\w)(, | \().*", "", plain(label))


def in_sentence(label: str) -> str:
    """A label without its leading capital, unless that belongs to an abbreviation."""
    text = in_heading(label)
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z]+\b", text) else text


def slug(text: str) -> str:
    """A short name that is safe in any file system, URL or LaTeX document."""
    return re.sub(r"[^A-Za-z0-9_=-]+", "_", text.replace(".", "p")).strip("_-")[:100] or "figure"


def _symbol(command: str) -> str:
    case = "CAPITAL" if command[0].isupper() else "SMALL"
    letter = command.upper().removeprefix("VAR").replace("LAMBDA", "LAMDA")
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {letter}")
    except KeyError:
        return _SIGNS.get(command, command if command in ("log", "min", "max") else "")
