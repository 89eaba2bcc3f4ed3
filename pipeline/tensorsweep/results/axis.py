"""A dimension of a figure or table, with the text and numbers of its positions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tensorsweep.results.text import literal, value_text
from tensorsweep.wording import listed

LOG_AXIS_RATIO = 7
"""Values that span less than this factor, nearly a decade, stay on a linear axis."""


@dataclass(frozen=True)
class Axis:
    name: str
    label: str
    """In mathtext."""
    keys: list[Any]
    """The dataset's label for each position."""
    names: list[str]
    """What the reader sees for each position."""
    columns: dict[str, list[Any]]
    """Parameter → its value at each position. A zipped axis has several."""
    numbers: np.ndarray | None = None
    """Where the positions lie on a line; None for categories."""

    @classmethod
    def of(
        cls,
        name: str,
        keys: Sequence[Any],
        columns: Mapping[str, list[Any]] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Self:
        """An axis that is numeric if one of its parameters has distinct numbers."""
        columns = dict(columns or {name: list(keys)})
        names = [", ".join(map(value_text, row)) for row in zip(*columns.values(), strict=True)]
        if all(isinstance(key, str) and "/" in key for key in keys) and len(columns) == 1:
            folder = names[0].rpartition("/")[0] + "/"
            if all(name.startswith(folder) for name in names):
                names = [name.removeprefix(folder) or name for name in names]
        numeric = next((key for key, values in columns.items() if _distinct_numbers(values)), None)
        shown = numeric or ", ".join(columns)
        numbers = np.array(columns[numeric], float) if numeric else None
        label = (labels or {}).get(shown, literal(shown))
        return cls(name, label, list(keys), names, columns, numbers)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def title(self) -> str:
        """What `names` are the values of."""
        return self.name if self.name in self.columns else ", ".join(self.columns)

    @property
    def places(self) -> np.ndarray:
        return np.arange(len(self), dtype=float) if self.numbers is None else self.numbers

    @property
    def middle(self) -> int:
        return 0 if self.numbers is None else (len(self) - 1) // 2

    @property
    def log(self) -> bool:
        """Whether the positions are spread more evenly on a logarithmic scale."""
        x = self.numbers
        if x is None or len(x) < 3 or x.min() <= 0 or x.max() < LOG_AXIS_RATIO * x.min():
            return False
        linear, log = (np.diff(u).max() / np.ptp(u) for u in (x, np.log(x)))
        return bool(log < linear)

    def take(self, positions: Sequence[int] | np.ndarray) -> Self:
        def pick(values: list[Any]) -> list[Any]:
            return [values[position] for position in positions]

        return replace(
            self,
            keys=pick(self.keys),
            names=pick(self.names),
            columns={name: pick(values) for name, values in self.columns.items()},
            numbers=None if self.numbers is None else self.numbers[list(positions)],
        )

    def find(self, name: str, value: Any) -> list[int]:
        """The positions where the axis, or its parameter `name`, has this value."""
        candidates = [self.columns.get(name, []), self.keys if name == self.name else []]
        wanted = value_text(value)
        return sorted(
            {i for values in candidates for i, v in enumerate(values) if value_text(v) == wanted}
        )

    def is_range(self, positions: Sequence[int] | np.ndarray) -> bool:
        return self.numbers is not None and 2 < len(positions) == positions[-1] - positions[0] + 1

    def describe(self, positions: Sequence[int] | np.ndarray) -> str:
        """Such as "noise = 0.1 and 0.4", or "n_samples from 300 to 700"."""
        if self.is_range(positions):
            return f"{self.title} from {self.names[positions[0]]} to {self.names[positions[-1]]}"
        return f"{self.title} = {listed(self.names[position] for position in positions)}"


def evenly_spaced(size: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions out of `size`, with both ends."""
    return np.unique(np.linspace(0, size - 1, min(size, most)).round().astype(int))


def _distinct_numbers(values: list[Any]) -> bool:
    numeric = all(type(value) in (int, float) and np.isfinite(value) for value in values)
    return numeric and len(set(values)) == len(values)
