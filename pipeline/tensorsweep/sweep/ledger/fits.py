"""The kept fits, in one SQLite file. It is a cache: a fit that is gone or damaged is made again."""

import heapq
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

from tensorsweep.sweep.identity.syntax import short_hash

_SETUP = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS fits
    (address TEXT PRIMARY KEY, experiment TEXT, seconds REAL, size INTEGER, content BLOB);
"""


class FitStore:
    """A fit's address is the hash of its content."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._database:
            with closing(self._database):
                self.commit()

    def get(self, address: str) -> bytes:
        rows = self._execute("SELECT content FROM fits WHERE address = ?", address)
        return rows[0][0] if rows and short_hash(rows[0][0]) == address else b""

    def addresses(self) -> set[str]:
        return {address for (address,) in self._execute("SELECT address FROM fits")}

    def of(self, experiment: str) -> list[tuple[str, float, int]]:
        """The address, seconds and size of each fit that counts toward an experiment's budget."""
        query = "SELECT address, seconds, size FROM fits WHERE experiment = ?"
        return self._execute(query, experiment)

    def add(self, address: str, experiment: str, seconds: float, content: bytes) -> None:
        row = address, experiment, seconds, len(content), content
        self._execute("REPLACE INTO fits VALUES (?, ?, ?, ?, ?)", *row)

    def remove(self, address: str) -> None:
        self._execute("DELETE FROM fits WHERE address = ?", address)

    def retain(self, addresses: Collection[str]) -> None:
        for address in self.addresses().difference(addresses):
            self.remove(address)

    def commit(self) -> None:
        if self._database:
            with suppress(sqlite3.Error):
                self._database.commit()

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        try:
            if self._database is None:
                if statement.startswith("SELECT") and not self._path.exists():
                    return []
                self._database = sqlite3.connect(self._path)
                self._database.executescript(_SETUP)
            return self._database.execute(statement, values).fetchall()
        except sqlite3.OperationalError:  # locked, read-only or full
            return []
        except sqlite3.DatabaseError:  # damaged
            self._path.unlink(missing_ok=True)
            self._database = None
            return []


class FitBudget:
    """Keeps an experiment's fits within its budget.

    The first to go are those of runs that are no longer `current`, and then those that took the
    least time for their size.
    """

    def __init__(self, store: FitStore, experiment: str, budget: int, current: set[str]) -> None:
        self._store, self._experiment, self._room = store, experiment, budget
        self._heap = [(k in current, t / size, size, k) for k, t, size in store.of(experiment)]
        heapq.heapify(self._heap)
        self._sizes = {address: size for _, _, size, address in self._heap}
        self._room -= sum(self._sizes.values())
        self.least_worth = 0.0
        """Seconds a byte. A fit that is worth less is not worth sending."""

    def keep(self, content: bytes, seconds: float) -> str:
        """The fit's address, under which it is kept if there is room."""
        address, size = short_hash(content), len(content)
        if address not in self._sizes:
            heapq.heappush(self._heap, (True, seconds / size, size, address))
            self._sizes[address], self._room = size, self._room - size
        while self._room < 0:
            is_current, worth, _, evicted = heapq.heappop(self._heap)
            self._room += self._sizes.pop(evicted)
            self._store.remove(evicted)
            if is_current and evicted != address:
                self.least_worth = worth
        if address in self._sizes:
            self._store.add(address, self._experiment, seconds, content)
        return address
