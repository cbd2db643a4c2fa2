"""Tasks that make a shard's next version. Each attempt has a folder of its own, so Ray may run one twice."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from .. import _native
from .._index import Index
from .._options import Settings
from .._writer import Changes, Writer
from ..errors import NoIndexError
from ._blocks import ROWS_IN_A_BLOCK
from ._commits import SHARED, new_shard

# For the lock of a shard, which another attempt holds while it links the files.
PATIENCE_SECONDS = 60

# Takes a writer and the task's other arguments. Returns how many rows it skipped, and its warnings.
Edit = Callable[..., tuple[int, list[str]]]


class Version(NamedTuple):
    """A shard that is on disk, and that no commit names yet."""

    name: str
    settings: Settings
    documents: int
    next_key: int = 0
    changes: Changes = Changes()
    warnings: tuple[str, ...] = ()


def opened(folder: Path) -> Index:
    try:
        return Index(folder)
    except NoIndexError as error:
        raise NoIndexError(f"{error}; {SHARED}") from None


def described(index: Index) -> Version:
    return Version(index.path.name, index.settings, len(index))


def forked(source: Path, folder: Path) -> Index:
    """A copy that takes no space. An index replaces its files but never changes one, so two can share them."""
    index = opened(source)
    # The lock keeps the files still.
    with closing(index.writer(wait=PATIENCE_SECONDS, threads=1)):
        for file in source.iterdir():
            if file.is_file() and not file.name.startswith("."):
                os.link(file, folder / file.name)
    return Index(folder)


def edited(
    staging: Path, number: int, start: Path | Settings, threads: int | None, edit: Edit, *arguments: Any
) -> Version:
    """Edits a copy of a shard, or a new index with some settings."""
    folder = new_shard(staging, number)
    index = forked(start, folder) if isinstance(start, Path) else Index.create(folder, **start)
    with closing(index.writer(threads=threads, progress=False)) as writer:
        skipped, warnings = edit(writer, *arguments)
        changes, next_key = writer.commit()._replace(skipped=skipped), writer._native.next_key
    return described(index)._replace(next_key=next_key, changes=changes, warnings=tuple(warnings))


def delete(writer: Writer, keys: list[Any] | None, filter: str | None) -> tuple[int, list[str]]:
    writer.delete(keys, filter=filter)
    return 0, []


def merged(staging: Path, number: int, source: Path, threads: int | None, purge: bool) -> Version:
    index = forked(source, new_shard(staging, number))
    index.merge(purge=purge, threads=threads)
    return described(index)


def copied(staging: Path, number: int, source: Path) -> str:
    folder = new_shard(staging, number)
    opened(source).backup(folder)
    return folder.name


def checked(source: Path) -> list[dict[str, str]]:
    return [{**damage, "file": str(source / damage["file"])} for damage in _native.check(source)]


def documents(source: Path) -> Iterator[list[dict[str, Any]]]:
    rest = opened(source).documents()
    while block := list(itertools.islice(rest, ROWS_IN_A_BLOCK)):
        yield block
