"""Distances that are written in Python, and the bytes that an index keeps of their objects."""

import functools
import json
from collections.abc import Callable
from typing import Any

from . import _native
from .errors import SchemaError

# The first byte says what the others are.
TEXT, BYTES, ARRAY, JSON = b"s", b"b", b"a", b"j"

_functions: dict[str, tuple[Callable[[Any, Any], float], bool]] = {}


def register_distance(
    name: str, function: Callable[[Any, Any], float], *, metric: bool = False, raw: bool = False
) -> str:
    """Names a distance for this process, and returns what `similar` calls it.

    `function(object, query)` gets strings, bytes and NumPy arrays as they were given, and any other value as JSON
    would give it back. It need not be symmetric, but must always give the same for the same two. Its exceptions come
    back from the call that needed it. Every process that searches or writes the field must register it, and doing so
    again replaces the function.

    `metric` promises symmetry and the triangle inequality, with which exact searches skip objects. With `raw`, the
    function gets bytes alone, and shares its index with a Rust program's distance of this name.
    """
    if not name or not callable(function):
        raise SchemaError("a distance needs a name and a function")
    name = name if raw else f"python:{name}"
    if _functions.get(name, (function, metric))[1] != metric:
        raise SchemaError(f"the distance {name!r} is registered already, with metric={not metric}")
    _functions[name] = function, metric

    def of_bytes(one: bytes, query: bytes) -> float:
        return _functions[name][0](one, query) if raw else _functions[name][0](decode(one), decode(query))

    _native.register_distance(name, of_bytes, metric)
    return f"custom({name})"


def encode(value: Any) -> bytes:
    """Nothing is pickled, so opening an index runs no code."""
    import numpy as np

    from ._values import as_json, has_numbers

    if isinstance(value, str):
        return TEXT + value.encode()
    if isinstance(value, bytes):
        return BYTES + value
    if isinstance(value, np.ndarray) and (has_numbers(value) or (type(value) is np.ndarray and value.dtype == bool)):
        return ARRAY + json.dumps([value.dtype.str, value.shape]).encode() + b"\n" + value.tobytes()
    return JSON + json.dumps(value, default=as_json, separators=(",", ":")).encode()


def decode(data: bytes) -> Any:
    tag = data[:1]
    if tag == ARRAY:
        end = data.index(b"\n")
        return _array_reader(data[1:end])(data, end + 1)
    return data[1:].decode() if tag == TEXT else data[1:] if tag == BYTES else json.loads(data[1:])


@functools.lru_cache(maxsize=256)
def _array_reader(header: bytes) -> Callable[[bytes, int], Any]:
    import numpy as np

    kind, shape = json.loads(header)
    dtype = np.dtype(kind)
    return lambda data, start: np.frombuffer(data[start:], dtype).reshape(shape)
