"""Counts, times and sizes as a message gives them."""

from collections.abc import Collection


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"


def size(nbytes: float) -> str:
    return f"{nbytes / 1e9:,.1f} GB" if nbytes >= 1e9 else f"{nbytes / 1e6:,.1f} MB"


def some_names(names: Collection[str], most: int = 4) -> str:
    more = [f"{len(names) - most:,} more"] * (len(names) > most)
    return ", ".join(sorted(names)[:most] + more)
