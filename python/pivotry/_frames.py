"""What is particular to the frames of pandas and Polars."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._values import is_instance

EXACT_BELOW = 2**53


def of_pandas(frame: Any, key_field: str) -> Iterator[tuple[str, Any]]:
    """Its columns. An index is one if it has a name."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    for name, column in [*((name, frame.index.get_level_values(name).to_series()) for name in levels), *frame.items()]:
        # pandas makes floats of integers when it meets a missing one, and they stay so once that row is dropped.
        were_integers = name == key_field and column.dtype == float and (column.abs() < EXACT_BELOW).all()
        yield str(name), column.astype("int64") if were_integers and (column % 1 == 0).all() else column


def values_of(column: Any) -> Any:
    """A series in a form that reads as what it holds. Any other column stays as it is."""
    if is_instance(column, "pandas", "Series"):
        return _pandas_values(column)
    return column.to_list() if is_instance(column, "polars", "Series") and is_odd(column.dtype) else column


def _pandas_values(column: Any) -> Any:
    """pandas writes NaN for a value that is absent."""
    if is_instance(column.dtype, "pandas", "ArrowDtype"):
        return column.array.__arrow_array__()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf" and not column.hasnans:
        return column.to_numpy()
    # A NumPy scalar keeps its own shortest digits.
    values = column.to_numpy() if column.dtype == np.float32 else column.tolist()
    return [value if is_there else None for value, is_there in zip(values, column.notna().tolist(), strict=True)]


def is_odd(polars_type: object) -> bool:
    """Whether a column of it does not cross Arrow's interface as what it is."""
    return re.search(r"\b(Null|Object|U?Int128)\b", str(polars_type)) is not None
