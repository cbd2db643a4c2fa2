"""Reading one commit of an index."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast

from . import _native
from ._native import Hits
from ._options import JoinOptions, Key, SearchOptions, Settings
from ._tables import Pairs
from .errors import KeyNotFoundError, QueryError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Weigh = Literal["uniform", "distance"]


class ByKey:
    """Reads as a dict of documents does, by its `get`."""

    __slots__ = ()

    def get(self, key: Key) -> dict[str, Any] | None:
        """The document with this key, or None."""
        raise NotImplementedError

    def __getitem__(self, key: Key) -> dict[str, Any]:
        document = self.get(key)
        if document is None:
            raise KeyNotFoundError(f"there is no document with key {key!r}")
        return document

    def __contains__(self, key: Key) -> bool:
        return self.get(key) is not None

    def __bool__(self) -> bool:
        return True

    # Python would otherwise iterate by the keys 0, 1, 2 and so on.
    __iter__ = None


class Searcher(_native.Searcher, ByKey):
    """One commit of an index, which later commits leave as it is. Any number of threads may share it."""

    __slots__ = ()

    def search_batch(
        self,
        field: str,
        queries: Any,
        *,
        near: Mapping[str, Any] | None = None,
        threads: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> tuple["NDArray[Any]", "NDArray[Any]"]:
        """Searches a field for each of the `queries`, on a thread a core unless `threads` says otherwise.

        Returns the keys and the distances, each with a row for each query. A row of fewer than `k` hits is padded with
        -1 (None among text keys) and with infinity. The options, and any other fields' `near`, hold for every query.
        """
        return _native.search_batch(self, field, queries, {"near": near, "threads": threads, **options})

    def search_many(
        self,
        field: str,
        queries: Any,
        *,
        near: Mapping[str, Any] | None = None,
        threads: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[Hits]:
        """The same, with each query's hits as `search` gives them."""
        return _native.search_many(self, field, queries, {"near": near, "threads": threads, **options})

    def join(self, field: str | None = None, other: "Searcher | None" = None, **options: Unpack[JoinOptions]) -> Pairs:
        """The pairs of similar documents, within this index or between it and an `other`.

        Each document is paired with its `k` nearest, or with all within `radius`. A self-join gives each pair once,
        with the lower key on the left.
        """
        return Pairs(*_native.Join(self, other, {"field": field, **options}).pairs())

    def groups(self, field: str | None = None, **options: Unpack[JoinOptions]) -> list[Hits]:
        """The groups of two or more documents that chains of a self-join's pairs connect, the largest first."""
        return _native.Join(self, None, {"field": field, **options}).groups()

    def reverse(
        self,
        field: str | None = None,
        queries: Any = None,
        *,
        like: Iterable[Key] | None = None,
        other: "Searcher | None" = None,
        **options: Unpack[JoinOptions],
    ) -> list[Hits]:
        """For each of the `queries`, or of the documents in `like`, those that have it among their `k` nearest.

        With an `other`, the neighbours are its documents.
        """
        from . import _data

        if (queries is None) == (like is None) or isinstance(like, str):
            raise QueryError("give either a list of `queries` or a list of keys as `like`")
        sought = _data.queries(queries, as_matrix=False) if like is None else list(like)
        return _native.Join(self, other, {"field": field, **options}).reverse(sought, like is not None)

    def label(
        self, by: str, near: Any = None, *, weigh: Weigh = "uniform", **options: Unpack[SearchOptions]
    ) -> list[dict[str, Any]]:
        """The votes of a search's hits for their values in the field `by`, as {"label", "confidence", "votes"}.

        The winner comes first. With `weigh="distance"`, a vote weighs one over the voter's distance.
        """
        return _native.label(self, near, by, _is_by_distance(weigh), dict(options))

    def label_batch(
        self,
        by: str,
        field: str,
        queries: Any,
        *,
        weigh: Weigh = "uniform",
        threads: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[list[dict[str, Any]]]:
        """The same for each of the `queries`."""
        return _native.label_batch(self, field, queries, by, _is_by_distance(weigh), {"threads": threads, **options})

    def restricted(self, filter: str) -> "Searcher":
        """A searcher of this commit that acts as if there were only the documents that match, for access control."""
        return self._restricted(filter, None)

    def _restricted(self, filter: str, among: bytes | None) -> "Searcher":
        if not isinstance(filter, str):
            raise QueryError(f"a restriction is a filter's text, not {filter!r}")
        return Searcher(self, filter, among)

    @property
    def settings(self) -> Settings:
        """What `Index.create` takes to make this schema again."""
        return cast(Settings, {name.replace("-", "_"): value for name, value in self._settings.items()})

    def __repr__(self) -> str:
        return f"<pivotry.Searcher of {len(self)} documents>"


def _is_by_distance(weigh: str) -> bool:
    if weigh not in ("uniform", "distance"):
        raise QueryError(f'`weigh` is "uniform" or "distance", not {weigh!r}')
    return weigh == "distance"
