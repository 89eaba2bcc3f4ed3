"""A user's file, as a config names it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator


class DataFile(BaseModel):
    """A file or folder, written as a path or as `{path: ..., key: ...}`.

    A run's identity holds the content of `path`, not its name.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    path: Path
    key: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value

    @field_validator("path")
    @classmethod
    def _beside_config(cls, path: Path, info: ValidationInfo) -> Path:
        return (info.context or {}).get("folder", Path.cwd()) / path.expanduser()
