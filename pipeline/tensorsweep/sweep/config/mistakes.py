"""Errors in a config that name the key and the likely fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import ValidationError

from tensorsweep.errors import InputError


@contextmanager
def at(key: object) -> Iterator[None]:
    """Put `key` in front of the message of any input error raised inside."""
    try:
        yield
    except InputError as error:
        joint = "." if getattr(error, "located", False) else ": "
        error.args = (f"{key}{joint}{error}",)
        error.located = True  # type: ignore[attr-defined]
        raise


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest that is."""
    choices = {choice.lower(): choice for choice in sorted(known)}
    if nearest := get_close_matches(str(name).lower(), choices, n=1):
        return InputError(f"unknown {kind} {name!r}; did you mean {choices[nearest[0]]!r}?")
    hint = f"choose from {', '.join(choices.values())}" if choices else "there is none to choose"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def explain(error: ValidationError, known: Iterable[str]) -> InputError:
    """The first of pydantic's complaints, in one line. A misspelt key explains a missing one."""
    first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
    # Pydantic also lists the members of a union, such as `tuple[int, ...]`, in the location.
    path = [str(part) for part in first["loc"] if "[" not in str(part)]
    if first["type"] == "extra_forbidden":
        text = str(unknown("key", path.pop(), known))
    elif first["type"] == "missing":
        text = f"{path.pop()!r} is missing; add it"
    elif first["type"] == "value_error":
        text = str(first["ctx"]["error"])
    else:
        wanted = "a mapping" if first["type"] in ("model_type", "dict_type") else None
        text = f"should be {wanted}" if wanted else first["msg"].removeprefix("Input ")
        text += f", not {first['input']!r:.60}"
    result = InputError(f"{'.'.join(path)}: {text}" if path else text)
    result.located = bool(path)  # type: ignore[attr-defined]
    return result
