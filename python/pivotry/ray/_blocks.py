"""Whatever `add` is given, as blocks of rows that can be split by key and sent to other processes."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import _data, _frames, _values
from ..errors import DocumentError

ROWS_IN_A_BLOCK = 32_768
IN_MEMORY = "data"
VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


class Block(NamedTuple):
    """What `Writer.add` takes, and where each row stood in the input."""

    data: list[dict[str, Any]] | pa.RecordBatch | None
    columns: dict[str, Any]
    origin: str
    rows: NDArray[np.intp]
    # Of what decided that these rows go to their shard, and which rows go to the others.
    digest: int = 0

    def take(self, places: NDArray[np.intp]) -> Self:
        columns = {name: take(values, places) for name, values in self.columns.items()}
        data = None if self.data is None else take(self.data, places)
        return self._replace(data=data, columns=columns, rows=self.rows[places])

    def keys(self, field: str) -> list[Any] | None:
        """None if no row has the field."""
        values = self.columns.get(field)
        if isinstance(self.data, pa.RecordBatch) and field in self.data.schema.names:
            values = self.data[field]
        elif isinstance(self.data, list) and any(field in record for record in self.data):
            return [record.get(field) for record in self.data]
        if not isinstance(values, pa.Array):
            return values.tolist() if isinstance(values, np.ndarray) and values.dtype.kind in "iu" else values
        keys: list[Any] = values.to_pylist()
        # An index would spell a date or a binary value in its own way, which the hash does not know.
        if not set(map(type, keys)) <= {int, str, type(None)}:
            raise DocumentError(f"{self.origin}: field {field!r} holds {values.type}; cast keys to integers or strings")
        return keys

    def located(self, message: str) -> str:
        """A writer's message about this block, with the row as the user counts it."""

        def place(found: re.Match[str]) -> str:
            return f"{self.origin}: " + (f"row {self.rows[int(found[1])]}" if found[1] else "")

        return re.sub(rf"\b{IN_MEMORY}: (?:row (\d+))?", place, message, count=1)


def take(values: Any, places: NDArray[np.intp]) -> Any:
    if isinstance(values, list):
        return [values[place] for place in places.tolist()]
    return values.take(places) if isinstance(values, pa.Array | pa.RecordBatch) else values[places]


def without_views(array: pa.Array) -> pa.Array:
    """Polars keeps strings as views, which Arrow cannot `take`."""

    def plain(kind: pa.DataType) -> pa.DataType:
        members = [kind.field(place) for place in range(kind.num_fields)]
        members = [member.with_type(plain(member.type)) for member in members]
        if pa.types.is_struct(kind):
            return pa.struct(members)
        if pa.types.is_large_list(kind):
            return pa.large_list(*members)
        if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
            return pa.list_(*members, getattr(kind, "list_size", -1))
        return VIEWS.get(kind.id, kind)

    return array.cast(plain(array.type))


def indexable(values: Any) -> Any:
    """A column that `take` can read. What is no column stays as it is, for `Source` to refuse."""
    values = _frames.values_of(values)
    if _values.is_sparse(values):
        return values.tocsr()
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        return values
    if hasattr(values, "__arrow_c_array__") and not _data._is_table(values):
        return without_views(pa.array(values))
    if hasattr(values, "__arrow_c_stream__") and not _data._is_table(values):
        return without_views(pa.chunked_array(values).combine_chunks())
    return np.asanyarray(values) if hasattr(values, "__array__") else list(values)


class Rows(_data.Source):
    """Reads the same inputs as an index does, but keeps them in forms that pickle."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._given: dict[str, Any] = {}

    def take_columns(self, columns: Iterable[tuple[str, Any]]) -> None:
        columns = [(name, indexable(values)) for name, values in columns]
        super().take_columns(columns)
        self._given.update(columns)

    def blocks(self, origin: str, first_row: int) -> Iterator[Block]:
        for lead, start, end in self._spans(ROWS_IN_A_BLOCK):
            places = np.arange(start, end)
            columns = {name: take(values, places) for name, values in self._given.items()}
            yield Block(None if isinstance(lead, range) else lead, columns, origin, first_row + places)

    def _records(self, items: Iterable[Any]) -> Iterator[_data.Records]:
        records = itertools.chain.from_iterable(super()._records(items))
        return iter(lambda: list(itertools.islice(records, ROWS_IN_A_BLOCK)), [])

    def _tables(self, table: Any) -> Iterator[pa.RecordBatch]:
        streams = hasattr(table, "__arrow_c_stream__")
        for given in pa.RecordBatchReader.from_stream(table) if streams else [pa.record_batch(table)]:
            batch = pa.RecordBatch.from_struct_array(without_views(given.to_struct_array()))
            batch = batch.replace_schema_metadata(given.schema.metadata)
            yield from (batch.slice(at, ROWS_IN_A_BLOCK) for at in range(0, len(batch), ROWS_IN_A_BLOCK))
