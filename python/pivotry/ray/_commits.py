"""The file that names the shards of a commit, and the removal of those that no commit needs.

A write never changes a shard that a commit names. It makes a new folder, and then replaces this one file.
"""

import fcntl
import json
import os
import re
import shutil
import uuid
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import filelock

from .._options import Settings
from ..errors import DamageError, LockedError, NoIndexError, NotEmptyError, _warn

FORMAT = 1
LATEST = "shards.json"
SHARED = "every node must see the index's folder at this path"
LOCK = ".writer.lock"
STAGING = ".staged-"
SHARD = re.compile(r"shard-\d+-[0-9a-f]{12}")


@dataclass(frozen=True)
class Commit:
    """What `shards.json` holds."""

    settings: Settings
    shards: list[str]
    documents: list[int]
    next_key: int = 0
    marker: str | None = None
    # What the latest writes that had a `once` returned, the oldest first.
    receipts: dict[str, Any] = field(default_factory=dict)

    def sealed(self) -> bytes:
        body = json.dumps({"format": FORMAT, **vars(self)}).encode()
        return b'{"checksum": "%08x", "commit": %s}\n' % (zlib.crc32(body), body)


@lru_cache(maxsize=8)
def parse(sealed: bytes, path: Path) -> Commit:
    parts = re.fullmatch(rb'\{"checksum": "([0-9a-f]{8})", "commit": (.*)\}\n', sealed)
    if not parts or int(parts[1], 16) != zlib.crc32(parts[2]):
        raise DamageError(f"{path} is damaged: it fails its checksum")
    members = json.loads(parts[2])
    if (found := members.pop("format")) != FORMAT:
        raise DamageError(f"{path} has format {found}, and this version of pivotry reads format {FORMAT}")
    if not all(map(SHARD.fullmatch, members["shards"])):
        raise DamageError(f"{path} is damaged: it names a folder that is no shard")
    return Commit(**members)


def new_shard(staging: Path, number: int) -> Path:
    """An empty folder that no other attempt at this shard will choose."""
    require_open(staging)
    folder = staging / f"shard-{number:03}-{uuid.uuid4().hex[:12]}"
    folder.mkdir()
    return folder


def require_open(staging: Path) -> None:
    if not staging.is_dir():
        raise NoIndexError(
            f"there is no {staging}, so either its write has failed or this node cannot see it; {SHARED}"
        )


class Hold:
    """Keeps the shards of the latest commit on disk, for as long as it is alive."""

    def __init__(self, root: Path) -> None:
        path = root / LATEST
        while True:
            try:
                file = path.open("rb", buffering=0)
            except (FileNotFoundError, NotADirectoryError):
                raise NoIndexError(f"there is no sharded index at {root}") from None
            self.release = weakref.finalize(self, file.close)
            fcntl.flock(file, fcntl.LOCK_SH)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                break
            # A writer has replaced it, and may have swept its shards before the lock was taken.
            self.release()
        self.commit = parse(file.readall(), path)


def latest(root: Path) -> Commit:
    return Hold(root).commit


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(staging: Path, commit: Commit) -> None:
    """Moves the commit's new shards out of the write's folder, and then makes it the latest."""
    root = staging.parent
    for name in commit.shards:
        if not (root / name).exists():
            (staging / name).rename(root / name)
    path, draft = root / LATEST, staging / LATEST
    draft.write_bytes(commit.sealed())
    sync(draft)
    sync(root)
    if path.exists():
        # Under this name the sweep can tell whether a searcher still holds it.
        os.link(path, root / f".retired-{uuid.uuid4().hex}")
    draft.replace(path)
    sync(root)


def sweep(root: Path) -> None:
    """Removes the shards that neither the latest commit names, nor one that a searcher holds."""
    needed = set(latest(root).shards)
    # A writer may have died between its rename and its sync.
    sync(root)
    for retired in root.glob(".retired-*"):
        with retired.open("r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                needed.update(parse(file.read(), retired).shards)
            else:
                retired.unlink()
    for folder in root.iterdir():
        if SHARD.fullmatch(folder.name) and folder.name not in needed:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def writing(root: Path, wait: float) -> Iterator[Path]:
    """Shuts out other writers until it or the process ends, and gives a folder in which to stage shards."""
    try:
        lock = filelock.FileLock(root / LOCK).acquire(timeout=max(wait, 0))
    except filelock.Timeout:
        raise LockedError(f"another writer is changing {root}; pass `wait` to wait for it") from None
    with lock:
        discard_staged(root)
        staging = root / f"{STAGING}{uuid.uuid4().hex}"
        staging.mkdir()
        try:
            yield staging
        finally:
            # An exception would invite the repetition of a write that may stand.
            try:
                discard_staged(root)
                # Every call reports a damaged commit, and nothing may be removed on its word.
                with suppress(NoIndexError, DamageError):
                    sweep(root)
            except OSError as error:
                _warn(f"old shards could not be removed, which the next write will try again: {error}")


def discard_staged(root: Path) -> None:
    for staging in list(root.glob(f"{STAGING}*")):
        # A task that has outlived its write then fails at its next file, and cannot race with the removal.
        shutil.rmtree(staging.rename(root / f"{STAGING}{uuid.uuid4().hex}"), ignore_errors=True)


@contextmanager
def founding(path: Path) -> Iterator[Path]:
    """The same for a first commit, in a folder that is absent or empty."""
    root = path.resolve()
    root.mkdir(parents=True, exist_ok=True)

    def require_empty() -> None:
        if any(not file.name.startswith((LOCK, STAGING)) for file in root.iterdir()):
            raise NotEmptyError(f"{root} is not empty")

    # The first look keeps the lock's file out of a stranger's folder.
    require_empty()
    with writing(root, 0) as staging:
        require_empty()
        sync(root.parent)
        yield staging
