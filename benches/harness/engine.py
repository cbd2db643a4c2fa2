"""Pivotry as a contender: through its command line, and through the Rust API by way of the timing driver."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from harness import REPOSITORY, objects
from harness.objects import FIELD
from harness.results import Build, K, Shape
from harness.sets.layout import DataSet
from harness.timing import Pass, padded, timed
from harness.vectors import Doubles, Vectors


@dataclass(frozen=True)
class Programs:
    command: Path
    driver: Path


def compile_programs(profile: str) -> Programs:
    build = ["cargo", "build", "--profile", profile, "--workspace", "--lib", "--bins"]
    messages = subprocess.check_output([*build, "--message-format=json-render-diagnostics"], cwd=REPOSITORY)
    artifacts = (json.loads(line) for line in messages.splitlines())
    paths = {each["target"]["name"]: Path(each["executable"]) for each in artifacts if each.get("executable")}
    return Programs(paths["pivotry"], paths["pivotry-bench"])


def seconds_to_run(*command: str | Path) -> float:
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))[1]


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@dataclass(frozen=True)
class Settings:
    """How an index departs from the defaults."""

    # Keys of the field's table in a schema file.
    schema: Mapping[str, object] = field(default_factory=dict)
    # Whether the distance is the driver's own l2, which the engine sees as a custom one.
    black_box: bool = False


@dataclass(frozen=True)
class CommandLine:
    """The `pivotry` command, on an index of one set. Every time is that of the whole process."""

    programs: Programs
    data: DataSet
    settings: Settings
    scratch: Path

    @property
    def index(self) -> Path:
        return self.scratch / "index"

    def add_command(self) -> tuple[str | Path, ...]:
        if self.settings.black_box:
            return (self.programs.driver, "add-black-box", self.index, FIELD, self.data.base_file)
        add = (self.programs.command, "add", self.index, self.data.base_file)
        if not self.settings.schema:
            return (*add, "--similar", f"{FIELD}={self.data.distance}")
        schema = self.scratch / "schema.toml"
        table = {"distance": self.data.distance, **self.settings.schema}
        # A dotted key names a nested table.
        # JSON spells strings, booleans and arrays of numbers as TOML does.
        schema.write_text("".join(f"similar.{FIELD}.{key} = {json.dumps(value)}\n" for key, value in table.items()))
        return (*add, "--schema", schema)

    def add(self) -> Build:
        # A child of this process would report the parent's peak memory if that were larger; one of GNU time's won't.
        peak_kib = self.scratch / "peak-memory"
        seconds = seconds_to_run("time", "--format=%M", "--output", peak_kib, *self.add_command())
        return Build(seconds, bytes_in(self.index), 1024 * int(peak_kib.read_text()))

    def largest_segment(self) -> Any:  # noqa: ANN401
        """What `stats` says of the field there."""
        stats = json.loads(subprocess.check_output([self.programs.command, "stats", self.index, "--json"]))
        return stats["fields"][0]["segments"][0]

    def method(self) -> str:
        return str(self.largest_segment()["method"])

    def search_file(self, repeats: int, recall: float) -> Pass:
        queries, keys = self.scratch / f"queries-{repeats}{self.data.suffix}", self.scratch / "keys.npy"
        distinct = self.data.query_count
        if not queries.exists():
            objects.save(queries, self.data.queries[np.tile(np.arange(distinct), repeats)])
            # Otherwise the kernel would write the file out during some timed pass.
            os.sync()
        options = ("--queries", f"{FIELD}={queries}", "-k", str(K), "--recall", str(recall), "--threads", "1")
        seconds = seconds_to_run(self.programs.command, "search", self.index, *options, "--out", keys)
        return Pass(repeats * distinct / seconds, padded(np.load(keys)[:distinct], K))

    def seconds_for_one_query(self, query: Vectors) -> float:
        return seconds_to_run(
            self.programs.command, "search", self.index, "--near", f"{FIELD}={json.dumps(query.tolist())}"
        )


@contextmanager
def serving(pivotry: Path, index: Path, *options: str) -> Iterator[tuple[str, int]]:
    """The server's address and process ID."""
    command = [str(pivotry), "serve", str(index), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield re.findall("//(.*)/", process.stdout.readline())[0], process.pid
        finally:
            process.terminate()


@dataclass(frozen=True)
class ApiPass(Pass):
    # Of each query's hits, as pivotry reports them.
    distances: list[Doubles]
    # By the engine's count if that was asked for, or else only under the driver's own distance.
    distances_per_query: float


class Driver:
    """A running timing driver, which answers a line of JSON with another."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.pid, self.requests, self.replies = process.pid, process.stdin, process.stdout
        self.kernel_level = self.read_line()

    def read_line(self) -> str:
        if line := self.replies.readline():
            return line.strip()
        raise RuntimeError("the timing driver stopped; its own message is above")

    def ask(self, request: Mapping[str, object]) -> Any:  # noqa: ANN401
        print(json.dumps(request), file=self.requests, flush=True)
        return json.loads(self.read_line())


@contextmanager
def start_driver(*command: object) -> Iterator[Driver]:
    words = list(map(str, command))
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Driver(process)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)


class Api:
    """A searcher in a driver; benches/src/passes.rs defines its requests and replies."""

    def __init__(self, driver: Driver, query_count: int) -> None:
        self.driver, self.query_count = driver, query_count
        self.shape = msgspec.json.decode(driver.read_line(), type=Shape)

    def search(
        self,
        recall: float | None,
        k: int = K,
        count: int | None = None,
        repeats: int = 1,
        batch: bool = False,
        candidates: tuple[int, int] | None = None,
        counted: bool = False,
    ) -> ApiPass:
        """Exact without `recall`. Uses the first `count` queries, or all."""
        count = min(count or self.query_count, self.query_count)
        request = {
            "count": count,
            "repeats": repeats,
            "k": k,
            "recall": recall,
            "batch": batch,
            "candidates": candidates,
            "counted": counted,
        }
        reply = self.driver.ask(request)
        searches, distances = count * repeats, [np.array(row, np.float64) for row in reply["distances"]]
        measured = reply["measured"] / count if counted else reply["calls"] / searches
        return ApiPass(searches / reply["seconds"], padded(reply["keys"], k), distances, measured)


def save_queries(queries: objects.Objects, folder: Path) -> Path:
    path = folder / "queries.json"
    path.write_text(json.dumps(objects.json_values(queries)))
    return path


@contextmanager
def open_searcher(program: Path, index: Path, queries: Path, query_count: int, threads: int = 1) -> Iterator[Api]:
    with start_driver(program, "search", index, FIELD, queries, threads) as driver:
        yield Api(driver, query_count)


def open_api(built: CommandLine, threads: int = 1) -> AbstractContextManager[Api]:
    queries = save_queries(built.data.queries, built.scratch)
    return open_searcher(built.programs.driver, built.index, queries, built.data.query_count, threads)
