"""The ledger: every finished run, appended to segment files under `results/ledger`.

A line is a CRC-32 in hex, a space, and one JSON entry. Each writer starts its own segment, so
nothing ever follows a torn line. A line that fails its check is passed over, and its runs are
computed again. Of two records of one run, the later counts, unless it would undo a result. A record
counts only while the inputs that it was seen to use are unchanged.
"""

import gc
import os
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Self
from zlib import crc32

import msgspec

from tensorsweep.errors import SweepError
from tensorsweep.sweep import locks
from tensorsweep.sweep.ledger.currency import InputCheck
from tensorsweep.sweep.ledger.records import (
    FORMAT,
    Batch,
    Code,
    Entry,
    Environment,
    Header,
    Inputs,
    Key,
    MetricScore,
    Outputs,
    Ownership,
    Part,
    Run,
    Verification,
)
from tensorsweep.wording import counted

SYNC_SECONDS = 1.0
_decode = msgspec.json.Decoder(Entry).decode


class Ledger:
    """The ledger as it is now. Reading needs no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runs: dict[Key, Run] = {}
        self.batches: list[Batch] = []
        self.parts: dict[str, Part] = {}
        self.versions: dict[str, dict[str, Part]] = defaultdict(dict)
        """The parts of each spec, by id."""
        self.codes: dict[str, Code] = {}
        self.environments: dict[str, Environment] = {}
        self.owners: dict[str, Ownership] = {}
        self.verifications: list[Verification] = []
        self.check = InputCheck()
        self.outdated: dict[Key, list[Run]] = defaultdict(list)
        """Records whose observed inputs have changed."""
        self.conflicts: set[Key] = set()
        """Runs that have two records with different numbers."""
        self.damage: list[str] = []
        self.segments = sorted(folder.glob("*.jsonl"))
        with _no_collections():
            for segment in self.segments:
                self._read(segment)
            # In order of time, so that the files' names decide nothing.
            self.batches.sort(key=lambda batch: (batch.time, batch.origin))
            for position in range(len(self.batches)):
                self._add_runs(position)

    def warnings(self) -> list[str]:
        """What is wrong with the ledger's files."""
        lines = [f"{place} is damaged; its runs count as missing" for place in self.damage[:3]]
        more = len(self.damage) - len(lines)
        return lines + [f"{counted(more, 'more line')} of the ledger too"] * bool(more)

    def _read(self, segment: Path) -> None:
        with segment.open("rb") as file:
            for number, line in enumerate(file, start=1):
                payload = line[9:-1]
                if line[:8] == b"%08x" % crc32(payload):
                    self._add(_decode(payload))
                elif line.endswith(b"\n"):
                    self.damage.append(f"{segment}, line {number}")

    def _add(self, entry: Entry) -> None:
        match entry:
            case Batch():
                self.batches.append(entry)
            case Inputs():
                self.check.inputs[entry.id] = entry
            case Outputs():
                self.check.add_outputs(entry)
            case Verification():
                self.verifications.append(entry)
            case Part():
                self.parts[entry.id] = entry
                self.versions[entry.spec][entry.id] = entry
            case Code():
                self.codes[entry.id] = entry
            case Environment():
                self.environments[entry.id] = entry
            case Ownership():
                self.owners[entry.experiment.lower()] = entry
            case Header() if entry.format > FORMAT:
                raise SweepError(
                    f"{self.folder} has format {entry.format}, from a newer tensorsweep; upgrade"
                )

    def _add_runs(self, position: int) -> None:
        changes = self.check.changes
        for run in self.batches[position].runs:
            run.batch = position
            if run.scores:
                run.scores = {self._score_key(k, score): score for k, score in run.scores.items()}
            if run.inputs and changes(run.inputs):
                self.outdated[run.key].append(run)
            elif (held := self.runs.setdefault(run.key, run)) is not run:
                self.runs[run.key] = self._settle(held, run)

    def _score_key(self, key: str, score: MetricScore) -> str:
        """A score stands under its metric's id only while its inputs are unchanged."""
        metric = key.partition(" ")[0]
        return f"{metric} {score.inputs}" if self.check.changes(score.inputs) else metric

    def _settle(self, held: Run, new: Run) -> Run:
        """The record that counts. Where both are of the same fit, it has the scores of both."""
        if new.revision != held.revision:
            self.conflicts.discard(new.key)
        elif held.metrics and new.metrics and held.scorer == new.scorer and new.differences(held):
            self.conflicts.add(new.key)
        winner, loser = (new, held) if new.outranks(held) else (held, new)
        if loser.scores and loser.metrics == winner.metrics:
            winner.scores = loser.scores | (winner.scores or {})
        return winner


class Writer(Ledger):
    """The ledger, locked for its one writer."""

    def __init__(self, folder: Path, patience: float = 20.0) -> None:
        with self._writing(folder):
            self._lock = locks.acquire(folder / "lock", patience)
        try:
            super().__init__(folder)
        except BaseException:
            self._lock.close()
            raise
        self.origin = f"{folder.stat().st_ino:x}"
        """The same from every node and after a move, but not in a copy."""
        used = [int(file.name[:8]) for file in folder.iterdir() if file.name[:8].isdigit()]
        # The random part lets the ledgers of two machines be merged by copying their files.
        self._stem = folder / f"{max(used, default=0) + 1:08d}-{secrets.token_hex(3)}"
        self._files: dict[str, IO[bytes]] = {}
        self._synced = time.monotonic()
        self._dirty = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.sync(now=True)
        finally:
            for file in self._files.values():
                file.close()
            self._lock.close()

    def append(self, entries: Iterable[Entry]) -> None:
        """Hand `entries` to the system at once, so that they outlive this process."""
        entries = list(entries)
        if entries:
            header = [] if ".jsonl" in self._files else [Header(FORMAT)]
            self._write(".jsonl", b"".join(map(_line, [*header, *entries])))
            for entry in entries:
                self._add(entry)
                if isinstance(entry, Batch):
                    self._add_runs(len(self.batches) - 1)

    def keep(self, estimate: bytes) -> str:
        """Add an estimate to the pack, and return its address."""
        offset = self._write(".pack", estimate)
        return f"{self._stem.name}.pack:{offset}:{len(estimate)}"

    def sync(self, now: bool = False) -> None:
        """Make what was appended safe from a power cut, at most once a second."""
        if self._dirty and (now or time.monotonic() > self._synced + SYNC_SECONDS):
            with self._writing(self.folder):
                for file in self._files.values():
                    os.fsync(file.fileno())
                folder = os.open(self.folder, os.O_RDONLY)
                os.fsync(folder)
                os.close(folder)
            self._synced, self._dirty = time.monotonic(), False

    def _write(self, suffix: str, data: bytes) -> int:
        with self._writing(self.folder):
            if suffix not in self._files:
                self._files[suffix] = self._stem.with_suffix(suffix).open("xb", buffering=0)
            file, rest = self._files[suffix], memoryview(data)
            offset = file.tell()
            while rest:
                rest = rest[file.write(rest) :]
        self._dirty = True
        return offset

    @staticmethod
    @contextmanager
    def _writing(folder: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SweepError(
                f"cannot write to {folder}: {error.strerror}. The runs recorded so far are safe; "
                "put that right and run the same command again"
            ) from None


def _line(entry: Entry) -> bytes:
    payload = msgspec.json.encode(entry)
    return b"%08x %s\n" % (crc32(payload), payload)


@contextmanager
def _no_collections() -> Iterator[None]:
    """Millions of new objects would otherwise set off one full collection after another."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
