"""Deals the rows of an input to the shards, and has each shard add its own."""

import itertools
import os
import tempfile
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import ray
from ray import cloudpickle

from .. import _values
from .._index import Index
from .._native import OWN_KEY
from .._options import Settings
from .._writer import Writer
from ..errors import DataWarning, DocumentError, Error
from . import _inputs
from ._blocks import IN_MEMORY, Block, Rows
from ._commits import require_open
from ._inputs import Portion
from ._keys import by_shard
from ._tasks import ShardError, Tasks, gather, own_errors

# So many rows show what the settings leave open. They are too few to be given pivots, which takes time.
SAMPLE_ROWS = 2000
# The most that one add passes on.
WARNINGS = 100
MIXED_KEYS = "in one add to a sharded index with automatic keys, either every record has its own key or none has"


class Tally(NamedTuple):
    """What the driver learns of some rows that have been dealt."""

    # The digests of each shard's blocks.
    shards: dict[int, list[int]]
    # How many were given an automatic key, and whether any brought its own.
    numbered: int
    has_own_keys: bool
    sample: Block | None


@dataclass(frozen=True)
class Dealer:
    """Splits rows by their keys."""

    # Any shard's folder: it says which field takes bare objects.
    model: Path
    staging: Path
    key_field: str | None
    distances: Mapping[str, str]
    shards: int
    next_key: int
    wants_sample: bool

    def blocks(self, data: Any, columns: Iterable[tuple[str, Any]], origin: str, first_row: int) -> Iterator[Block]:
        rows = Rows(cache(lambda are_vectors: Index(self.model)._field_of_bare(are_vectors)), self.distances, [])
        key_field, columns = self.key_field or OWN_KEY, list(columns)
        if data is not None:
            rows.take(data, key_field, has_keys=any(name == key_field for name, _ in columns))
        rows.take_columns(columns)
        return rows.blocks(origin, first_row)

    def deal(self, blocks: Iterable[Block], before: int) -> tuple[Tally, list[list[Block]]]:
        """Each shard's share of consecutive blocks, which so many rows of the input come `before`."""
        shares: list[list[Block]] = [[] for _ in range(self.shards)]
        numbered, has_own_keys, sample = 0, False, None
        for block in blocks:
            keys = block.keys(self.key_field or OWN_KEY)
            are_numbered = self.key_field is None and keys is None
            if are_numbered:
                first = self.next_key + before + numbered
                numbers = np.arange(first, first + len(block.rows))
                block, keys = block._replace(columns={**block.columns, OWN_KEY: numbers}), numbers.tolist()
                numbered += len(numbers)
            elif self.key_field is None and keys:
                has_own_keys = True
                if any(key is None for key in keys):
                    raise DocumentError(MIXED_KEYS)
            if self.wants_sample and before == 0 and sample is None:
                sample = block.take(np.arange(min(len(block.rows), SAMPLE_ROWS)))
            keys = [None] * len(block.rows) if keys is None else keys
            block = block._replace(digest=zlib.crc32(repr(keys).encode()))
            for shard, places in by_shard(keys, self.shards).items():
                share = block.take(places)
                # Automatic keys are only places, which a shuffled block has too.
                shares[shard].append(share._replace(digest=digest_of(share)) if are_numbered else share)
        digests = {shard: [block.digest for block in share] for shard, share in enumerate(shares) if share}
        return Tally(digests, numbered, has_own_keys, sample), shares


def digest_of(block: Block) -> int:
    buffers: list[Any] = []
    rest = cloudpickle.dumps(block, protocol=5, buffer_callback=buffers.append)  # type: ignore[no-untyped-call]
    return reduce(lambda digest, buffer: zlib.crc32(buffer.raw(), digest), buffers, zlib.crc32(rest))


def deal_portion(dealer: Dealer, source: Any, origin: str, first_row: int, before: int) -> tuple[Any, ...]:
    """Returns a tally or an error, and each shard's share. Ray would log a raised error once for each of those."""
    try:
        require_open(dealer.staging)
        data, columns = _inputs.read(source, origin)
        tally, shares = dealer.deal(dealer.blocks(data, columns.items(), origin, first_row), before)
    except Error as error:
        return error, *[None] * dealer.shards
    return tally, *shares


class Dealt:
    """For each shard, references to its rows in the input's order."""

    def __init__(self, shards: int) -> None:
        self.shares: list[list[Any]] = [[] for _ in range(shards)]
        self.digests: list[list[int]] = [[] for _ in range(shards)]
        self.numbered, self.has_own_keys = 0, False
        self.sample: Block | None = None

    def note(self, tally: Tally, shares: Mapping[int, Any] | Sequence[Any]) -> None:
        for shard, digests in tally.shards.items():
            self.shares[shard].append(shares[shard])
            self.digests[shard] += digests
        self.numbered += tally.numbered
        self.has_own_keys |= tally.has_own_keys
        self.sample = self.sample or tally.sample
        if self.numbered and self.has_own_keys:
            raise DocumentError(MIXED_KEYS)


def deal_portions(tasks: Tasks, dealer: Dealer, portions: Iterable[Portion]) -> Dealt:
    results, before = [], 0
    with own_errors():
        for source, origin, first_row, length in portions:
            if length:
                arguments = (dealer, source, origin, first_row, before)
                results.append(tasks.start(deal_portion, *arguments, num_returns=1 + dealer.shards))
                before += length
    dealt = Dealt(dealer.shards)
    for tally, (_, *shares) in zip(gather(result[0] for result in results), results, strict=True):
        if isinstance(tally, Error):
            raise tally
        dealt.note(tally, shares)
    return dealt


def deal(tasks: Tasks, dealer: Dealer, data: Any, columns: Sequence[tuple[str, Any]]) -> Dealt:
    """Tasks read files and Datasets. What is in this process already is split here."""
    is_path = isinstance(data, str | os.PathLike)
    if is_path or _values.is_instance(data, "ray.data", "Dataset"):
        if columns:
            raise DocumentError("a file or a Dataset takes no `columns` or `keys`")
        return deal_portions(tasks, dealer, _inputs.of_parquet(data) if is_path else _inputs.of_dataset(data))
    if data is None and not columns:
        raise DocumentError("there is nothing to add; give `data` or `columns`")
    dealt = Dealt(dealer.shards)
    for block in dealer.blocks(data, columns, IN_MEMORY, 0):
        tally, shares = dealer.deal([block], int(block.rows[0]))
        dealt.note(tally, {shard: ray.put(shares[shard]) for shard in tally.shards})
    return dealt


def add(
    writer: Writer, digests: list[int], *shares: list[Block], update: bool = False, skip_bad: bool = False
) -> tuple[int, list[str]]:
    """Returns how many rows were skipped, and the warnings."""
    # Ray makes lost rows anew, and other shards may have taken theirs from the first making.
    if [block.digest for block in itertools.chain(*shares)] != digests:
        raise ShardError("a lost block of the input had other rows when Ray made it again; add a Dataset that repeats")
    skipped, messages = 0, []
    for block in itertools.chain(*shares):
        with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
            try:
                skipped += writer.add(block.data, columns=block.columns, update=update, skip_bad=skip_bad).skipped
            except DocumentError as error:
                raise DocumentError(block.located(str(error))) from None
        messages += [block.located(str(each.message)) for each in caught if each.category is DataWarning]
        del messages[WARNINGS + 1 :]
    return skipped, messages


def completed(settings: Settings, sample: Block, *, skip_bad: bool) -> Settings:
    """What a single index would make of the first rows. Left to itself, each shard might infer something else."""
    with tempfile.TemporaryDirectory() as folder:
        index = Index.create(folder, **settings)
        with index.writer(progress=False) as writer:
            add(writer, [sample.digest], [sample], skip_bad=skip_bad)
        return index.settings
