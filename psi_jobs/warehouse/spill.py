"""Hold many columns of numbers on disk, and give them back one at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile

import numpy as np

from psi_jobs.stats.fit import Values

VALUES_IN_MEMORY = 4_000_000


class Spill:
    """Columns that arrive in pieces. What memory has no room for goes to a file."""

    def __init__(self, descriptor: int, columns: int) -> None:
        self._descriptor, self._bytes_written, self._values_held = descriptor, 0, 0
        self._held: list[list[Values]] = [[] for _ in range(columns)]
        self._written: list[list[tuple[int, int]]] = [[] for _ in range(columns)]

    def add(self, pieces: Sequence[Values]) -> None:
        for held, piece in zip(self._held, pieces, strict=True):
            held.append(piece)
            self._values_held += len(piece)
        if self._values_held > VALUES_IN_MEMORY:
            self._write_out()

    def _write_out(self) -> None:
        with os.fdopen(self._descriptor, "ab", closefd=False) as file:
            for held, written in zip(self._held, self._written, strict=True):
                values = np.concatenate(held, dtype=np.float64)
                written.append((self._bytes_written, len(values)))
                self._bytes_written += file.write(values.data)
                held.clear()
        self._values_held = 0

    def column(self, at: int) -> Values:
        """Return a copy of one column. Several threads may ask at once."""
        stored = (
            np.frombuffer(os.pread(self._descriptor, 8 * length, start))
            for start, length in self._written[at]
        )
        return np.concatenate([np.empty(0), *stored, *self._held[at]], dtype=np.float64)


@contextmanager
def spill(columns: int) -> Iterator[Spill]:
    """The file has no name, so nobody else can open it, and no crash can leave it behind."""
    with TemporaryFile() as file:
        yield Spill(file.fileno(), columns)
