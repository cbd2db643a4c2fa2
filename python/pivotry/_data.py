"""What `add` is given, as chunks for the native writer: tables side by side, and perhaps a dict for each row."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _frames, _values
from ._native import Table, depth_of_one
from .errors import DocumentError

RECORDS_IN_A_CHUNK = 1024
VALUES_IN_A_CHUNK = 1 << 20

Records: TypeAlias = list[dict[str, Any]]
Chunk: TypeAlias = tuple[list[Table], Records | None]


class Column(NamedTuple):
    """The values of one field."""

    name: str
    length: int
    rows: Callable[[int, int], Table | list[Any]]
    width: int = 1


class Source:
    """The rows of `data`, each joined by its row of `columns`."""

    def __init__(
        self, field_of_bare: Callable[[bool], str], distances: Mapping[str, str], of_values: list[str]
    ) -> None:
        self._field_of_bare = field_of_bare
        self._distances = distances
        self._of_values = of_values
        self._columns: list[Column] = []
        self._stream: Iterator[Table | Records] | None = None
        self.length: int | None = None

    def take(self, data: Any, key_field: str, *, has_keys: bool = False) -> None:
        """Reads nothing yet."""
        if _values.is_instance(data, "pandas", "DataFrame"):
            self.take_columns(_frames.of_pandas(data, key_field))
        elif _values.is_instance(data, "polars", "LazyFrame"):
            self.take(data.collect(), key_field)
        elif _values.is_instance(data, "polars", "DataFrame") and any(map(_frames.is_odd, data.dtypes)):
            self.take_columns(data.to_dict().items())
        elif isinstance(data, Mapping) and (has_keys or _is_column(data.get(key_field))):
            self.take_columns(data.items())
        elif isinstance(data, Mapping) and key_field not in data and self._may_be_columns(data):
            raise DocumentError("this dict could be one record or columns; give [record], or else `columns=`")
        elif _values.as_record(data) is not None:
            self._stream, self.length = self._records([data]), 1
        elif _is_table(data):
            self._stream = self._tables(data)
            self.length = len(data) if isinstance(data, Sized) else None
        elif _values.is_sparse(data) or hasattr(data, "__array__") or hasattr(data, "__arrow_c_stream__"):
            self._take_bare(data)
        elif isinstance(data, Iterable) and not isinstance(data, bytes):
            self._stream = self._records(data)
            self.length = len(data) if isinstance(data, Sized) else None
        else:
            raise TypeError(f"expected records, an array, a table or a path, and got {type(data).__name__}")

    def take_columns(self, columns: Iterable[tuple[str, Any]]) -> None:
        for name, values in columns:
            if not isinstance(name, str):
                raise DocumentError(f"a column's name is a string, and {name!r} is not")
            if any(name == known.name for known in self._columns):
                raise DocumentError(f"the field {name!r} is given twice")
            column = _column(name, values, as_list=name in self._of_values)
            if self.length not in (None, column.length):
                raise _mismatch(column, str(self.length))
            self._columns.append(column)
            self.length = column.length

    def chunks(self, advance: Callable[[int], object]) -> Iterator[Chunk]:
        """Tells `advance` of the rows in each."""
        width = sum(column.width for column in self._columns)
        for lead, start, end in self._spans(max(1, min(VALUES_IN_A_CHUNK // max(width, 1), 8 * RECORDS_IN_A_CHUNK))):
            yield self._joined(lead, start, end)
            advance(end - start)

    def _spans(self, step: int) -> Iterator[tuple[Any, int, int]]:
        """Each piece of the stream with its rows' places, or without one ranges of `step`. The columns must match."""
        start, length = 0, self.length or 0
        steps = (range(min(step, length - first)) for first in range(0, length, step))
        for lead in self._stream or steps:
            end = start + len(lead)
            if self._columns and end > length:
                raise _mismatch(self._columns[0], f"at least {end}")
            yield lead, start, end
            start = end
        if self._columns and start != length:
            raise _mismatch(self._columns[0], str(start))

    def _joined(self, lead: Table | Records | range, start: int, end: int) -> Chunk:
        tables, records = [lead] if isinstance(lead, Table) else [], lead if isinstance(lead, list) else None
        for column in self._columns:
            rows = column.rows(start, end)
            if isinstance(rows, Table):
                tables.append(rows)
                continue
            records = records or [{} for _ in rows]
            for place, (record, value) in enumerate(zip(records, rows, strict=True), start):
                if column.name in record:
                    raise DocumentError(f"row {place}: field {column.name!r} is given twice")
                record[column.name] = value
        return tables, records

    def _may_be_columns(self, record: Mapping[str, Any]) -> bool:
        """Whether its values have one length, and one of them is several objects."""
        lengths = {
            len(value) if isinstance(value, Sized) and _is_column(value) else 0
            for value in record.values()
            if not _values.is_sparse(value)
        }
        if len(lengths) > 1 or lengths & {0, 1}:
            return False
        return any(
            _depth(record[name]) > depth_of_one(distance)
            for name, distance in self._distances.items()
            if name in record
        )

    def _take_bare(self, data: Any) -> None:
        if _values.is_sparse(data):
            self.take_columns([(self._field_of_bare(True), data.reshape(1, -1) if data.ndim == 1 else data)])
            return
        array = np.asanyarray(data) if hasattr(data, "__array__") else None
        if array is not None and array.dtype.kind in "biufc":
            self.take_columns([(self._field_of_bare(True), np.atleast_2d(array) if array.size else [])])
        elif array is not None and array.dtype.names:
            self.take_columns((name, array[name]) for name in array.dtype.names)
        else:
            items = data.tolist() if isinstance(data, np.ndarray) else list(data if array is None else array)
            self._stream, self.length = self._records(items), len(items)

    def _records(self, items: Iterable[Any]) -> Iterator[Records]:
        records: Iterator[dict[str, Any]] = map(self._record, items)
        if not isinstance(items, list):
            # A generator may fill the same objects again and again.
            records = ({name: _values.snapshot(value) for name, value in record.items()} for record in records)
        return iter(lambda: list(itertools.islice(records, RECORDS_IN_A_CHUNK)), [])

    def _record(self, item: Any) -> dict[str, Any]:
        record = item if type(item) is dict else _values.as_record(item)
        if record is None:
            return {self._field_of_bare(not isinstance(item, str) and not hasattr(item, "__fspath__")): item}
        return dict(record)

    def _tables(self, table: Any) -> Iterator[Table | Records]:
        if self._of_values:
            import pyarrow

            yield from self._records(row for batch in pyarrow.table(table).to_batches() for row in batch.to_pylist())
            return
        for batch in Table.batches(table):
            yield from (
                batch.rows(at, at + 8 * RECORDS_IN_A_CHUNK) for at in range(0, len(batch), 8 * RECORDS_IN_A_CHUNK)
            )


def queries(given: Any, as_matrix: bool) -> Any:
    """A matrix that the native module reads in place, if it may be one, or else a list."""
    if _values.is_sparse(given):
        return _values.sparse_rows(given)
    if isinstance(given, str | bytes | Mapping):
        raise TypeError("expected a list or an array of queries; `search` takes a single one")
    if not hasattr(given, "__array__"):
        return list(given)
    array = np.asanyarray(given)
    if array.ndim == 1 and array.dtype.kind in "biuf" and len(array):
        array = array.reshape(1, -1)
    if not (as_matrix and array.ndim == 2 and _values.has_numbers(array)):
        return list(array)
    array = _values.numbers(array)
    return array if array.dtype.kind == "f" or array.itemsize == 1 else array.astype(np.float64)


def _is_column(value: object) -> bool:
    """No key is."""
    return isinstance(value, list | range) or getattr(value, "ndim", 0) > 0 or hasattr(value, "__arrow_c_stream__")


def _depth(value: Any) -> int:
    if _values.is_sparse(value):
        return 1 + int(value.shape[0] > 1 and value.ndim > 1)
    if isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        return 0
    return 1 if isinstance(value, Mapping) else 1 + _depth(next(iter(value), None))


def _is_table(data: object) -> bool:
    kinds = [("pandas", "Series"), ("polars", "Series"), ("pyarrow", "Array"), ("pyarrow", "ChunkedArray")]
    has_interface = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return has_interface and not any(_values.is_instance(data, *kind) for kind in kinds)


def _column(name: str, values: Any, *, as_list: bool) -> Column:
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise DocumentError(
            f"the column {name!r} needs a value for each row, in order, and is of the type {type(values).__name__}"
        )
    if _values.is_sparse(values):
        return _sparse_column(name, values, as_list=as_list)
    values = _frames.values_of(values)
    is_arrow = hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")
    if is_arrow and not as_list and not _is_table(values):
        table = Table.of_arrow(name, values)
        return Column(name, len(table), table.rows)
    if not hasattr(values, "__array__"):
        listed = list(values)
        return Column(name, len(listed), lambda start, end: listed[start:end])
    array = np.asanyarray(values)
    if as_list or not _values.has_numbers(array) or array.size == 0:
        return Column(name, len(array), lambda start, end: list(array[start:end]))

    def rows(start: int, end: int) -> Table:
        numbers = _values.numbers(array[start:end])
        are_halves = numbers.dtype == np.float16
        return Table.of_numbers(name, numbers.view(np.uint16) if are_halves else numbers, are_halves)

    return Column(name, len(array), rows, array.size // len(array))


def _sparse_column(name: str, matrix: Any, *, as_list: bool) -> Column:
    try:
        if as_list:
            return _column(name, _values.sparse_rows(matrix), as_list=True)
        table = Table.of_sparse(name, *_values.sparse_parts(matrix))
    except (TypeError, ValueError) as error:
        raise DocumentError(f"field {name!r}: {error}") from error
    return Column(name, len(table), table.rows)


def _mismatch(column: Column, records: str) -> DocumentError:
    return DocumentError(f"the column {column.name!r} has {column.length} rows, but there are {records} records")
