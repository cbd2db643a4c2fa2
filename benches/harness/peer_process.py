"""Runs a peer in a process of its own, where it can neither crash the run nor clash with another's libraries."""

import importlib
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from harness.curves import Sweep
from harness.peers import PEERS
from harness.peers.index import PeerSearch
from harness.results import Build, K
from harness.sets.layout import DataSet
from harness.timing import Pass, padded, timed

# What a peer's process keeps between calls: its set, and its searches by setting.
data_set: DataSet
searches: dict[str, PeerSearch] = {}


def build(name: str, data: DataSet, scratch: Path) -> tuple[Build, list[list[str]]]:
    global data_set
    data_set = data
    importlib.import_module(PEERS[name].module)
    index, seconds = timed(partial(PEERS[name].build, data.base, data.distance))
    # The limit reaches the OpenMP and BLAS pools that the peer brings with it.
    threadpool_limits(1)
    for sweep in index.sweeps:
        searches.update(sweep)
    return Build(seconds, index.saved_bytes(scratch)), [list(sweep) for sweep in index.sweeps]


def time_pass(setting: str, count: int | None, batch: bool, k: int) -> Pass:
    search, queries = searches[setting], data_set.queries[:count]
    count = queries.shape[0]
    calls = [queries] if batch else [queries[row : row + 1] for row in range(count)]
    replies, seconds = timed(lambda: [search(call, k) for call in calls])
    return Pass(count / seconds, padded((answer for reply in replies for answer in reply), k))


@dataclass(frozen=True)
class BuiltPeer:
    process: ProcessPoolExecutor
    build: Build
    settings: list[list[str]]

    def search(self, setting: str, count: int | None = None, batch: bool = True, k: int = K) -> Pass:
        """Uses the first `count` queries, or all."""
        return self.process.submit(time_pass, setting, count, batch, k).result()

    def sweeps(self, count: int | None = None, k: int = K) -> list[Sweep]:
        return [{setting: partial(self.search, setting, count, k=k) for setting in sweep} for sweep in self.settings]


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@contextmanager
def open_peer(name: str, data: DataSet, scratch: Path) -> Iterator[BuiltPeer]:
    with new_process() as process:
        # Without the objects that `data` has loaded, which would all go through a pipe.
        unloaded = replace(data)
        yield BuiltPeer(process, *process.submit(build, name, unloaded, scratch).result())
