"""Creating and changing a sharded index."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

import ray

from .._index import Index
from .._options import Key, Location, Settings
from .._writer import Changes, keys_to_delete
from ..errors import QueryError, SchemaError
from . import _commits, _versions
from ._actors import Actors
from ._commits import Commit
from ._searcher import Reads, ShardedSearcher
from ._tasks import Tasks, gather
from ._transaction import Transaction

MAX_SHARDS = 1024


class ShardedIndex(Reads):
    """A folder of ordinary indexes that acts as one. Every node of the cluster must see it at the same path.

    Each write is atomic across the shards, and each read sees one commit of them all. It pickles as its path and
    options, and all who open it in one cluster share its actors.
    """

    def __init__(
        self,
        path: Location,
        replicas: int = 1,
        actor_options: Mapping[str, Any] | None = None,
        task_options: Mapping[str, Any] | None = None,
    ) -> None:
        require_count("replicas", replicas)
        self._root, self._task_options = Path(path).resolve(), dict(task_options or {})
        self._actors = Actors(self._root, replicas, dict(actor_options or {}))
        self._turn = threading.RLock()
        _commits.latest(self._root)

    @classmethod
    def create(
        cls,
        path: Location,
        *,
        shards: int,
        replicas: int = 1,
        actor_options: Mapping[str, Any] | None = None,
        task_options: Mapping[str, Any] | None = None,
        **settings: Unpack[Settings],
    ) -> Self:
        """Creates an index in a folder that is absent or empty, with the settings of `Index.create`, and opens it."""
        require_count("shards", shards)
        require_count("replicas", replicas)
        with _commits.founding(Path(path)) as staging:
            made = [Index.create(_commits.new_shard(staging, number), **settings) for number in range(shards)]
            _commits.publish(staging, Commit(made[0].settings, [each.path.name for each in made], [0] * shards))
        return cls(path, replicas, actor_options, task_options)

    @classmethod
    def open(
        cls,
        path: Location,
        *,
        replicas: int = 1,
        actor_options: Mapping[str, Any] | None = None,
        task_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """Opens an index, whose first read starts `replicas` actors for each shard.

        Ray's `options()` take `actor_options` for those, and `task_options` for each task that works on a shard.
        """
        return cls(path, replicas, actor_options, task_options)

    @staticmethod
    def exists(path: Location) -> bool:
        """Whether the folder holds a sharded index."""
        return Path(path, _commits.LATEST).is_file()

    @property
    def path(self) -> Path:
        """The folder."""
        return self._root

    def searcher(self) -> ShardedSearcher:
        """The latest commit, for several calls that must agree, as pages do."""
        return ShardedSearcher(self._actors)

    def add(
        self,
        data: Any = None,
        *,
        columns: Mapping[str, Any] | None = None,
        keys: Iterable[Key] | None = None,
        update: bool = False,
        skip_bad: bool = False,
        marker: str | None = None,
        once: str | None = None,
        wait: float = 0.0,
    ) -> Changes:
        """As `Index.add`, on all shards or none. `data` may also be a Ray Dataset; a path must lead to Parquet.

        If one of the latest writes had the same name as `once`, this changes nothing and returns what that one did.
        """
        with self._writing(wait) as write:
            return write.once(once, marker, lambda: write.add(data, columns, keys, update=update, skip_bad=skip_bad))

    def delete(
        self,
        keys: Key | Iterable[Key] | None = None,
        *,
        filter: str | None = None,
        marker: str | None = None,
        once: str | None = None,
        wait: float = 0.0,
    ) -> int:
        """As `Index.delete`, on all shards or none. `once` is as in `add`."""
        listed = keys_to_delete(keys, filter)

        def delete() -> Changes:
            try:
                return write.delete(listed, filter)
            except QueryError:
                if filter is None:
                    raise
                return write.delete(self.searcher()._matching(filter), None)

        with self._writing(wait) as write:
            return write.once(once, marker, delete).deleted

    def reshard(self, shards: int, *, wait: float = 0.0) -> None:
        """Builds the index anew in so many shards, and switches to them in one commit. Reads go on meanwhile."""
        require_count("shards", shards)
        with self._writing(wait) as write:
            write.once(None, None, lambda: write.reshard(shards))
        self._actors.release(but=shards)

    def merge(self, *, purge: bool = False, wait: float = 0.0) -> None:
        """As `Index.merge`, on each shard."""
        with self._writing(wait) as write:
            write.once(None, None, lambda: write.merge(purge))

    def check(self) -> list[dict[str, str]]:
        """As `Index.check`, on each shard."""
        searcher = self.searcher()
        start = partial(Tasks(self._task_options, searcher.settings).on_shard, _versions.checked)
        return list(itertools.chain(*gather(map(start, searcher.shards))))

    def backup(self, destination: Location) -> None:
        """Copies one commit of all shards to a folder that is absent or empty, and that every node sees."""
        searcher = self.searcher()
        start = partial(Tasks(self._task_options, searcher.settings).on_shard, _versions.copied)
        with _commits.founding(Path(destination)) as staging:
            names = gather(start(staging, number, folder) for number, folder in enumerate(searcher.shards))
            _commits.publish(staging, replace(searcher._commit, shards=names))

    def close(self) -> None:
        """Lets go of the actors, as dropping this object does. A later read starts them again."""
        self._actors.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        if ray.is_initialized():
            # Actors end with whoever started them, which should not be a passing task.
            self._actors.start(len(self.shards))
        return type(self), (self._root, self._actors.replicas, self._actors.options, self._task_options)

    def __repr__(self) -> str:
        return f"pivotry.ray.ShardedIndex({str(self._root)!r})"

    @contextmanager
    def _writing(self, wait: float) -> Iterator[Transaction]:
        """This object's threads take turns."""
        with self._turn, _commits.writing(self._root, wait) as staging:
            yield Transaction(staging, self._task_options)


def require_count(name: str, count: int) -> None:
    if type(count) is not int or not 1 <= count <= MAX_SHARDS:
        raise SchemaError(f"`{name}` is a whole number from 1 to {MAX_SHARDS}, not {count!r}")
