"""The bytes that pass between a fitting process and an interpreter, in the machine's byte order.

A value starts with two int32: its kind and a count. An array's count is its number of modes, and
its sizes and entries follow. Text has that many bytes of UTF-8, a list that many values, and a
record that many pairs of a text and a value. A function's count is its number.

A request is four int32 (the function's number, a seed, how many functions are no longer needed, how
many arguments), those functions' numbers, the arguments, and a record of parameters. The server
signals READY, waits for one byte, makes the call, and signals DONE or FAILED. Then it sends the
result or the error's text, and a list of warnings. Only the call lies between the two signals.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import IO, Any

import numpy as np

NONE, TEXT, LIST, RECORD, FUNCTION = range(5)
ARRAYS = dict(enumerate(map(np.dtype, ("f8", "c16", "?", "i8", "f4", "c8")), start=5))
"""R and Octave use the first three."""
READY, DONE, FAILED, READS, WRITES, SEARCHES = range(1, 7)
"""The last three come during a call, each with a path: a file, or a folder of functions."""
LOAD, MAIN = -1, 0
"""The function that loads and describes the script, and the script's own."""
BLOCK_ENTRIES = 1 << 16
_KINDS = {dtype: kind for kind, dtype in ARRAYS.items()}


class Wire:
    def __init__(self, reader: IO[bytes], writer: IO[bytes], is_python: bool) -> None:
        """Between Pythons, arrays keep their types. Others get doubles, the first index fastest."""
        self.reader, self.writer, self.is_python = reader, writer, is_python
        self.order: Any = "C" if is_python else "F"

    def write_numbers(self, *numbers: int) -> None:
        self.writer.write(struct.pack(f"{len(numbers)}i", *numbers))

    def read_numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}i", self._read(4 * count))

    def write(self, value: Any, number_of: Callable[[Any], int] | None = None) -> None:
        if value is None:
            self.write_numbers(NONE, 0)
        elif isinstance(value, str):
            content = value.encode(errors="surrogateescape")
            self.write_numbers(TEXT, len(content))
            self.writer.write(content)
        elif isinstance(value, dict):
            self.write_numbers(RECORD, len(value))
            for key, entry in value.items():
                self.write(str(key))
                self.write(entry, number_of)
        elif number_of and callable(value):
            self.write_numbers(FUNCTION, number_of(value))
        elif isinstance(value, (list, tuple)) and (self.is_python or not _is_numeric(value)):
            self.write_numbers(LIST, len(value))
            for entry in value:
                self.write(entry, number_of)
        else:
            self._write_array(value)

    def _write_array(self, value: Any) -> None:
        array = np.asarray(value)
        if array.dtype.kind not in "biufc":
            raise TypeError(f"a {type(value).__name__} cannot pass between interpreters")
        whole = "i8" if self.is_python else "f8"
        dtype = np.dtype({"b": "?", "f": "f8", "c": "c16"}.get(array.dtype.kind, whole))
        dtype = array.dtype if self.is_python and array.dtype in _KINDS else dtype
        self.write_numbers(_KINDS[dtype], array.ndim, *array.shape)
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        for block in np.nditer(  # so that no reordered copy of a large array is ever held
            array, flags, None, [dtype], self.order, "unsafe", buffersize=BLOCK_ENTRIES
        ):
            self.writer.write(block.tobytes())  # type: ignore[attr-defined]

    def read(self, function_of: Callable[[int], Any] = int) -> Any:
        kind, count = self.read_numbers(2)
        if kind in ARRAYS:
            shape = self.read_numbers(count)
            flat = np.empty(int(np.prod(shape, dtype=np.int64)), ARRAYS[kind])
            if self.reader.readinto(flat.view(np.uint8)) < flat.nbytes:  # type: ignore[attr-defined]
                raise EOFError
            return flat.reshape(shape, order=self.order) if shape else flat.item()
        if kind == TEXT:
            return self._read(count).decode(errors="surrogateescape")
        if kind == LIST:
            return [self.read(function_of) for _ in range(count)]
        if kind == RECORD:
            return {self.read(): self.read(function_of) for _ in range(count)}
        return function_of(count) if kind == FUNCTION else None

    def _read(self, size: int) -> bytes:
        content = self.reader.read(size)
        if len(content) < size:
            raise EOFError
        return content


def _is_numeric(entries: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a list, or a list of equally long lists, holds only numbers."""
    try:
        return np.asarray(entries).dtype.kind in "biufc"
    except ValueError:
        return False
