"""The raw figures of a run, as they are saved. What the run left out is empty or None."""

from pathlib import Path

import msgspec
from msgspec import Struct

PIVOTRY = "pivotry"
# Neighbours asked for, except where recall is checked at several k.
K = 10
DEFAULT_RECALL = 0.95
SPEED_RECALLS = (0.90, 0.95, 0.99)
PERCENTILES = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}


class Point(Struct):
    setting: str
    recall: float
    queries_per_second: float


Curve = list[Point]


class Comparison(Struct):
    """Two ways to answer the same queries, timed in alternation."""

    subject: Point
    baseline: Point | None


class Delivery(Struct):
    k: int
    target: float
    recall: float
    standard_error: float


class Outcome(Struct):
    """What searches with the default settings give."""

    delivery: Delivery
    # How many queries the recall was measured on.
    queries: int
    queries_per_second: float
    # Counted only under the driver's own distance.
    distances_per_query: float


class Build(Struct):
    seconds: float
    saved_bytes: int | None = None
    peak_memory_bytes: int | None = None
    # Given where it is only a part of the set.
    rows: int | None = None


class Shape(Struct):
    documents: int
    deleted: int
    segments: int


class Moment(Struct):
    """An index as a searcher finds it, and what its default searches give."""

    rows_written: int
    shape: Shape
    queries_per_second: float
    # By group of queries.
    recalls: dict[str, Delivery]


class Usage(Struct):
    disk_bytes: int
    heap_bytes: int
    segments: int


class Writing(Struct):
    """A series of commits, and the merges that it caused."""

    rows: int
    commits: int
    # In all, and in the final wait for merges.
    seconds: float
    wait_seconds: float
    saved_bytes: int
    peaks: Usage
    # The last is just after the last commit.
    moments: list[Moment]


class Latencies(Struct):
    count: int
    total_seconds: float
    # By the names in PERCENTILES.
    seconds: dict[str, float]


class Estimate(Struct):
    mean: float
    standard_error: float


class Entry(Struct):
    """What one contender gives in one case."""

    queries_per_second: float
    setting: str = ""
    # It was given up before it ended or reached the recall, so the speed is more than it would have there.
    gave_up: bool = False
    scores: dict[str, Estimate] = {}
    counts: dict[str, float] = {}


class SetResult(Struct):
    name: str
    generated: bool
    distance: str
    objects: int = 0
    width: int | None = None
    kernel_level: str | None = None
    # The one in use, which `auto` may have chosen.
    method: str | None = None
    builds: dict[str, Build] = {}
    curves: dict[str, list[Curve]] = {}
    command_line: list[Comparison] = []
    deliveries: list[Delivery] = []
    two_threads: list[Comparison] = []
    process_seconds: list[float] = []
    exact: list[Comparison] = []
    outcome: Outcome | None = None
    scan_queries_per_second: float | None = None
    sketches: Comparison | None = None
    # Of indexes that change, each under the name that its part gives it.
    writings: dict[str, Writing] = {}
    settled: dict[str, Moment] = {}
    latencies: dict[str, Latencies] = {}
    # Of filtered, text and hybrid searches: by case, and then by contender.
    entries: dict[str, dict[str, Entry]] = {}
    # Why some of it, or all, was not run.
    omission: str = ""
    # The steps that failed, each with its error.
    failures: list[str] = []


class Environment(Struct):
    date: str
    cpu: str
    cores: int
    versions: dict[str, str]


class Run(Struct):
    command: str
    environment: Environment
    sets: list[SetResult] = []

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    @staticmethod
    def load(path: Path) -> "Run":
        return msgspec.json.decode(path.read_bytes(), type=Run)
