"""What every reader needs: errors that name the file, and a folder's files in natural order."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from tensorsweep.errors import InputError, MissingDataError


def suffix(path: Path) -> str:
    """The file's type, in lower case: `.png`, `.nii.gz`."""
    name = path.name.lower()
    return ".nii.gz" if name.endswith(".nii.gz") else Path(name).suffix


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report a missing file, or a library's failure on a damaged one, as the user's to fix."""
    if not path.exists():
        raise MissingDataError(f"{path} does not exist")
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # The formats' libraries share no narrower base class.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path} cannot be read as {kind}: {cause}") from error


def files_in(folder: Path, suffixes: Iterable[str], nested: bool = False) -> list[Path]:
    """The files of these types in natural order (2 before 10), without hidden ones."""
    wanted, found = set(suffixes), []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if nested and not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        found += [path for path in paths if suffix(path) in wanted]
    return sorted(found, key=lambda path: (natural(str(path)), path))


def natural(text: str) -> list[str | int]:
    """A sort key that ignores case and compares runs of digits as numbers."""
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def plain(text: str) -> str:
    """`text` without its differences of case and spacing."""
    return normalize("NFC", " ".join(text.split()).casefold())


def listed(names: Sequence[object], most: int = 12) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def left_out(what: str, names: Sequence[object]) -> list[str]:
    """A note that counts and names what was not used, if there is any."""
    return [f"Left out, {what} ({len(names)}): {listed(names, 1000)}."] if names else []


def suggestion(name: str, names: Sequence[str]) -> str:
    """The end of a message about an unknown name: the nearest one, and what there is."""
    known = {plain(other): other for other in names}
    nearest = get_close_matches(plain(name), known, n=1)
    hint = f"did you mean {known[nearest[0]]!r}? It" if nearest else "it"
    return f"{hint} has {listed(names) or 'none'}"
