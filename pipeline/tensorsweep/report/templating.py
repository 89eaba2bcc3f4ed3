"""Fill the HTML templates. Everything put into them is escaped unless it is marked as markup."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

HERE = Path(__file__).parent
SCRIPTS = ("data", "view", "files", "csv", "hover", "figure", "tables", "main")
"""The files of `static/` that make up a page's script, in order."""
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def fill_template(template: str, scripted: bool = False, **values: Any) -> str:
    css = (HERE / "static/page.css").read_text("utf-8")
    script = "".join((HERE / f"static/{k}.js").read_text("utf-8") for k in SCRIPTS if scripted)
    digest = b64encode(sha256(script.encode()).digest()).decode()
    assets = {"css": Markup(css), "script": Markup(script), "script_digest": digest}
    return _ENVIRONMENT.get_template(template).render(**assets, **values)
