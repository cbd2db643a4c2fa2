"""A plain index, one shard and two, with one thread for each index."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from harness import sets
from harness.driven import BaseWorkshop
from harness.objects import FIELD
from harness.ray.cluster import local_cluster
from harness.ray.report import CASE, RECALL
from harness.recall import mean_recall
from harness.results import Entry, K, SetResult
from harness.timing import Pass, padded, race, timed
from harness.vectors import Vectors
from pivotry import Index, Settings
from pivotry.ray import ShardedIndex

PLAIN, ONE, TWO = "`Index`", "1 shard", "2 shards"
ROWS_IN_A_GROUP = 50_000
OBJECT_STORE_BYTES = 2 << 30
ROUNDS, WRITES = 5, 21


def write_parquet(vectors: Vectors, file: Path) -> None:
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    table = pa.table({"id": np.arange(len(vectors)), FIELD: lists})
    pyarrow.parquet.write_table(table, file, row_group_size=ROWS_IN_A_GROUP)


def singly(index: Index | ShardedIndex, queries: Vectors) -> Pass:
    found, seconds = timed(lambda: [index.search(query, k=K) for query in queries])
    return Pass(len(queries) / seconds, padded((hits.keys for hits in found), K))


def in_a_batch(index: Index | ShardedIndex, queries: Vectors) -> Pass:
    (keys, _), seconds = timed(lambda: index.search_batch(FIELD, queries, k=K, threads=1))
    return Pass(len(queries) / seconds, keys)


def small_writes(index: Index | ShardedIndex, queries: Vectors) -> dict[str, float]:
    writes, searches = [], []
    for number, query in enumerate(queries[: 2 * WRITES].reshape(WRITES, 2, -1), 1):
        writes.append(timed(partial(index.add, {"id": -number, FIELD: query[0]}))[1])
        searches.append(timed(partial(index.search, query[1]))[1])
    return {"An `add` of one document": median(writes), "The first `search` after it": median(searches)}


def measure(workshop: BaseWorkshop, result: SetResult) -> None:
    data = sets.prepare(result.name, workshop.sets)
    data = sets.cut_down(data, workshop.rows) if workshop.rows else data
    result.objects, result.width = data.size, data.width
    settings: Settings = {"key": "id", "similar": {FIELD: data.distance}}
    with (
        tempfile.TemporaryDirectory(dir=workshop.scratch) as scratch,
        local_cluster([1, 1], object_store_memory=OBJECT_STORE_BYTES),
    ):
        write_parquet(data.base, file := Path(scratch, "rows.parquet"))
        plain = Index.create(Path(scratch, "plain"), **settings)
        one, two, warming = (
            ShardedIndex.create(Path(scratch, str(count)), shards=count, task_options={"num_cpus": 1}, **settings)
            for count in (1, 2, 4)
        )
        # Ray starts its workers, and they import their modules.
        warming.add(data.queries, keys=range(data.query_count))
        indexes: dict[str, Index | ShardedIndex] = {PLAIN: plain, ONE: one, TWO: two}
        adds: dict[str, Any] = {PLAIN: partial(plain.add, threads=1), ONE: one.add, TWO: two.add}
        counts = {name: {"Build from Parquet": timed(partial(add, file))[1]} for name, add in adds.items()}

        for label, ask in (("A `search`", singly), (f"A query in a batch of {data.query_count:,}", in_a_batch)):
            passes = race([partial(ask, index, data.queries) for index in indexes.values()], ROUNDS)
            for own, fastest in zip(counts.values(), passes, strict=True):
                own |= {RECALL: mean_recall(data, fastest.neighbours), label: 1 / fastest.queries_per_second}
        for name, index in indexes.items():
            counts[name] |= small_writes(index, data.queries)
        counts[TWO]["`reshard` from one shard"] = timed(lambda: one.reshard(2))[1]
    result.entries[CASE] = {name: Entry(0, counts=own) for name, own in counts.items()}
