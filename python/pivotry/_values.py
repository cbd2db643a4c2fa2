"""Values of other types as lists, dicts, strings, numbers and plain arrays."""

import copy
import dataclasses
import datetime
import decimal
import enum
import itertools
import os
import sys
import uuid
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

HIGHEST_INDEX = 2**32 - 1
SCALARS = frozenset([str, int, float, bool, bytes, type(None)])


def plain(value: Any) -> object:
    """One step towards the types that the native module reads. Raises `TypeError` if there is none."""
    if isinstance(value, np.ndarray):
        return _of_array(value)
    if isinstance(value, np.generic):
        return _of_array(np.asarray(value))
    if is_missing(value):
        return None
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, int):
        return int(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, decimal.Decimal):
        # Its digits, if a float would lose some.
        return float(value) if not value.is_finite() or decimal.Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if is_sparse(value):
        rows = sparse_rows(value)
        return rows[0] if len(rows) == 1 else rows
    if (record := as_record(value)) is not None:
        return dict(record)
    if isinstance(value, Set):
        return sorted(value)
    if isinstance(value, Sequence):
        return list(value)
    if hasattr(value, "__array__"):
        return np.asarray(value)
    raise TypeError(f"a value of the type {type(value).__name__} cannot be stored")


def as_json(value: Any) -> object:
    """The `default` of `json.dumps`."""
    return value.tolist() if isinstance(value, np.ndarray) and has_numbers(value) else plain(value)


def as_record(value: Any) -> Mapping[str, Any] | None:
    """The fields of a mapping, a dataclass or a named tuple."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def snapshot(value: Any) -> Any:
    """A copy that later changes do not reach."""
    if type(value) in SCALARS:
        return value
    is_flat = type(value) is list and SCALARS.issuperset(map(type, value))
    return value.copy() if is_flat or (type(value) is np.ndarray and value.dtype != object) else copy.deepcopy(value)


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: a module that is not loaded has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray") or is_instance(value, "scipy.sparse", "spmatrix")


def has_numbers(array: NDArray[Any]) -> bool:
    """Whether `numbers` takes it."""
    return array.dtype.kind in "iuf" and not isinstance(array, np.ma.MaskedArray)


def numbers(array: NDArray[Any]) -> NDArray[Any]:
    """In row order and the machine's own types. It is copied only if it is not so."""
    return np.require(array, f"{array.dtype.kind}{min(array.dtype.itemsize, 8)}", ["C", "A", "E"])


def sparse_parts(matrix: Any) -> tuple[list[int], NDArray[np.uint32], NDArray[np.float32]]:
    """Where each row starts, with the indices and values of all of them."""
    matrix = (matrix.reshape(1, -1) if matrix.ndim == 1 else matrix).tocsr()
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"a sparse matrix of {matrix.dtype} cannot be stored")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    indices = matrix.indices
    if matrix.shape[1] > HIGHEST_INDEX and indices.max(initial=0) > HIGHEST_INDEX:
        raise ValueError(f"a sparse vector's indices go up to {HIGHEST_INDEX}, not {indices.max()}")
    indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices.astype(np.uint32)
    # The engine refuses what overflows, and names its row.
    with np.errstate(over="ignore"):
        return matrix.indptr.tolist(), numbers(indices), np.require(matrix.data, np.float32, ["C", "A", "E"])


def sparse_rows(matrix: Any) -> list[dict[str, NDArray[Any]]]:
    starts, indices, values = sparse_parts(matrix)
    return [{"indices": indices[a:b], "values": values[a:b]} for a, b in itertools.pairwise(starts)]


def _of_array(array: NDArray[Any]) -> object:
    if isinstance(array, np.ma.MaskedArray):
        return array.tolist() if np.ma.is_masked(array) else array.data
    if array.ndim > 1:
        return list(np.asarray(array))
    if array.dtype.kind == "M":
        return np.where(np.isnat(array), np.array(None), np.datetime_as_string(array)).tolist()
    if array.dtype.kind in "cm":
        raise TypeError(f"a value of the type {array.dtype} cannot be stored")
    if array.ndim == 0 and array.dtype.kind == "f":
        # With its own shortest digits: 0.1, and not the double's 0.10000000149.
        return float(str(array))
    if array.ndim == 1 and (array.dtype.kind == "f" or array.dtype in (np.uint8, np.int8)):
        return numbers(array)
    return array.tolist()
