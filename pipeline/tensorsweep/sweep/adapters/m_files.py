"""What an Octave or MATLAB file uses, read from its text: neither can report that as it runs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_FUNCTION_SUFFIXES = (".m", ".p", ".oct", ".mex", ".mexa64", ".mexmaci64", ".mexmaca64")
_CALLS_BY_TEXT = re.compile(r"\b(feval|eval|evalc|str2func)\s*\((?!\s*(['\"])\w+\2\s*[,)])")
"""A call of a function whose name is only known as the code runs."""
_INSTALLED = re.compile(r"/(share|lib|lib64|libexec)/([\w-]+/)?octave/|/MATLAB[/_]R20")


def code_of(file: Path) -> str:
    """Without the lines that are only comments, and with continued lines joined."""
    text = re.sub(r"(?m)^\s*[%#].*", "", os.fsdecode(file.read_bytes()))
    return re.sub(r"\.\.\.[^\n]*\n", " ", text)


def packages(script: Path) -> list[str]:
    """The Octave packages that it loads."""
    lists = re.findall(r"(?m)(?:^|[;,])\s*pkg[\s(]+['\"]?load\b([^;%#\n)]*)", code_of(script))
    return sorted({name for names in lists for name in re.findall(r"[\w-]+", names)})


def parameters(script: Path, position: int) -> tuple[list[str], bool]:
    """The fields that the function reads of its argument at `position`, and if it may read more."""
    code = code_of(script)
    header = re.search(r"\bfunction\b[^(\n]*\(([^)]*)\)", code)
    names = re.findall(r"[\w~]+", header[1]) if header else []
    if not header or position >= len(names) or "varargin" in names:
        return [], "varargin" in names
    variable, body = re.escape(names[position]), code[header.end() :]
    field = rf"(?<![\w.]){variable}\.(\w+)|\bisfield\s*\(\s*{variable}\s*,\s*['\"](\w+)['\"]"
    fields = dict.fromkeys(read or tested for read, tested in re.findall(field, body))
    return list(fields), bool(re.search(rf"(?<![\w.]){variable}\b", re.sub(field, "", body)))


def used_by(script: Path, search_path: str) -> set[str]:
    """Every file that a word of the script names, and so on through the functions among them."""
    folders = [Path(k).absolute() for k in search_path.split(":") if not _INSTALLED.search(k)]
    found, pending = {script}, [script]
    while pending:
        file = pending.pop()
        for other in set(_named_in(code_of(file), {*folders, file.parent})) - found:
            found.add(other)
            pending += [other] * (other.suffix == ".m")
    return set(map(str, found))


def _named_in(code: str, folders: set[Path]) -> Iterator[Path]:
    words, takes_any = set(re.findall(r"\w+", code)), bool(_CALLS_BY_TEXT.search(code))
    texts = {text for _, text in re.findall(r"(?=(['\"])([^'\"\n]{1,200})\1)", code)}
    for name in re.findall(r"\b(?:load|source|run)[ \t]+(?:-\w+[ \t]+)*([\w./-]+)", code):
        texts.add(name)
    for folder in folders:
        for entry in [*folder.glob("*"), *folder.glob("private/*")]:
            if entry.suffix in _FUNCTION_SUFFIXES and (takes_any or entry.stem in words):
                yield entry
            elif entry.name[0] in "+@" and entry.name[1:] in words:
                yield from (k for k in entry.rglob("*") if k.suffix in _FUNCTION_SUFFIXES)
        for text in texts:
            names = (os.path.join(folder, text.lstrip("/") if k else text) for k in (0, 1))
            for name in {name + suffix for name in names for suffix in ("", ".mat")}:
                yield from [Path(name)] * os.path.isfile(name)
