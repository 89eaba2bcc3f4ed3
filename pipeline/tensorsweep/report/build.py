"""Write an experiment's report, and the index of all reports."""

from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from tensorsweep.report.card import CARD_FILE, Card
from tensorsweep.report.templating import fill
from tensorsweep.results.atomic import replacing
from tensorsweep.results.store import Results

THUMBNAIL_BYTES = 200_000


def build_report(results: Results, folder: Path) -> Path:
    """Write `folder/NAME.html`, and replace `folder/NAME/` with its figures and tables."""
    from tensorsweep.report.page import make_page  # Loads matplotlib, which the index does without.

    page, name = make_page(results), results.meta.name
    with replacing(folder / name) as draft:
        for path, content in {
            **page.files,
            CARD_FILE: page.card.model_dump_json().encode(),
        }.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(content)
    return _write(folder / f"{name}.html", page.html)


def build_index(results_folder: Path, folder: Path) -> Path:
    """Write `folder/index.html`, over every experiment that has a report, grouped by config."""
    configs: dict[str, list[tuple[str, Card, str]]] = {}
    for name in sorted(path.stem for path in results_folder.glob("*.zarr")):
        if (folder / f"{name}.html").is_file():
            card, thumbnail = _read_card(folder / name)
            configs.setdefault(card.config_file, []).append((name, card, thumbnail))
    return _write(folder / "index.html", fill("index.html", configs=configs))


def _read_card(folder: Path) -> tuple[Card, str]:
    """A report's card and its thumbnail in base64. Without them, the index still links to it."""
    card, svg = Card(), b""
    with suppress(OSError, ValueError):
        card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
        svg = (folder / card.thumbnail).read_bytes() if card.thumbnail else b""
    return card, b64encode(svg).decode() if len(svg) < THUMBNAIL_BYTES else ""


def _write(path: Path, html: str) -> Path:
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")
    return path
