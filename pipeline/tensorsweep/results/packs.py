"""Estimates and traces, packed many to a file beside the ledger.

A pack is a concatenation of `.npz` archives, which carry their own checksums. An archive's
address is `FILE:OFFSET:LENGTH`.
"""

import io
from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def read_packed(ledger: Path, address: str) -> bytes:
    name, offset, length = address.split(":")
    with (ledger / name).open("rb") as file:
        file.seek(int(offset))
        return file.read(int(length))


def unpack(ledger: Path, address: str) -> dict[str, np.ndarray] | None:
    """The arrays at `address`, or None if they are gone or damaged."""
    try:
        with np.load(io.BytesIO(read_packed(ledger, address))) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, BadZipFile):
        return None
