"""An index under test, and the driver that writes to it; benches/src/writes.rs defines the requests and replies."""

import os
import signal
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from harness.engine import Api, Driver, bytes_in, open_searcher, save_queries, start_driver
from harness.objects import FIELD
from harness.passes import queries_lasting
from harness.recall import delivery, recalls_against
from harness.results import DEFAULT_RECALL, PERCENTILES, Delivery, K, Latencies, Moment, Usage, Writing
from harness.timing import take_turn, timed
from harness.vectors import Vectors

Integers = NDArray[np.int64]
# Keys with their vectors, whose values must be whole bytes.
Block = tuple[Integers, Vectors]
# The numbers of some queries, by a name for them.
Groups = Mapping[str, Integers]

ALL = "all"
SAMPLE: Groups = {ALL: np.arange(300)}
# A look times this many queries, or as many more as last this long.
LEAST_LOOK_QUERIES, LOOK_SECONDS = 50, 0.03


def split(rows: int, parts: int) -> list[int]:
    return [rows * (part + 1) // parts - rows * part // parts for part in range(parts)]


def latencies(seconds: Sequence[float] | NDArray[np.float32]) -> Latencies:
    percentiles = {name: float(np.percentile(seconds, percent)) for name, percent in PERCENTILES.items()}
    return Latencies(len(seconds), float(np.sum(seconds, dtype=np.float64)), percentiles)


def recalls_against_exact(api: Api, groups: Groups) -> dict[str, Delivery]:
    count = 1 + max(int(numbers.max()) for numbers in groups.values())
    exact, found = api.search(None, count=count, batch=True), api.search(DEFAULT_RECALL, count=count)
    shares = recalls_against(exact.distances, found.distances)
    return {name: delivery(K, DEFAULT_RECALL, shares[numbers]) for name, numbers in groups.items()}


def save_feed(path: Path, blocks: Iterable[Block]) -> None:
    with path.open("wb") as file:
        for keys, vectors in blocks:
            values = vectors.astype(np.uint8)
            if not np.array_equal(values, vectors):
                raise ValueError("a feed holds only whole bytes")
            file.write(np.hstack([keys.astype("<i8")[:, None].view(np.uint8), values]).data)
    # Otherwise the kernel would write the file out during the timed commits.
    os.sync()


class Subject:
    def __init__(self, program: Path, folder: Path, queries: Vectors) -> None:
        self.program, self.folder, self.index = program, folder, folder / "index"
        self.queries = save_queries(queries, folder)
        self.query_count, self.width = queries.shape

    def api(self) -> AbstractContextManager[Api]:
        return open_searcher(self.program, self.index, self.queries, self.query_count)

    @contextmanager
    def writer(self, blocks: Iterable[Block]) -> Iterator["Writer"]:
        feed = self.folder / "feed"
        save_feed(feed, blocks)
        with start_driver(self.program, "write", self.index, FIELD, self.width, feed) as driver:
            # The driver has it open.
            feed.unlink()
            yield Writer(self, driver)

    def build(self, blocks: Iterable[Block], rows: int) -> Writing:
        """In one commit."""
        with self.writer(blocks) as writer:
            writer.commit([rows])
            return writer.settle()


class Writer:
    """Keeps account of the work since the merges last settled. Its clock runs only within its own calls."""

    def __init__(self, subject: Subject, driver: Driver) -> None:
        self.subject, self.driver = subject, driver
        self.rows_written = 0
        self.start_account()

    def start_account(self) -> None:
        self.seconds = 0.0
        self.sizes: list[int] = []
        self.moments: list[Moment] = []

    def commit(self, sizes: Sequence[int]) -> list[float]:
        """Makes a commit of each size, and gives their seconds."""
        each, seconds = timed(lambda: self.driver.ask({"do": "commit", "sizes": sizes}))
        self.seconds += seconds
        self.sizes += sizes
        self.rows_written += sum(sizes)
        return list(each)

    def commit_and_look(self, sizes: Sequence[int], looks: int, groups: Groups = SAMPLE) -> None:
        for stretch in np.array_split(sizes, looks):
            self.commit(stretch.tolist())
            self.moments.append(self.look(groups))

    def look(self, groups: Groups = SAMPLE) -> Moment:
        """Searches from another process while this one is frozen, so that its merges neither gain time nor take any."""
        start = time.perf_counter()
        try:
            # Opened first, since the frozen writer might hold a lock that opening needs.
            with self.subject.api() as api:
                os.kill(self.driver.pid, signal.SIGSTOP)
                os.waitid(os.P_PID, self.driver.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                self.seconds += time.perf_counter() - start
                recalls = recalls_against_exact(api, groups)
                count = queries_lasting(LOOK_SECONDS, api, LEAST_LOOK_QUERIES)
                best = take_turn(partial(api.search, DEFAULT_RECALL, count=count))
                return Moment(self.rows_written, api.shape, best.queries_per_second, recalls)
        finally:
            os.kill(self.driver.pid, signal.SIGCONT)

    def settle(self) -> Writing:
        peaks, wait = timed(lambda: self.driver.ask({"do": "settle"}))
        rows, commits, seconds, moments = sum(self.sizes), len(self.sizes), self.seconds + wait, self.moments
        self.start_account()
        size = bytes_in(self.subject.index)
        return Writing(rows, commits, seconds, wait, size, msgspec.convert(peaks, Usage), moments)

    def start_searching(self) -> None:
        self.driver.ask({"do": "start_searching", "queries": str(self.subject.queries)})

    def stop_searching(self) -> Latencies:
        out = self.subject.folder / "latencies"
        self.driver.ask({"do": "stop_searching", "out": str(out)})
        return latencies(np.fromfile(out, "<f4"))
