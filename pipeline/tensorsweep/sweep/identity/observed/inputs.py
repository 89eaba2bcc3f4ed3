"""The kinds of input that are observed, and the state of each as a hash.

An input's name is its kind and its path from the working directory, such as `file settings.json`.
"""

import glob
import os
import re
import sys
from pathlib import Path

from tensorsweep.errors import InputError
from tensorsweep.sweep.identity.file_hashes import content_hash
from tensorsweep.sweep.identity.fingerprint import file_meaning
from tensorsweep.sweep.identity.syntax import short_hash

ABSENT = "absent"
OUR_FOLDERS = ("results", "reports", "logs")
_LIBRARY_FOLDERS = [os.path.abspath(k) for k in sys.path if k.endswith("-packages")]
"""Where this environment's libraries are, before any plug-in has added to the path."""
_BINARY = re.compile(r"\.(so|dylib|pyd|a)(\.[\d.]+)?,|\.libs/|\.dylibs/")


def file_input(path: str) -> str:
    return f"file {os.path.relpath(path)}"


def listing_input(pattern: str) -> str:
    here = glob.escape(os.getcwd())
    return f"listing {os.path.relpath(pattern, here if pattern.startswith(here) else None)}"


def library_inputs(path: str) -> list[str]:
    """The distributions that installed the module or package at `path`, which has no suffix."""
    folder, top = os.path.split(path)
    records = _records(folder)
    names = [name for name in records if name == _normal(top)] or [
        name
        for name, record in records.items()
        if re.search(rf"^{re.escape(top)}[/.]", record.read_text(), re.MULTILINE)
    ]
    where = "" if folder in _LIBRARY_FOLDERS else f" in {os.path.relpath(folder)}"
    return [f"library {name}{where}" for name in names]


def state_of(name: str) -> str:
    kind, _, path = name.partition(" ")
    try:
        if kind == "library":
            return _library_hash(*path.partition(" in ")[::2])
        if kind == "listing":
            found = glob.glob(path, recursive=True)
            ours = (*OUR_FOLDERS, "__pycache__")
            names = [k for k in found if k.split(os.sep)[0] not in ours and ours[-1] not in k]
            return short_hash(ascii(sorted(names)).encode())
        if not os.path.isfile(path):
            return ABSENT
        meaning = file_meaning(Path(path)) if path.endswith(".py") else ""
        return meaning or content_hash(Path(path))[:16]
    except (InputError, OSError):
        return ABSENT


def described(name: str) -> str:
    kind, _, path = name.partition(" ")
    return {"library": f"the library {path}", "listing": f"the list of {path}"}.get(kind, path)


def _library_hash(name: str, folder: str) -> str:
    """Its version and recorded files. A published wheel's binaries differ from system to system."""
    for records in map(_records, [folder] if folder else _LIBRARY_FOLDERS):
        if record := records.get(name):
            is_published = not record.with_name("direct_url.json").exists()
            lines = [
                line
                for line in record.read_text().splitlines()
                if not re.match(r"\.\./|[^,]*(\.dist-info/|\.pyc,)", line)
                and not (is_published and _BINARY.search(line))
            ]
            return short_hash(ascii((record.parent.name.lower(), sorted(lines))).encode())
    return ABSENT


def _records(folder: str) -> dict[str, Path]:
    records = Path(folder).glob("*.dist-info/RECORD")
    return {_normal(record.parent.name.partition("-")[0]): record for record in records}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
