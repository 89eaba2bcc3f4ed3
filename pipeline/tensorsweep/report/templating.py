"""Fill the HTML templates. Everything put into them is escaped unless it is marked as markup."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

HERE = Path(__file__).parent
SCRIPTS = ("data", "marks", "svg", "pdf", "csv", "hover", "figure", "tables", "main")
"""The files of `static/` that make up a page's script, in order."""


def fill(template: str, scripted: bool = False, **values: Any) -> str:
    script = "".join(_static(f"{name}.js") for name in SCRIPTS) if scripted else ""
    digest = b64encode(sha256(script.encode()).digest()).decode()
    assets = {"css": Markup(_static("page.css")), "script": Markup(script), "script_digest": digest}
    return _environment().get_template(template).render(**assets, **values)


def _static(name: str) -> str:
    return (HERE / "static" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
