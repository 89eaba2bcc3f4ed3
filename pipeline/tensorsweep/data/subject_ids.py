"""Join a folder of NIfTI files or pictures to a table, by the subject ids in the files' names."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from tensorsweep.data.cells import label
from tensorsweep.data.files import files_in, reading, suffix
from tensorsweep.data.images import IMAGE_SUFFIXES
from tensorsweep.data.names import letters
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES, VOLUME_SUFFIXES
from tensorsweep.data.tables import Column, Table
from tensorsweep.errors import InputError
from tensorsweep.wording import listed

SAMPLE_SUFFIXES = (*VOLUME_SUFFIXES, *IMAGE_SUFFIXES, ".npy")
_PLAIN_ID_NAMES = (
    *("id", "subject", "subject_id", "subject id", "participant_id", "scandir id"),
    *("file", "filename", "file_name", "image"),
)
_ID_NAME = re.compile(
    r"(subject|subj|sub|participant|patient|case|sample|scan|scandir)(id|no|number|code)"
    r"|subject|subj|sub|participant|patient|(pt)?id|(file|image)(name|path|id)?|path"
)

Words = tuple[str, ...]


def id_columns(table: Table) -> list[str]:
    """The columns that are named as ids are. The plainest names hide the others."""
    plain = [name for name in _PLAIN_ID_NAMES if table.has(name)]
    return plain or [name for name in table.header if _ID_NAME.fullmatch(letters(name))]


def id_key(text: str) -> str:
    """One spelling for an id, whatever its letter case, punctuation and leading zeros."""
    return " ".join(_words(text))


def match_files(
    folder: Path, ids: Column, pattern: str | None = None
) -> tuple[dict[int, Path], list[Path]]:
    """The file of each row that has one, and the files that belong to no row.

    `pattern` is a name such as `sub-{id}_*.nii.gz`. Without one, the names must differ in the id
    alone. Letter case, punctuation and leading zeros do not count.
    """
    with reading(folder, "a folder"):
        paths = files_in(folder, SAMPLE_SUFFIXES, nested=True)
    if not paths:
        raise InputError(f"{folder} holds no NIfTI files, images or .npy files")
    ids = replace(ids, cells=[_below(folder, cell) for cell in ids.cells])
    rows = _rows_by_id(ids)
    if pattern:
        named = _by_pattern(folder, paths, pattern)
    else:
        names = {path: _words(path.name) for path in paths}
        # The id is in a subfolder's name if the table says so, or if the files' names repeat.
        if (
            any(re.search(r"\w\w[/\\]\w", cell) for cell in ids.cells)
            or len(set(names.values())) <= len(names) / 2
        ):
            names = {path: _words(path.relative_to(folder).as_posix()) for path in paths}
        named = _by_template(folder, names, rows)
    files: dict[int, Path] = {}
    for path, words in named.items():
        if words in rows and files.setdefault(rows[words], path) != path:
            raise InputError(
                f"subject {ids.cells[rows[words]]} has two files, {files[rows[words]]} and {path}; "
                "choose with a pattern, as in pattern: 'sub-{id}_run-1.nii.gz'"
            )
    if not files:
        raise InputError(
            f"no file in {folder} (such as {paths[0].relative_to(folder)}) is named after an id in "
            f"{ids.origin} ({listed(ids.cells, 3)}); check `subject` and `pattern`"
        )
    used = set(files.values())
    return files, [path for path in (named if pattern else paths) if path not in used]


def match_rows(wanted: Column, ids: Column) -> list[int]:
    """The row of `ids` that holds each id of `wanted`."""
    rows = _rows_by_id(ids)
    absent = [cell for cell in wanted.cells if _words(cell) not in rows]
    if absent:
        raise InputError(f"{ids.origin} lacks the subjects {listed(absent, 5)}; add their rows")
    return [rows[_words(cell)] for cell in wanted.cells]


def _below(folder: Path, cell: str) -> str:
    """A path that leads through the folder, from there on; any other id as it is."""
    parts = re.split(r"[/\\]+", cell)
    starts = [k + 1 for k, part in enumerate(parts[:-1]) if part.lower() == folder.name.lower()]
    tails = ["/".join(parts[start:]) for start in starts]
    return next((tail for tail in tails if (folder / tail).exists()), tails[-1] if tails else cell)


def _words(text: str) -> Words:
    """The runs of letters and of digits, in lower case and without leading zeros."""
    kind = suffix(Path(text)) if text else ""
    stem = text[: -len(kind)] if kind in (*SAMPLE_SUFFIXES, *NIFTI_SUFFIXES) else text
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", label(stem)))


def _rows_by_id(ids: Column) -> dict[Words, int]:
    rows: dict[Words, int] = {}
    for index, cell in enumerate(ids.cells):
        words = _words(cell)
        if words and rows.setdefault(words, index) != index:
            raise InputError(
                f"{ids.at(index)}: the id {cell!r} is also in row {ids.lines[rows[words]]}; "
                "give each file one row and an id of its own"
            )
    return rows


def _by_pattern(folder: Path, paths: list[Path], pattern: str) -> dict[Path, Words]:
    """The id in each path that ends with `pattern`."""
    if "{id}" not in pattern:
        raise InputError(
            f"the pattern {pattern!r} must contain {{id}}, as in 'sub-{{id}}_*.nii.gz'"
        )
    expression = re.escape(pattern).replace(r"\*", "[^/]*?")
    expression = expression.replace(r"\{id\}", "(?P<id>[^/]+?)", 1).replace(r"\{id\}", "(?P=id)")
    search = re.compile(f"(^|/){expression}$", re.IGNORECASE).search
    matches = {path: search(path.relative_to(folder).as_posix()) for path in paths}
    return {path: _words(match["id"]) for path, match in matches.items() if match}


def _by_template(
    folder: Path, names: dict[Path, Words], rows: dict[Words, int]
) -> dict[Path, Words]:
    """The id in each name that fits the commonest template: the words before and after an id.

    Templates are ranked by distinct ids, so that `session_1` in every name is not subject 1.
    """
    lengths = set(map(len, rows))
    found: dict[tuple[Words, Words], dict[Path, Words]] = defaultdict(dict)
    for path, words in names.items():
        for start in range(len(words)):
            for stop in (start + length for length in lengths if start + length <= len(words)):
                if words[start:stop] in rows:
                    found[words[:start], words[stop:]][path] = words[start:stop]
    if not found:
        return {}
    id_counts = Counter({template: len(set(ids.values())) for template, ids in found.items()})
    before, after = id_counts.most_common(1)[0][0]
    best = found[before, after]
    for matches in found.values():
        for path in matches:
            name = names[path]
            fits = name[: len(before)] == before and name[len(name) - len(after) :] == after
            if not fits or (path not in best and len(matches) == len(best)):
                raise InputError(
                    f"the files in {folder} are named in more than one way, as "
                    f"{next(iter(best)).relative_to(folder)} and {path.relative_to(folder)}; "
                    "say which to use and where the id is, as in pattern: 'sub-{id}_*.nii.gz'"
                )
    return best
