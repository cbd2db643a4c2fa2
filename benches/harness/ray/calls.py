"""Shards so small that a search is nearly all transport."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ray

from harness.driven import BaseWorkshop
from harness.objects import FIELD
from harness.ray.cluster import local_cluster
from harness.ray.report import CASE
from harness.results import Entry, SetResult
from pivotry.ray import ShardedIndex

SHARDS = (1, 2, 4, 8)
DOCUMENTS, WIDTH, WORDS = 100, 128, 20
CALLS, BATCH, ROUNDS = 200, 1000, 5


class Idle:
    def nothing(self) -> None:
        pass


def least(call: Callable[[], object], calls: int, *clocks: Callable[[], float]) -> list[float]:
    """By each clock, the time of one call in the best round."""
    rounds = []
    for _ in range(ROUNDS):
        before = [clock() for clock in reversed(clocks)][::-1]
        for _ in range(calls):
            call()
        rounds.append([(clock() - start) / calls for clock, start in zip(clocks, before, strict=True)])
    return list(map(float, np.min(rounds, axis=0)))


def costs(index: ShardedIndex, queries: np.ndarray) -> dict[str, float]:
    search = partial(index.search, queries[0])
    search()
    actor: Any = ray.get_actor(f"{index.path}:0:0", namespace="pivotry")

    def in_actor() -> float:
        seconds: Any = ray.get(actor.__ray_call__.remote(lambda _: time.process_time()))
        return float(seconds)

    clocks = (time.perf_counter, time.process_time, in_actor)
    idle: list[Any] = [ray.remote(num_cpus=0)(Idle).remote() for _ in index.shards]
    (bare,) = least(lambda: ray.get([each.nothing.remote() for each in idle]), CALLS, time.perf_counter)
    single = least(search, CALLS, *clocks)
    batch = least(partial(index.search_batch, FIELD, queries, threads=1), 2, *clocks)
    return {
        "An empty Ray call to as many actors": bare,
        "`get`": least(partial(index.get, 0), CALLS, time.perf_counter)[0],
        "`search`": single[0],
        "Its CPU time in the caller": single[1],
        "Its CPU time in each actor": single[2],
        "`search` by a vector and words": least(partial(search, text="w1 w2"), CALLS // 4, time.perf_counter)[0],
        f"A query in a batch of {BATCH:,}": batch[0] / BATCH,
        "That query's CPU time in the caller": batch[1] / BATCH,
        "That query's CPU time in each actor": batch[2] / BATCH,
    }


def measure(workshop: BaseWorkshop, result: SetResult) -> None:
    rng, result.objects = np.random.default_rng(0), DOCUMENTS
    queries, entries = rng.random((BATCH, WIDTH), np.float32), result.entries.setdefault(CASE, {})
    with local_cluster([1, 1]):
        for shards in SHARDS:
            with ShardedIndex.create(
                workshop.scratch / f"calls-{shards}", shards=shards, similar={FIELD: "l2"}
            ) as index:
                words = [f"w{word}" for word in rng.integers(WORDS, size=shards * DOCUMENTS)]
                index.add(rng.random((len(words), WIDTH), np.float32), columns={"word": words})
                entries[f"{shards} shard{'s' * (shards > 1)}"] = Entry(0, counts=costs(index, queries))
