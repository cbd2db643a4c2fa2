"""Reads of one commit of all the shards."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, Self, Unpack

from numpy.typing import NDArray

from .. import Hits, Searcher, _shards
from .._options import Key, SearchOptions, Settings
from .._searcher import ByKey
from ..errors import QueryError
from ._actors import Actors, Read, message
from ._commits import Hold
from ._keys import shard_of
from ._tasks import distances_of


class Reads(ByKey, ABC):
    """What an index and its searchers both answer."""

    @abstractmethod
    def searcher(self) -> "ShardedSearcher":
        """A searcher that keeps to one commit."""

    def search(self, near: Any = None, **options: Unpack[SearchOptions]) -> Hits:
        """As `Index.search`, over all shards. If one cannot answer, the search fails."""
        return _shards.search(self.searcher()._asker(options.get("deadline")), near, **options)

    def search_batch(
        self,
        field: str,
        queries: Any,
        *,
        near: Mapping[str, Any] | None = None,
        threads: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """As `Index.search_batch`. All the queries travel in one call to each shard."""
        return _shards.search_batch(self.searcher()._asker(None), field, queries, near=near, threads=threads, **options)

    def get(self, key: Key) -> dict[str, Any] | None:
        """The document of that key, or None."""
        searcher = self.searcher()
        shard = shard_of(key, len(searcher._commit.shards))
        document: dict[str, Any] | None = searcher._ask(get, key, [shard])[0]
        return document

    def count(self, filter: str | None = None) -> int:
        """How many documents match the filter."""
        searcher = self.searcher()
        if filter is None and not searcher._restrictions:
            return sum(searcher._commit.documents)
        try:
            return sum(searcher._ask(count, filter))
        except QueryError:
            return len(searcher._matching(filter))

    def restricted(self, filter: str) -> "ShardedSearcher":
        """A searcher that sees only the documents that match the filter."""
        searcher = copy(self.searcher())
        earlier, searcher._restrictions = searcher._restrictions, ()
        searcher._restrictions = (*earlier, _shards.Restriction.of(searcher._asker(None), filter))
        # So that a wrong filter fails now.
        searcher._ask(count, None)
        return searcher

    @property
    def marker(self) -> str | None:
        """The text that was last committed as `marker`."""
        return self.searcher()._commit.marker

    @property
    def shards(self) -> list[Path]:
        """The shards' folders, each an ordinary index. A write to a shard moves it to another folder."""
        searcher = self.searcher()
        return [searcher._actors.root / name for name in searcher._commit.shards]

    @property
    def settings(self) -> Settings:
        """What `create` takes to make this schema again."""
        return deepcopy(self.searcher()._commit.settings)

    def __len__(self) -> int:
        return self.count()


class ShardedSearcher(Reads):
    """One commit of all shards. Their folders stay on disk for as long as it is alive."""

    def __init__(self, actors: Actors) -> None:
        self._actors = actors
        self._hold = Hold(actors.root)
        self._commit = self._hold.commit
        self._restrictions: tuple[_shards.Restriction, ...] = ()

    def searcher(self) -> Self:
        """Itself."""
        return self

    def _matching(self, filter: str | None) -> list[Any]:
        """For a filter that some shard refuses. It may name a field that only others have, as a search finds out."""
        return self.search(filter=filter, k=max(sum(self._commit.documents), 1), fields=[]).keys

    def _ask(self, read: Read, request: object, shards: Sequence[int] = (), until: float | None = None) -> list[Any]:
        """The replies of some shards, or else of all."""
        root, names = self._actors.root, self._commit.shards
        self._actors.start(len(names))
        packed = message(distances_of(self._commit.settings), self._restrictions, read, request)
        calls = {shard: (f"{root}/{names[shard]}", packed) for shard in shards or range(len(names))}
        return list(self._actors.ask(calls, until).values())

    def _asker(self, deadline: float | None) -> _shards.Ask:
        # Any other is left for the shards to judge.
        until = monotonic() + deadline if isinstance(deadline, int | float) and 0 <= deadline < 2**31 else None
        return partial(self._ask, _shards.serve, until=until)


def get(searcher: Searcher, key: Key) -> dict[str, Any] | None:
    return searcher.get(key)


def count(searcher: Searcher, filter: str | None) -> int:
    return len(searcher) if filter is None else searcher.count(filter)
