"""Write under a temporary name, then rename into place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to. It replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch, "new")
        yield draft
        if path.is_dir():
            shutil.move(path, Path(scratch, "old"))
        os.replace(draft, path)


def write_file(path: Path, content: str | bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
    return path
