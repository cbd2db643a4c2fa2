"""An index: its folder, its writer and its upkeep."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, Unpack

from . import _native
from ._options import Key, Location, Settings
from ._searcher import Searcher
from ._writer import Changes, Writer
from .errors import NotEmptyError, QueryError


class Index(Searcher):
    """A folder of documents. Each of its searches sees the latest commit, whichever process made it.

    It has at most one writer and any number of readers, across threads and processes. It pickles as its path, and can
    be used after a fork.
    """

    _turns: dict[int, threading.RLock]

    def __init__(self, path: Location) -> None:
        self._turns = {}

    @classmethod
    def create(cls, path: Location, **settings: Unpack[Settings]) -> Self:
        """Creates an index in a folder that is absent or empty."""
        _native.create(path, _spelt(settings))
        return cls(path)

    @classmethod
    def open(cls, path: Location) -> Self:
        """Opens an index. Searching it needs no right to write."""
        return cls(path)

    @classmethod
    def open_or_create(cls, path: Location, **settings: Unpack[Settings]) -> Self:
        """Opens the index if there is one, and gives it the fields that it lacks. Any other difference is an error."""
        if not cls.exists(path):
            try:
                return cls.create(path, **settings)
            except NotEmptyError:
                if not cls.exists(path):
                    raise
        index = cls(path)
        _native.require(index, _spelt(settings))
        return index

    @staticmethod
    def exists(path: Location) -> bool:
        """Whether the folder holds an index."""
        return _native.exists(path)

    @property
    def path(self) -> Path:
        """The folder."""
        return self._path

    def searcher(self) -> Searcher:
        """The latest commit, for several calls that must agree, as pages do."""
        return Searcher(self)

    def writer(self, *, wait: float = 0.0, threads: int | None = None, progress: bool | None = None) -> Writer:
        """Opens the writer, for a `with` block. It waits up to `wait` seconds for another to close.

        It builds on a thread a core, unless `threads` says otherwise. Long calls show their `progress` on a terminal
        and in a notebook, unless that is true or false.
        """
        return Writer(self, wait, threads, progress)

    def add(
        self,
        data: Any = None,
        *,
        columns: Mapping[str, Any] | None = None,
        keys: Iterable[Key] | None = None,
        update: bool = False,
        skip_bad: bool = False,
        marker: str | None = None,
        wait: float = 0.0,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Changes:
        """Does `Writer.add` and commits: all of it, or none."""
        with self._writing(wait, threads, progress) as writer:
            changes = writer.add(data, columns=columns, keys=keys, update=update, skip_bad=skip_bad)
            writer.commit(marker)
            return changes

    def delete(
        self,
        keys: Key | Iterable[Key] | None = None,
        *,
        filter: str | None = None,
        marker: str | None = None,
        wait: float = 0.0,
    ) -> int:
        """Does `Writer.delete` and commits."""
        with self._writing(wait) as writer:
            deleted = writer.delete(keys, filter=filter)
            writer.commit(marker)
            return deleted

    def merge(self, *, purge: bool = False, wait: float = 0.0, threads: int | None = None) -> None:
        """Merges all segments into one. With `purge` it builds anew, so that no byte of a deleted document is left."""
        with self._writing(wait, threads) as writer:
            writer._during("merging segments", lambda: writer._native.merge(purge))

    def reindex(
        self, *, drop: Sequence[str] = (), wait: float = 0.0, threads: int | None = None, **settings: Unpack[Settings]
    ) -> None:
        """Builds the index anew with other settings, without the fields to `drop`, and switches in one commit."""
        dropped = [drop] if isinstance(drop, str) else list(drop)
        with self._writing(wait, threads) as writer:
            writer._during("building the index anew", lambda: writer._native.reindex(_spelt(settings), dropped))

    def check(self) -> list[dict[str, str]]:
        """Reads all of the latest commit, and returns {"file", "cause"} for each damaged file."""
        return _native.check(self.path)

    def repair(self, *, accept_loss: bool = False, wait: float = 0.0) -> dict[str, Any]:
        """Rebuilds what is damaged, and returns {"rebuilt", "remaining", "losses"}.

        A segment that would lose anything is left as it is, unless `accept_loss` is true.
        """
        with self._writing(wait) as writer:
            return writer._during("checking and rebuilding", lambda: writer._native.repair(accept_loss))

    def backup(self, destination: Location) -> None:
        """Copies the latest commit to a folder that is absent or empty, which is then an index."""
        _native.backup(self, destination)

    def export(self, file: Location, *, field: str | None = None, surrogate: str | None = None) -> dict[str, Any]:
        """Writes the documents to a .jsonl or .parquet file, or a `field`'s vectors to a .npy, as the command does."""
        return self._command("export", {"field": field, "surrogate": surrogate}, file)

    def evaluate(
        self,
        field: str | None = None,
        queries: Any = None,
        *,
        k: int = 10,
        recall: Sequence[float] | None = None,
        methods: Sequence[str] | None = None,
        sample: int = 1000,
        calibrate: bool = False,
        plot: Location | None = None,
    ) -> dict[str, Any]:
        """Measures recall against speed as `pivotry eval` does, on an array or a file of `queries`, or on documents.

        With `calibrate`, the field's recall targets then hold for queries like these.
        """
        lists = {"recall": recall, "method": [methods] if isinstance(methods, str) else methods}
        flags: dict[str, object] = {name: ",".join(map(str, items)) for name, items in lists.items() if items}
        flags |= {"k": k, "sample": sample, "calibrate": calibrate, "plot": plot}
        if queries is None:
            return self._command("eval", flags | {"field": field})
        if field is None:
            raise QueryError("`queries` need their `field`")
        with tempfile.TemporaryDirectory() as folder:
            file = queries if isinstance(queries, str | os.PathLike) else _saved(queries, Path(folder))
            return self._command("eval", flags | {"queries": f"{field}={os.fspath(file)}"})

    def uncalibrate(self, field: str | None = None) -> None:
        """Removes the calibration that `evaluate` stored."""
        self._command("eval", {"field": field, "uncalibrate": True})

    def set_filter_cache(self, size: int) -> None:
        """Sets the most bytes that this object's cache of filters may hold: 128 MiB at first."""
        self._set_filter_cache(size)

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)

    def __repr__(self) -> str:
        return f"pivotry.Index({str(self.path)!r})"

    @contextlib.contextmanager
    def _writing(self, wait: float, threads: int | None = None, progress: bool | None = None) -> Iterator[Writer]:
        """This object's threads take turns. A fork may copy a lock that is held, so each process has its own."""
        with (
            self._turns.setdefault(os.getpid(), threading.RLock()),
            contextlib.closing(self.writer(wait=wait, threads=threads, progress=progress)) as writer,
        ):
            yield writer

    def _command(self, name: str, flags: Mapping[str, object], *paths: Location) -> dict[str, Any]:
        arguments = [name, "--json"]
        for flag, value in flags.items():
            if value is not None and value is not False:
                dashes = "-" if len(flag) == 1 else "--"
                arguments.append(f"{dashes}{flag}" if value is True else f"{dashes}{flag}={value}")
        return _native.command([*arguments, "--", str(self.path), *(os.fspath(path) for path in paths)])


def _spelt(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a schema file spells them, with hyphens in the names of settings but not of fields."""

    def hyphenated(value: Any) -> Any:
        is_table = isinstance(value, Mapping)
        return {name.replace("_", "-"): hyphenated(member) for name, member in value.items()} if is_table else value

    spelt = {name.replace("_", "-"): value for name, value in settings.items() if value is not None}
    if isinstance(spelt.get("similar"), Mapping):
        spelt["similar"] = {name: hyphenated(field) for name, field in spelt["similar"].items()}
    return spelt


def _saved(queries: Any, folder: Path) -> Path:
    import json

    import numpy as np

    from . import _data, _values

    rows = _data.queries(queries, as_matrix=True)
    if isinstance(rows, np.ndarray):
        np.save(folder / "queries.npy", rows)
        return folder / "queries.npy"
    lines = (json.dumps(row, default=_values.as_json) + "\n" for row in rows)
    (folder / "queries.jsonl").write_text("".join(lines))
    return folder / "queries.jsonl"
