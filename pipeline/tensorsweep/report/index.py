"""The index of all reports. Each report saves its own entry, so the index opens no dataset."""

from base64 import b64encode
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from tensorsweep.report.templating import fill_template
from tensorsweep.results.atomic import write_file

ENTRY_FILE = "card.json"
THUMBNAIL_BYTES = 200_000
"""The index embeds every thumbnail, so it leaves out larger ones."""


class IndexEntry(BaseModel):
    problem: str = ""
    description: str = ""
    config_file: str = ""
    skipped: str | None = None
    results: list[str] = []
    """The leading findings."""
    size: list[str] = []
    failed: int = 0
    pending: int = 0
    stale: int = 0
    thumbnail: str | None = None
    """An SVG file, relative to the report's folder."""
    files: list[str] = []
    """All that the build wrote there, so that the next can remove them and nothing else."""
    built: datetime | None = None


def build_index(results_folder: Path, folder: Path) -> Path:
    """Write `folder/index.html`, over every experiment that has a report, in order of config."""
    names = sorted(path.stem for path in results_folder.glob("*.zarr"))
    found = {k: read_entry(folder / k) for k in names if (folder / f"{k}.html").is_file()}
    entries = [(name, entry, _thumbnail(folder / name, entry)) for name, entry in found.items()]
    entries.sort(key=lambda entry: entry[1].config_file)
    return write_file(folder / "index.html", fill_template("index.html", entries=entries))


def read_entry(assets: Path) -> IndexEntry:
    """A report's entry, or a blank one if it is gone: the index can still link to the page."""
    with suppress(OSError, ValueError):
        return IndexEntry.model_validate_json((assets / ENTRY_FILE).read_bytes())
    return IndexEntry()


def _thumbnail(assets: Path, entry: IndexEntry) -> str:
    path = assets / (entry.thumbnail or "")
    is_usable = path.is_file() and path.stat().st_size < THUMBNAIL_BYTES
    return b64encode(path.read_bytes()).decode() if is_usable else ""
