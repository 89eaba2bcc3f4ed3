"""Compare, sort and choose among the names of variables, columns, files and labels."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from tensorsweep.errors import InputError
from tensorsweep.wording import listed

MOST_CHOICES = 12
"""How many names a message offers to choose from."""


def natural_sort_key(text: str) -> list[str | int]:
    """A sort key that ignores case and compares runs of digits as numbers."""
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def folded(text: str) -> str:
    """`text` without its differences of case and spacing."""
    return normalize("NFC", " ".join(text.split()).casefold())


def letters(text: str) -> str:
    """`text` without its differences of case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", folded(text))


def left_out(what: str, names: Sequence[object]) -> list[str]:
    """A note that counts and names what was not used, if there is any."""
    return [f"Left out, {what} ({len(names)}): {listed(names, most=1000)}."] if names else []


def suggestion(name: str, names: Sequence[str]) -> str:
    """The end of a message about an unknown name: the nearest one, and what there is."""
    known = {folded(other): other for other in names}
    nearest = get_close_matches(folded(name), known, n=1)
    hint = f"did you mean {known[nearest[0]]!r}? It" if nearest else "it"
    return f"{hint} has {listed(names, MOST_CHOICES) or 'none'}"


def choose_variable(path: Path, key: str | None, names: Sequence[str]) -> str:
    if key is None:
        if len(names) == 1:
            return names[0]
        if not names:
            raise InputError(f"{path} holds no array")
        raise InputError(
            f"{path} holds {len(names)} variables ({listed(names, MOST_CHOICES)}); "
            f"name one, as in {{path: {path.name}, key: NAME}}"
        )
    key = key.lstrip("/")
    matches = [key] if key in names else [name for name in names if folded(name) == folded(key)]
    if len(matches) != 1:
        raise InputError(f"{path} has no variable {key!r}; {suggestion(key, names)}")
    return matches[0]


def refuse_key(path: Path, key: str | None) -> None:
    if key is not None:
        raise InputError(f"{path} holds one unnamed array; remove the key {key!r}")
