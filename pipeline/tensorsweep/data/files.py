"""A user's file: how a config names it, its type, and errors that point at it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from tensorsweep.data.names import natural_sort_key
from tensorsweep.errors import InputError, MissingDataError


class DataFile(BaseModel):
    """A file or folder, written as a path or as `{path: ..., key: ...}`.

    A run's identity holds the content of `path`, and of any files that it links to, not its name.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    path: Path
    key: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: entry for name, entry in value.items() if name != "linked"}
        return {"path": value} if isinstance(value, str | Path) else value

    @model_serializer(mode="wrap")
    def _with_linked(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """A whole dump has every path that the content depends on; one of what was set does not."""
        from tensorsweep.data.linked import linked_files  # which imports this module

        linked = [] if info.exclude_defaults else linked_files(self.path, self.key)
        return dump(self) | ({"linked": linked} if linked else {})

    @field_validator("path")
    @classmethod
    def _beside_config(cls, path: Path, info: ValidationInfo) -> Path:
        return (info.context or {}).get("folder", Path.cwd()) / path.expanduser()


def describe(file: DataFile) -> str:
    """The file and its key, for a message."""
    return f"{file.path}" if file.key is None else f"{file.path} (key {file.key!r})"


def suffix(path: Path) -> str:
    """The file's type, in lower case: `.png`, `.nii.gz`."""
    name = path.name.lower()
    return name[-7:] if name.endswith((".nii.gz", ".hdr.gz", ".img.gz")) else Path(name).suffix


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
    return sorted(found, key=lambda path: (natural_sort_key(str(path)), path))
