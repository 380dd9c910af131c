"""Array types, and helpers for arrays and for dataclasses of arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Arrays = dict[str, Array]


def allocate_aligned(shape: tuple[int, ...]) -> Array:
    """Return float32 zeros aligned to a 64-byte cache line, where SIMD loads are twice as fast."""
    value_count = math.prod(shape)
    buffer = np.zeros(value_count + 16, np.float32)
    start_index = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start_index : start_index + value_count].reshape(shape)


def l2_normalize(vectors: Array) -> Array:
    """Scale `vectors` to unit length along the last axis. A zero vector stays zero."""
    norms = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
    return np.asarray(vectors / np.maximum(norms, 1e-20)[..., None])


class Columns:
    """Row indexing for a dataclass whose fields are arrays, or nested `Columns`, of one length."""

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __setitem__(self, rows: Any, values: Self) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(values, name)

    def allocate_like(self, row_count: int) -> Self:
        """Return `row_count` uninitialized rows, which use physical memory only once written."""

        def allocate_column(column: Any) -> Any:
            if isinstance(column, Columns):
                return column.allocate_like(row_count)
            return np.empty((row_count, *column.shape[1:]), column.dtype)

        return type(self)(**{name: allocate_column(column) for name, column in vars(self).items()})

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return the rows of all `tables`, in order."""

        def concatenate_column(name: str) -> Any:
            columns = [getattr(table, name) for table in tables]
            if isinstance(columns[0], Columns):
                return columns[0].concatenate(columns)
            return np.concatenate(columns)

        return cls(**{name: concatenate_column(name) for name in vars(tables[0])})


class Additive:
    """Field-wise addition for a dataclass whose fields are sums."""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            **{name: value + getattr(other, name) for name, value in vars(self).items()}
        )


@dataclass(frozen=True, eq=False)
class QuantizedMatrix:
    """A matrix quantized to uint8, with 256 uniform levels across the range of each column."""

    codes: Array  # uint8, shape (row_count, column_count)
    low: Array  # each column's minimum, which code 0 represents
    step: Array  # each column's quantization step

    @classmethod
    def from_values(cls, values: Array) -> Self:
        column_minima = values.min(axis=0).astype(np.float32)
        step = (values.max(axis=0).astype(np.float32) - column_minima) / 255
        codes = values - column_minima
        codes /= np.where(step > 0, step, 1)
        return cls(
            np.rint(codes, out=codes).clip(0, 255, out=codes).astype(np.uint8), column_minima, step
        )

    @cached_property
    def values(self) -> Array:
        """The dequantized matrix, as float32."""
        values = self.codes * self.step
        values += self.low
        return values
