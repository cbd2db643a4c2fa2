"""Indexes of one recording each, searched by the command."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness import log
from harness.driven import BaseWorkshop
from harness.engine import seconds_to_run, start_driver
from harness.objects import FIELD
from harness.report import ratio_cell
from harness.results import Entry
from harness.scorecard import duration
from harness.series.recordings import HELD_OUT, RECORDINGS, SIZES
from harness.timing import timed
from harness.vectors import Doubles

# Pivotry's times are the least of so many, unless they take longer than this in all.
ROUNDS, ROUNDS_SECONDS = 3, 1.0
SAME, OF, GAP = "same", "of", "gap"


class Window(NamedTuple):
    offset: int
    distance: float


class Answers(NamedTuple):
    """The windows of each query, and the mean time of one."""

    windows: list[list[Window]]
    seconds: float

    def entry(self, ours: "Answers | None" = None) -> Entry:
        """With how far it agrees with `ours`, for as many queries and windows as it has."""
        answers = zip(self.windows, ours.windows if ours else [], strict=False)
        pairs = [pair for theirs, own in answers for pair in zip(theirs, own, strict=False)]
        counts = {SAME: sum(a.offset == b.offset for a, b in pairs), OF: len(pairs)}
        gap = max((abs(a.distance - b.distance) for a, b in pairs), default=0.0)
        return Entry(1 / self.seconds, counts={**counts, GAP: gap})


def ask_peer(search: Callable[[Doubles], list[Window]], queries: Doubles) -> Answers:
    windows, seconds = timed(lambda: list(map(search, queries)))
    return Answers(windows, seconds / len(queries))


def time_cell(entry: Entry, ours: Entry | None = None) -> str:
    ratio = f" ({ratio_cell(ours.queries_per_second / entry.queries_per_second)})" if ours else ""
    return duration(1 / entry.queries_per_second) + ratio


def agreement_cell(entry: Entry) -> str:
    return f"{entry.counts[SAME]:.0f} of {entry.counts[OF]:.0f}, within {entry.counts[GAP]:.0e}"


@dataclass(frozen=True)
class Recording:
    name: str
    values: Doubles
    held_out: Doubles
    command: Path
    index: Path
    add_seconds: float

    def queries(self, count: int, length: int) -> Doubles:
        starts = np.random.default_rng(length).integers(len(self.held_out) - length, size=count)
        return np.stack([self.held_out[start : start + length] for start in starts])

    def label(self, length: int) -> str:
        return f"{self.name}|{len(self.values):,}|{length:,}"

    def search(self, queries: Doubles, k: int) -> Answers:
        file = self.index.with_name("queries.npy")
        np.save(file, queries)
        options = ["--queries", f"{FIELD}={file}", "--windows", "-k", str(k), "--threads", "1", "--explain", "--json"]
        rounds: list[list[float]] = []
        while len(rounds) < ROUNDS and np.sum(rounds) < ROUNDS_SECONDS:
            lines = subprocess.check_output([self.command, "search", self.index, *options]).splitlines()
            answers = list(map(json.loads, lines))
            rounds.append([answer["explain"]["seconds"] for answer in answers])
        windows = [[Window(hit["offset"], hit["distance"]) for hit in answer["hits"]] for answer in answers]
        return Answers(windows, float(np.mean(rounds, axis=1).min()))


@dataclass
class Workshop(BaseWorkshop):
    def recordings(self, distance: str) -> Iterator[Recording]:
        command = self.driver.with_name("pivotry")
        for name, make in RECORDINGS.items():
            values = make(self.sets)
            for size in [min(self.rows, SIZES[-1])] if self.rows else SIZES:
                log.info("%s, %s values", name, f"{size:,}")
                with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                    file, index, nothing = (Path(folder, each) for each in ("series.npy", "index", "nothing.json"))
                    np.save(file, values[:size])
                    seconds = seconds_to_run(command, "add", index, file, "--similar", f"{FIELD}={distance}")
                    nothing.write_text("[]")
                    with start_driver(self.driver, "search", index, FIELD, nothing, 1) as driver:
                        self.kernel_level = driver.kernel_level
                        driver.read_line()
                    yield Recording(name, values[:size], values[-HELD_OUT:], command, index, seconds)
