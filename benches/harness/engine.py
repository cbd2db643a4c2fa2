"""Pivotry as a contender: through its command line, and through the Rust API by way of the timing driver."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import REPOSITORY
from harness.results import Build, K
from harness.sets.layout import DataSet
from harness.timing import Pass, padded, timed
from harness.vectors import Vectors

FIELD = "v"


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
class CommandLine:
    """The `pivotry` command, on an index of one set. Every time is that of the whole process."""

    program: Path
    data: DataSet
    scratch: Path

    @property
    def index(self) -> Path:
        return self.scratch / "index"

    def add(self) -> Build:
        # A child of this process would report the parent's peak memory if that were larger; one of GNU time's won't.
        peak_kib = self.scratch / "peak-memory"
        add = (self.program, "add", self.index, self.data.base_file, "--similar", f"{FIELD}={self.data.distance}")
        seconds = seconds_to_run("time", "--format=%M", "--output", peak_kib, *add)
        saved_bytes = sum(path.stat().st_size for path in self.index.rglob("*") if path.is_file())
        return Build(seconds, saved_bytes, 1024 * int(peak_kib.read_text()))

    def search_file(self, repeats: int, recall: float) -> Pass:
        queries, keys = self.scratch / f"queries-{repeats}.npy", self.scratch / "keys.npy"
        if not queries.exists():
            np.save(queries, np.tile(self.data.queries, (repeats, 1)))
            # Otherwise the kernel would write the file out during some timed pass.
            os.sync()
        options = ("--queries", f"{FIELD}={queries}", "-k", str(K), "--recall", str(recall), "--threads", "1")
        seconds = seconds_to_run(self.program, "search", self.index, *options, "--out", keys)
        distinct = len(self.data.queries)
        return Pass(repeats * distinct / seconds, padded(np.load(keys)[:distinct], K))

    def seconds_for_one_query(self, query: Vectors) -> float:
        return seconds_to_run(self.program, "search", self.index, "--near", f"{FIELD}={json.dumps(query.tolist())}")


class Api:
    """A running timing driver; benches/src/main.rs defines its requests and replies."""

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
        self, recall: float | None, k: int = K, count: int | None = None, repeats: int = 1, batch: bool = False
    ) -> Pass:
        """Exact without `recall`. Uses the first `count` queries, or all."""
        count = count or self.query_count
        request = {"count": count, "repeats": repeats, "k": k, "recall": recall, "batch": batch}
        print(json.dumps(request), file=self.requests, flush=True)
        reply = json.loads(self.read_line())
        return Pass(count * repeats / reply["seconds"], padded(reply["keys"], k))


@contextmanager
def open_api(driver: Path, index: Path, data: DataSet, threads: int) -> Iterator[Api]:
    command = [str(driver), str(index), FIELD, str(data.query_file), str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Api(process, len(data.queries))
