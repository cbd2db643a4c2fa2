"""Parquet files and Ray Datasets as portions, which tasks read so that no row passes through the driver."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ..errors import DocumentError
from ._blocks import IN_MEMORY

BYTES_IN_A_PORTION = 64 << 20


class Portion(NamedTuple):
    """Some consecutive rows of an input."""

    # Parquet's row groups, or a reference to a table or to records.
    source: Any
    origin: str
    first_row: int
    length: int


def of_parquet(path: str | os.PathLike[str]) -> Iterator[Portion]:
    import pyarrow.dataset

    location = os.fspath(path)
    # The tasks have other working folders.
    location = location if "://" in location else str(Path(location).resolve(strict=True))
    try:
        fragments = list(pyarrow.dataset.dataset(location, format="parquet", partitioning="hive").get_fragments())
        if not fragments:
            raise DocumentError(f"{location} holds no Parquet file")
        for file in sorted(fragments, key=lambda file: file.path):
            groups, first_row = [], 0
            for group in (every := file.row_groups):
                groups.append(group)
                if group is every[-1] or sum(each.total_byte_size for each in groups) >= BYTES_IN_A_PORTION:
                    length = sum(each.num_rows for each in groups)
                    yield Portion(file.subset(row_group_ids=[each.id for each in groups]), file.path, first_row, length)
                    groups, first_row = [], first_row + length
    except pa.ArrowInvalid as error:
        raise DocumentError(f"{error}; a sharded index reads other formats from a Ray Dataset") from error


def of_dataset(dataset: Any) -> Iterator[Portion]:
    # Of one key's rows the last must win, so the blocks may not come as they happen to finish.
    dataset = type(dataset).copy(dataset, _deep_copy=True)
    dataset.context.execution_options.preserve_order = True
    first_row = 0
    for bundle in dataset.iter_internal_ref_bundles():
        for block, metadata in zip(bundle.block_refs, bundle.metadata, strict=True):
            yield Portion(block, IN_MEMORY, first_row, metadata.num_rows)
            first_row += metadata.num_rows


def read(source: Any, origin: str) -> tuple[Any, dict[str, Any]]:
    """A portion's source as `data` and `columns`."""
    if hasattr(source, "row_groups"):
        source = read_parquet(source, origin)
    if not isinstance(source, pa.Table):
        return source, {}
    # The storage of these types does not show a tensor's shape, or is a pickle.
    opaque = [field.name for field in source.schema if is_opaque(field.type)]
    if opaque:
        from ray.data.block import BlockAccessor

        columns = dict(BlockAccessor.for_block(source).to_numpy(opaque))
        return source.drop_columns(opaque).combine_chunks() if len(opaque) < source.num_columns else None, columns
    return source.combine_chunks(), {}


def is_opaque(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", "").startswith(("ray.", "arrow.fixed_shape_tensor"))


def read_parquet(fragment: Any, origin: str) -> pa.Table:
    import pyarrow.dataset

    try:
        table = fragment.to_table(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise DocumentError(f"{origin}: {error}") from error
    for name, value in pyarrow.dataset.get_partition_keys(fragment.partition_expression).items():
        if name not in table.column_names and value is not None:
            table = table.append_column(name, pa.repeat(value, len(table)))
    return table
