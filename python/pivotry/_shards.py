"""One search over several indexes that share no key, through any transport."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import Hits
from ._options import SearchOptions
from ._searcher import Searcher
from .errors import QueryError

Ask = Callable[[object], Sequence[object]]
"""One round: takes a picklable request, and returns what `serve` made of it on each shard."""


class Call(NamedTuple):
    """A search as its caller gave it. Only a shard has the schema by which to read it."""

    near: Any
    options: dict[str, Any]
    batch: tuple[str, Any, int | None] | None = None
    """The field, the queries and the number of threads."""


class Served(NamedTuple):
    """A shard's reply, and what shapes the arrays of a batch."""

    reply: bytes
    documents: int
    has_text_keys: bool
    k: int | None


class Rounds:
    """Carries the requests of one call to every shard."""

    def __init__(self, ask: Ask, call: Call) -> None:
        if callable(call.options.get("rerank")):
            raise QueryError("a search over shards cannot re-rank by a function; apply it to the hits")
        self._ask, self._call = ask, call
        self.latest: list[Served] = []
        self.request = b""

    def __call__(self, request: bytes) -> list[bytes]:
        self.request = request
        self.latest = cast(list[Served], self._ask((self._call, request)))
        return [each.reply for each in self.latest]


class Restriction(NamedTuple):
    """A filter, with a request that tells each shard of the fields which only others have held."""

    filter: str
    request: bytes

    @classmethod
    def of(cls, ask: Ask, filter: str) -> Self:
        """A wrong filter is refused when it is applied, in words that suit the searcher."""
        rounds = Rounds(ask, Call(None, {"filter": filter, "k": 1, "fields": []}))
        with contextlib.suppress(QueryError):
            _native.gather_hits(rounds)
        return cls(filter, rounds.request)

    def over(self, searcher: Searcher) -> Searcher:
        return searcher._restricted(*self)


def search(ask: Ask, near: Any = None, **options: Unpack[SearchOptions]) -> Hits:
    """As `Searcher.search` on one index of all the documents."""
    return _native.gather_hits(Rounds(ask, Call(near, dict(options))))


def search_batch(
    ask: Ask,
    field: str,
    queries: Any,
    *,
    near: Mapping[str, Any] | None = None,
    threads: int | None = None,
    **options: Unpack[SearchOptions],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """As `Searcher.search_batch` on one index of all the documents. `threads` are those of each shard."""
    batch = (field, list(queries) if isinstance(queries, Iterator) else queries, threads)
    rounds = Rounds(ask, Call(near, dict(options), batch))
    counts, found_keys, found_distances = _native.gather_batch(rounds)

    documents = sum(each.documents for each in rounds.latest)
    columns = _native.columns(rounds.latest[0].k, documents, bool(options.get("windows")))
    is_hit = np.arange(columns) < np.array(counts, dtype=np.int64)[:, None]
    has_text_keys = any(each.has_text_keys for each in rounds.latest)
    keys = np.full(is_hit.shape, None, dtype=object) if has_text_keys else np.full(is_hit.shape, -1, dtype=np.int64)
    distances = np.full(is_hit.shape, np.inf)
    keys[is_hit], distances[is_hit] = np.array(found_keys, dtype=keys.dtype), found_distances
    return keys, distances


def serve(searcher: Searcher, request: object) -> object:
    """Answers one request on a shard. It keeps no state, but all rounds of a search must see the same commit."""
    (near, options, batch), message = cast(tuple[Call, bytes], request)
    if batch is None:
        return Served(*_native.serve_hits(searcher, message, near, options))
    return Served(*_native.serve_batch(searcher, message, near, options, batch))
