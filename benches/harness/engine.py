"""Pivotry as a contender: through its command line, and through the Rust API by way of the timing driver."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness import REPOSITORY, objects
from harness.objects import FIELD
from harness.results import Build, K
from harness.sets.layout import DataSet
from harness.timing import Pass, padded, timed
from harness.vectors import Doubles, Vectors


@dataclass(frozen=True)
class Programs:
    command: Path
    driver: Path


def compile_programs(profile: str) -> Programs:
    build = ["cargo", "build", "--profile", profile, "--bin", "pivotry", "--bin", "pivotry-bench"]
    messages = subprocess.check_output([*build, "--message-format=json-render-diagnostics"], cwd=REPOSITORY)
    artifacts = (json.loads(line) for line in messages.splitlines())
    paths = {each["target"]["name"]: Path(each["executable"]) for each in artifacts if each.get("executable")}
    return Programs(paths["pivotry"], paths["pivotry-bench"])


def seconds_to_run(*command: str | Path) -> float:
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))[1]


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
        # JSON spells strings, booleans and arrays of numbers as TOML does.
        schema.write_text("".join(f"similar.{FIELD}.{key} = {json.dumps(value)}\n" for key, value in table.items()))
        return (*add, "--schema", schema)

    def add(self) -> Build:
        # A child of this process would report the parent's peak memory if that were larger; one of GNU time's won't.
        peak_kib = self.scratch / "peak-memory"
        seconds = seconds_to_run("time", "--format=%M", "--output", peak_kib, *self.add_command())
        saved_bytes = sum(path.stat().st_size for path in self.index.rglob("*") if path.is_file())
        return Build(seconds, saved_bytes, 1024 * int(peak_kib.read_text()))

    def method(self) -> str:
        """That of the largest segment."""
        stats = json.loads(subprocess.check_output([self.programs.command, "stats", self.index, "--json"]))
        return str(stats["fields"][0]["segments"][0]["method"])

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


@dataclass(frozen=True)
class ApiPass(Pass):
    # Of each query's hits, as pivotry reports them.
    distances: list[Doubles]
    # Counted only under the driver's own distance.
    distances_per_query: float


class Api:
    """A running timing driver; benches/src/passes.rs defines its requests and replies."""

    def __init__(self, driver: subprocess.Popen[str], query_count: int) -> None:
        assert driver.stdin and driver.stdout
        self.requests, self.replies = driver.stdin, driver.stdout
        self.query_count = query_count
        self.kernel_level = self.read_line()

    def read_line(self) -> str:
        if line := self.replies.readline():
            return line.strip()
        raise RuntimeError("the timing driver stopped; its own message is above")

    def search(
        self,
        recall: float | None,
        k: int = K,
        count: int | None = None,
        repeats: int = 1,
        batch: bool = False,
        candidates: tuple[int, int] | None = None,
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
        }
        print(json.dumps(request), file=self.requests, flush=True)
        reply = json.loads(self.read_line())
        searches, distances = count * repeats, [np.array(row, np.float64) for row in reply["distances"]]
        return ApiPass(searches / reply["seconds"], padded(reply["keys"], k), distances, reply["calls"] / searches)


@contextmanager
def open_api(built: CommandLine, threads: int = 1) -> Iterator[Api]:
    queries = built.scratch / "queries.json"
    queries.write_text(json.dumps(objects.json_values(built.data.queries)))
    command = [str(built.programs.driver), "search", str(built.index), FIELD, str(queries), str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Api(process, built.data.query_count)
