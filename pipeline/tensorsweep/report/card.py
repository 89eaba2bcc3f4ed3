"""What the index shows of a report. It is saved beside the page, so the index opens no dataset."""

from datetime import datetime

from pydantic import BaseModel

CARD_FILE = "card.json"


class Card(BaseModel):
    problem: str = ""
    description: str = ""
    config_file: str = ""
    skipped: str | None = None
    results: list[str] = []
    """The leading findings."""
    size: list[str] = []
    failed: int = 0
    pending: int = 0
    thumbnail: str | None = None
    """An SVG file, relative to the report's folder."""
    files: list[str] = []
    """All that the build wrote there, so that the next can remove them and nothing else."""
    built: datetime | None = None
