"""A posterior together with the encoding of its inputs, evaluated in chunks of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from credenet._arrays import FloatArray
from credenet._fitted.posteriors.interface import Posterior

# Rows times members in one chunk: small enough for the processor's cache, and memory stays flat.
_CHUNK_CELLS = 2**17


class Encodes(Protocol):
    def encode(self, table: FloatArray) -> FloatArray:
        """Turn a table of shape (rows, columns) into inputs of shape (inputs, rows)."""


@dataclass(frozen=True)
class Predictor:
    encoding: Encodes
    posterior: Posterior

    def chunks(self, table: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        """Yield consecutive ranges of rows with their encoded inputs."""
        size = min(max(_CHUNK_CELLS // self.posterior.n_members, 64), 2048)
        for first in range(0, len(table), size):
            rows = slice(first, min(first + size, len(table)))
            yield rows, self.encoding.encode(table[rows])
