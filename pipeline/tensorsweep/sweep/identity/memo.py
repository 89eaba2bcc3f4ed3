"""Remember hashes between commands, in the working directory's `results/.state`."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zlib import crc32

from tensorsweep.sweep.identity.syntax import short_hash
from tensorsweep.sweep.places import STATE

MEMO = STATE / "hashes"
_known: dict[str, dict[str, Any]] = {}
"""By folder."""


def remembered(question: object, answer: Callable[[], Any]) -> Any:
    """`answer()`, which must depend on `question` alone and be plain JSON."""
    key = short_hash(ascii(question).encode())
    if (folder := os.getcwd()) not in _known:
        _known[folder] = _read()
    if key not in (known := _known[folder]):
        known[key] = answer()
        entry = json.dumps([key, known[key]]).encode()
        # Only where a workflow has run already: reading a config leaves nothing behind.
        with suppress(OSError), MEMO.open("ab") as file:
            file.write(b"%08x%s\n" % (crc32(entry), entry))
    return known[key]


def _read() -> dict[str, Any]:
    with suppress(OSError):
        lines = MEMO.read_bytes().splitlines()
        return dict(json.loads(k[8:]) for k in lines if k[:8] == b"%08x" % crc32(k[8:]))
    return {}
