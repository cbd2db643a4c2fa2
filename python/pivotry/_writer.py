"""Changing an index."""

import contextlib
import functools
import operator
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from . import _native
from ._options import Key
from ._progress import Progress
from .errors import DocumentError, QueryError, StateError, _warn

T = TypeVar("T")


class Changes(NamedTuple):
    """What a call did. One key that is written thrice is added once and replaced twice."""

    added: int = 0
    replaced: int = 0
    deleted: int = 0
    skipped: int = 0
    keys: range = range(0)
    """The automatic keys that an add gave its records, in order, unless it skipped any."""


class Writer:
    """Adds, replaces and deletes documents. Searchers see nothing of it until `commit`, and then all.

    As a context manager it commits if its block ends well, rolls back if not, and closes. Threads take turns in it.
    After a failure to write, or Ctrl-C within a call, its uncommitted changes may be gone, and it raises `StateError`.
    """

    def __init__(self, index: _native.Searcher, wait: float, threads: int | None, progress: bool | None) -> None:
        self._native = _native.Writer(index, wait, threads)
        self._turn = threading.RLock()
        self._progress = Progress(progress)
        self._native.tick = self._progress.advance
        self._key_field, distances = index._outline
        self._field_of_bare = functools.cache(index._field_of_bare)
        self._distances = dict(distances)
        self._of_values = [name for name, distance in self._distances.items() if distance.startswith("custom(python:")]
        self._is_torn = False
        # A merge may need Python's distance, and so must end before the interpreter does.
        self._finalizer = weakref.finalize(self, _abandon, self._native)

    def add(
        self,
        data: Any = None,
        *,
        columns: Mapping[str, Any] | None = None,
        keys: Iterable[Key] | None = None,
        update: bool = False,
        skip_bad: bool = False,
    ) -> Changes:
        """Adds records, each in place of any document with its key.

        `data` is a dict, an iterable of dicts, an Arrow, pandas or Polars table, or the path of a file or folder. In an
        index of one similarity field it may also be bare objects: a NumPy array, a SciPy matrix or a list. Row i of
        each of the `columns`, and of `keys`, joins record i. With `update`, a record changes only the fields that it
        has.

        A bad record raises `DocumentError`, or with `skip_bad` gives a warning. After a call that fails partway, the
        writer refuses to add or commit until `rollback`, so a part of its records is never committed.
        """
        with self._turn:
            native = self._native
            before, first_key = native.changes, native.next_key
            self._require_whole()
            try:
                skipped = self._add(data, columns, keys, (update, skip_bad))
            except BaseException:
                with contextlib.suppress(StateError):
                    self._is_torn = native.changes != before
                raise
            added, replaced, deleted = map(operator.sub, native.changes, before)
            are_automatic = (
                self._key_field is keys is None and not skipped and native.next_key - first_key == added + replaced
            )
            return Changes(
                added, replaced, deleted, skipped, range(first_key, native.next_key) if are_automatic else range(0)
            )

    def delete(self, keys: Key | Iterable[Key] | None = None, *, filter: str | None = None) -> int:
        """Deletes the documents that have these keys, or that match a filter, and returns their number."""
        with self._turn:
            listed = keys_to_delete(keys, filter)
            if filter is None:
                return self._native.delete(listed)
            return self._during("deleting", lambda: self._native.delete_matching(filter))

    def commit(self, marker: str | None = None) -> Changes:
        """Makes every change since the last commit durable and visible, all at once and with a `marker`."""
        with self._turn:
            self._require_whole()
            changes = Changes(*self._native.changes)
            self._during("building the index and committing", lambda: self._native.commit(marker))
            return changes

    def rollback(self) -> None:
        """Discards every change since the last commit."""
        with self._turn:
            self._native.rollback()
            self._is_torn = False

    def close(self) -> None:
        """Discards what is uncommitted, waits for merges, and lets the next writer in."""
        with self._turn:
            self._during("merging segments", self._native.close)
            self._finalizer.detach()

    @property
    def marker(self) -> str | None:
        """The last that was committed, by this writer or an earlier one."""
        with self._turn:
            return self._native.marker

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and self._finalizer.alive:
                self.commit()
        finally:
            self.close()

    def _require_whole(self) -> None:
        if self._is_torn:
            raise StateError("an add failed partway, so the transaction must be rolled back; or use `skip_bad`")

    def _add(
        self, data: Any, columns: Mapping[str, Any] | None, keys: Iterable[Key] | None, how: tuple[bool, bool]
    ) -> int:
        key_field = self._key_field or _native.OWN_KEY
        if isinstance(data, str | os.PathLike):
            if columns is not None or keys is not None:
                raise DocumentError("a file takes no `columns` or `keys`")
            return self._during("adding", lambda: self._native.add_path(Path(data), how))
        if type(data) is dict and columns is keys is None and type(data.get(key_field)) in (int, str):
            # One record, as loops give them, is spared the rest.
            return self._native.add("data", iter([([], [data])]), self._of_values, how)
        # NumPy takes long to import, and the command does without it.
        from ._data import Source

        if data is None and not columns:
            raise DocumentError("there is nothing to add; give `data` or `columns`")
        source = Source(self._field_of_bare, self._distances, self._of_values)
        if data is not None:
            source.take(data, key_field, has_keys=keys is not None)
        source.take_columns([*([] if keys is None else [(key_field, keys)]), *(columns or {}).items()])
        chunks = source.chunks(self._progress.advance)
        return self._during("adding", lambda: self._native.add("data", chunks, self._of_values, how), source.length)

    def _during(self, activity: str, work: Callable[[], T], total: int | None = None) -> T:
        self._progress.begin(activity, total)
        try:
            return work()
        finally:
            self._progress.end()


def keys_to_delete(keys: Key | Iterable[Key] | None, filter: str | None) -> list[Any]:
    """As a list, which is empty if the filter is given in their place."""
    if (keys is None) == (filter is None):
        raise QueryError("give either `keys` or `filter`")
    if keys is None:
        return []
    return [keys] if isinstance(keys, str | bytes) or not isinstance(keys, Iterable) else list(keys)


def _abandon(writer: _native.Writer) -> None:
    """Closes one that was left open, unless a thread is still using it or it is a parent's."""
    with contextlib.suppress(RuntimeError):
        has_changes = any(writer.changes)
        writer.close()
        if has_changes:
            _warn("a writer was dropped with changes that it had not committed; use it in a `with` block")
