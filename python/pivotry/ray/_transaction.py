"""One write: tasks make new versions of the shards that it touches, and one commit names them all."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .._native import OWN_KEY
from .._options import Key, Settings
from .._writer import Changes
from ..errors import DamageError, DocumentError, SchemaError, _warn
from . import _commits, _loading, _versions
from ._blocks import ROWS_IN_A_BLOCK, take
from ._inputs import Portion
from ._keys import by_shard
from ._loading import WARNINGS, Dealer, Dealt
from ._tasks import Tasks, gather
from ._versions import Edit, Version

MARKER_BYTES = 64 << 10
ONCE_BYTES = 200
RECEIPTS = 1000


class Transaction:
    """Its caller holds the index's lock."""

    def __init__(self, staging: Path, task_options: Mapping[str, Any]) -> None:
        self.staging, self.root = staging, staging.parent
        self.base = self.next = _commits.latest(self.root)
        self.folders = [self.root / name for name in self.base.shards]
        self.warnings: list[str] = []
        self.tasks = Tasks(task_options, self.base.settings)

    def once(self, name: str | None, marker: str | None, write: Callable[[], Changes]) -> Changes:
        """Writes and commits, unless a write of this name has done so."""
        require_text("once", name, ONCE_BYTES)
        require_text("marker", marker, MARKER_BYTES)
        receipts = self.base.receipts
        if name in receipts:
            added, replaced, deleted, skipped, first_key, end_key = receipts[name]
            return Changes(added, replaced, deleted, skipped, range(first_key, end_key))
        changes = write()
        if name is not None:
            receipt = [*changes[:4], changes.keys.start, changes.keys.stop]
            receipts = dict([*receipts.items(), (name, receipt)][-RECEIPTS:])
        marker = self.base.marker if marker is None else marker
        _commits.publish(self.staging, replace(self.next, marker=marker, receipts=receipts))
        return changes

    def add(
        self, data: Any, columns: Mapping[str, Any] | None, keys: Iterable[Key] | None, *, update: bool, skip_bad: bool
    ) -> Changes:
        settings, first_key = self.base.settings, self.base.next_key
        given = [*([] if keys is None else [(settings.get("key") or OWN_KEY, keys)]), *(columns or {}).items()]
        dealer = self.dealer(len(self.folders), wants_sample=not any(self.base.documents))
        dealt = _loading.deal(self.tasks, dealer, data, given)
        fresh = dealt.sample and _loading.completed(settings, dealt.sample, skip_bad=skip_bad)
        changes = self.load(dealt, partial(_loading.add, update=update, skip_bad=skip_bad), fresh)
        for message in self.warnings[:WARNINGS]:
            _warn(message)
        if len(self.warnings) > WARNINGS:
            _warn("there are more warnings than these")
        is_whole = dealt.numbered and not changes.skipped
        return changes._replace(keys=range(first_key, first_key + dealt.numbered)) if is_whole else changes

    def delete(self, keys: list[Any], filter: str | None) -> Changes:
        shares: Mapping[int, list[Any] | None] = dict.fromkeys(range(len(self.folders)))
        if filter is None:
            shares = {shard: take(keys, places) for shard, places in by_shard(keys, len(self.folders)).items()}
        return self.edit(_versions.delete, {shard: (share, filter) for shard, share in shares.items()})

    def reshard(self, shards: int, settings: Settings | None = None) -> Changes:
        dealt = _loading.deal_portions(self.tasks, self.dealer(shards), self.portions())
        self.next = replace(self.base, shards=[""] * shards, documents=[0] * shards)
        changes = self.load(dealt, _loading.add, settings or self.base.settings)
        if (after := sum(self.next.documents)) != (before := sum(self.base.documents)):
            raise DamageError(f"the shards of {self.root} should hold {before} documents, but hold {after}")
        return changes

    def merge(self, purge: bool) -> Changes:
        start = partial(self.tasks.on_shard, _versions.merged, self.staging)
        if purge and any("pinned-pivots" in field for field in self.base.settings["similar"].values()):
            # Pins are copies of objects, which each shard would replace in its own way. All take the first one's.
            (first,) = gather([start(0, self.folders[0], self.tasks.threads, purge)])
            return self.reshard(len(self.folders), first.settings)
        return self.adopt(
            {shard: start(shard, each, self.tasks.threads, purge) for shard, each in enumerate(self.folders)}
        )

    def dealer(self, shards: int, *, wants_sample: bool = False) -> Dealer:
        key_field = self.base.settings.get("key")
        similar: Mapping[str, Any] = self.base.settings["similar"]
        distances = {name: field["distance"] for name, field in similar.items()}
        return Dealer(self.folders[0], self.staging, key_field, distances, shards, self.base.next_key, wants_sample)

    def portions(self) -> Iterator[Portion]:
        """All the documents, taken from each shard in turn."""
        streams = [self.tasks.on_shard(_versions.documents, folder) for folder in self.folders]
        for blocks in itertools.zip_longest(*streams):
            for folder, block in zip(self.folders, blocks, strict=True):
                if block is not None:
                    yield Portion(block, str(folder), 0, ROWS_IN_A_BLOCK)

    def load(self, dealt: Dealt, add: Edit, fresh: Settings | None) -> Changes:
        """With `fresh` settings, every shard starts empty."""
        shares = {shard: [dealt.digests[shard], *share] for shard, share in enumerate(dealt.shares) if share or fresh}
        return self.edit(add, shares, fresh)

    def edit(self, edit: Edit, arguments: Mapping[int, Iterable[Any]], fresh: Settings | None = None) -> Changes:
        def start(shard: int) -> Any:
            common = (self.staging, shard, fresh or self.folders[shard], self.tasks.threads)
            return self.tasks.on_shard(_versions.edited, *common, edit, *arguments[shard])

        self.next = replace(self.next, settings=fresh or self.base.settings)
        return self.adopt({shard: start(shard) for shard in arguments})

    def adopt(self, results: Mapping[int, Any]) -> Changes:
        """Waits for the tasks, and puts the versions that they made into the next commit."""
        versions: list[Version] = gather(results.values())
        names, documents = list(self.next.shards), list(self.next.documents)
        for shard, version in zip(results, versions, strict=True):
            if version.settings != self.next.settings:
                raise SchemaError(f"shard {shard} would have {version.settings}, and the rest {self.next.settings}")
            names[shard], documents[shard] = version.name, version.documents
        self.warnings += [message for version in versions for message in version.warnings]
        next_key = max([self.base.next_key, *(version.next_key for version in versions)])
        self.next = replace(self.next, shards=names, documents=documents, next_key=next_key)
        totals: list[Any] = [sum(counts) for counts in zip(*(each.changes[:4] for each in versions), strict=True)]
        return Changes(*totals)


def require_text(name: str, text: object, limit: int) -> None:
    if text is not None and not (isinstance(text, str) and len(text.encode()) <= limit):
        raise DocumentError(f"`{name}` is a string of up to {limit} bytes")
