"""Write an experiment's report, and the index of all reports."""

from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tensorsweep.report.card import CARD_FILE, Card
from tensorsweep.report.templating import fill
from tensorsweep.results.atomic import replacing
from tensorsweep.results.store import Results

THUMBNAIL_BYTES = 200_000


def build_report(results: Results, folder: Path) -> Path:
    """Write `folder/NAME.html`, and its figures and tables under `folder/NAME/`.

    Of the files already there, only those that the last build wrote are removed.
    """
    from tensorsweep.report.page import make_page  # Loads matplotlib, which the index does without.

    page, home = make_page(results), folder / results.meta.name
    stale = {home / name for name in set(_read_card(home).files) - page.files.keys()}
    for path in stale.intersection(home.glob("*/*")):
        path.unlink()
    card = page.card.model_copy(update={"files": list(page.files), "built": datetime.now(UTC)})
    for name, content in {CARD_FILE: card.model_dump_json().encode(), **page.files}.items():
        _write(home / name, content)
    return _write(folder / f"{home.name}.html", page.html.encode(errors="replace"))


def build_index(results_folder: Path, folder: Path) -> Path:
    """Write `folder/index.html`, over every experiment that has a report, in order of config."""
    names = sorted(path.stem for path in results_folder.glob("*.zarr"))
    cards = {
        name: _read_card(folder / name) for name in names if (folder / f"{name}.html").is_file()
    }
    entries = [(name, card, _thumbnail(folder / name, card)) for name, card in cards.items()]
    entries.sort(key=lambda entry: entry[1].config_file)
    return _write(folder / "index.html", fill("index.html", entries=entries).encode())


def _read_card(home: Path) -> Card:
    """A report's card, or a blank one if it is gone: the index can still link to the page."""
    with suppress(OSError, ValueError):
        return Card.model_validate_json((home / CARD_FILE).read_bytes())
    return Card()


def _thumbnail(home: Path, card: Card) -> str:
    path = home / (card.thumbnail or "")
    is_usable = path.is_file() and path.stat().st_size < THUMBNAIL_BYTES
    return b64encode(path.read_bytes()).decode() if is_usable else ""


def _write(path: Path, content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
