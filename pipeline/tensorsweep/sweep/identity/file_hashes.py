"""Hashes of input files, so that a run's identity follows their content and not their names."""

import hashlib
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.sweep.identity.memo import remembered

LARGE_FILE = 200_000
COARSEST_CLOCK_NS = 2_000_000_000
"""A large file's hash is remembered, once no further change could leave its stamp the same."""
_NOT_DATA = ("._", ".DS_Store", ".snakemake_timestamp", "__pycache__")
"""What a file browser, Snakemake or Python leaves in a folder."""


def stamp(path: Path) -> tuple[int, int, int]:
    """Changes whenever the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_hash(path: Path) -> str:
    """The hash of a file, or of the names and contents of a folder's files."""
    if not path.exists():
        raise MissingDataError(f"{path} does not exist; paths are relative to the config file")
    try:
        if not path.is_dir():
            return _file_hash(path.absolute(), stamp(path))
        combined = hashlib.sha256()
        for entry in sorted(path.iterdir()):
            # A dangling link has no content.
            if entry.exists() and not entry.name.startswith(_NOT_DATA):
                combined.update(f"{entry.name!r}{content_hash(entry)}".encode())
        return combined.hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


@lru_cache(maxsize=100_000)
def _file_hash(path: Path, stamp: tuple[int, int, int]) -> str:
    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    is_settled = time.time_ns() - stamp[2] > COARSEST_CLOCK_NS
    return remembered((path, stamp), read) if stamp[0] > LARGE_FILE and is_settled else read()


def plain(value: Any, name: Callable[[Path], str]) -> Any:
    """`value` in JSON's types, with `name(path)` in place of each path."""
    if isinstance(value, Path):
        return name(value)
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, dict):
        return {key: plain(entry, name) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry, name) for entry in value]
    return value
