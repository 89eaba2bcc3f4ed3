"""Write an experiment's report, and the index of all reports."""

from html import escape
from pathlib import Path
from urllib.parse import quote

from tensorsweep.results.atomic import replacing
from tensorsweep.results.store import Results


def build_report(results: Results, folder: Path) -> Path:
    """Write `folder/NAME.html`."""
    meta = results.meta
    body = f"<pre>{escape(meta.skipped or str(results.data))}</pre>"
    return _write(folder / f"{meta.name}.html", f"<h1>{escape(meta.name)}</h1>{body}")


def build_index(results_folder: Path, folder: Path) -> Path:
    """Write `folder/index.html`, over every experiment that has a report."""
    names = sorted(path.stem for path in results_folder.glob("*.zarr"))
    links = [
        f'<li><a href="{quote(name)}.html">{escape(name)}</a>'
        for name in names
        if (folder / f"{name}.html").is_file()
    ]
    return _write(folder / "index.html", f"<ul>{''.join(links)}</ul>")


def _write(path: Path, body: str) -> Path:
    with replacing(path) as draft:
        draft.write_text(f'<!doctype html><meta charset="utf-8">{body}', encoding="utf-8")
    return path
