"""Columns to and from Arrow, by their buffers: pyarrow's own converters import pandas (0.25 s)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from logitflow.columns.column import Categories, Column, logical
from logitflow.columns.stored import as_factor, as_written, has_long_codes
from logitflow.columns.times import DAY, clock_times, dates
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def from_arrow(array: Any) -> Column:
    """Plain strings come out as text; dictionaries keep their order, as factors."""
    kind = array.type
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if pa.types.is_dictionary(kind):
        return as_factor(indices(array), from_arrow(array.dictionary), kind.ordered)
    if pa.types.is_boolean(kind):
        codes = _filled(array.cast(pa.int8()), np.int8, -1)
        return logical(codes == 1, codes < 0)
    if pa.types.is_temporal(kind):
        return _from_temporal(array)
    if pa.types.is_float32(kind):
        return as_written(_filled(array, np.float32, np.nan))
    if pa.types.is_floating(kind):
        return _filled(array, float, np.nan)
    if pa.types.is_null(kind):
        return np.full(len(array), np.nan)
    if pa.types.is_decimal(kind):  # by way of its digits, so that 0.35 is the config's 0.35
        numbers = _filled(array.cast(pa.string()).cast(pa.float64()), np.float64, np.nan)
        if kind.scale > 0 or not has_long_codes(numbers):
            return numbers
    if pa.types.is_integer(kind) and not has_long_codes(numbers := _filled(array, float, np.nan)):
        return numbers
    try:
        encoded = array.cast(pa.large_string()).dictionary_encode()
    except pa.ArrowException:
        raise Refusal(f"values of type {kind} are neither numbers nor text.") from None
    return Categories.of(indices(encoded), encoded.dictionary.to_pylist(), "text")


def _from_temporal(array: Any) -> Column:
    """A timestamp with a zone is read as the clock there showed it."""
    kind = array.type
    if pa.types.is_interval(kind):
        raise Refusal("intervals of months have no fixed length. Give them as numbers.")
    if getattr(kind, "tz", None):
        from pyarrow.compute import local_timestamp

        array = local_timestamp(array)
    ticks = _filled(array.view(pa.int64() if kind.bit_width == 64 else pa.int32()), float, np.nan)
    if pa.types.is_date32(kind):
        return dates(ticks)
    seconds = ticks / _PER_SECOND[getattr(kind, "unit", "ms")]
    if pa.types.is_time(kind):
        return clock_times(seconds)
    return seconds / DAY if pa.types.is_duration(kind) else dates(seconds / DAY)


def indices(dictionary: Any) -> Array:
    return _filled(dictionary.indices, np.int32, -1)


def _filled(array: Any, dtype: type, missing: float) -> Array:
    if not len(array):
        return np.zeros(0, dtype)
    validity, content = array.buffers()[:2]
    stored = np.dtype(str(array.type).replace("halffloat", "half").replace("float", "float32"))
    rows = slice(array.offset, array.offset + len(array))
    values: Array = np.frombuffer(content, stored, rows.stop)[rows].astype(dtype, copy=False)
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
    return np.where(present, values, dtype(missing))


def to_arrow(column: Column) -> Any:
    if not isinstance(column, Categories):
        return _array(column, np.isnan(column))
    codes = _array(column.codes.astype(np.int32, copy=False), column.codes < 0)
    if column.kind == "logical":
        return codes.cast(pa.bool_())
    return pa.DictionaryArray.from_arrays(codes, _strings(column.levels))


def _array(values: Array, missing: Array) -> Any:
    validity = pa.py_buffer(np.packbits(~missing, bitorder="little")) if missing.any() else None
    content = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [validity, content]
    )


def _strings(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)
