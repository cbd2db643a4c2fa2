"""The same searches through Rust, Python, HTTP and the command line."""

import http.client
import json
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from harness.engine import open_searcher, save_queries, serving
from harness.journal import Journal
from harness.objects import FIELD
from harness.results import DEFAULT_RECALL, PIVOTRY
from harness.timing import Pass
from harness.wide.cells import LIMITS, MOST_SCORED, PASS_SECONDS, SCAN, beside_scan, pass_of
from harness.wide.kinds import searching
from harness.wide.spaces import limit_case
from harness.wide.workshop import Workshop

FILE_OF_QUERIES = "Command, `--queries`"
# Long enough to hide most of a process's start.
FILE_PASS_SECONDS = 0.2


class Search(Protocol):
    def __call__(self, count: int, k: int) -> Pass: ...


class Client:
    def __init__(self, connection: http.client.HTTPConnection) -> None:
        self.connection = connection

    def request(self, route: str, body: bytes | None = None) -> bytes:
        self.connection.request("POST" if body else "GET", f"/api/{route}", body)
        response = self.connection.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise RuntimeError(f"{route}: {response.read()!r}")
        return response.read()


@contextmanager
def served(workshop: Workshop, index: Path) -> Iterator[Client]:
    # The server closes a connection that is idle for its timeout.
    with (
        serving(workshop.programs.command, index, "--allow-writes", "--timeout=600") as (address, _),
        closing(http.client.HTTPConnection(address)) as connection,
    ):
        yield Client(connection)


def keys_in(answers: list[bytes]) -> Iterator[list[int]]:
    return ([hit["key"] for hit in json.loads(answer)["hits"]] for answer in answers)


def interfaces(workshop: Workshop, index: Path, cleanup: ExitStack) -> dict[str, Search]:
    queries, programs, scratch = workshop.documents.data.queries, workshop.programs, workshop.scratch
    api = cleanup.enter_context(open_searcher(programs.driver, index, save_queries(queries, scratch), len(queries)))
    opened, client = workshop.pivotry.Index.open(index), cleanup.enter_context(served(workshop, index))

    def post(count: int, k: int, **more: object) -> Pass:
        bodies = [json.dumps({"near": {FIELD: query}, "k": k, **more}).encode() for query in queries[:count].tolist()]
        return pass_of(lambda: [client.request("search", body) for body in bodies], keys_in)

    def file_of_queries(count: int, k: int) -> Pass:
        path, keys = scratch / "queries.npy", scratch / "keys.npy"
        np.save(path, queries[:count])
        options = (f"--queries={FIELD}={path}", "-k", k, "--threads=1", "--out", keys)
        return pass_of(partial(workshop.run, "search", index, *options), lambda _: np.load(keys))

    def process_each(count: int, k: int) -> Pass:
        search = (programs.command, "search", index, "--json", "-k", str(k))
        commands = [(*search, f"--near={FIELD}={query}") for query in queries[:count].tolist()]
        return pass_of(lambda: list(map(subprocess.check_output, commands)), keys_in)

    return {
        "Rust": lambda count, k: api.search(DEFAULT_RECALL, k, count),
        "Python": lambda count, k: searching([{"near": query, "k": k} for query in queries[:count]])(opened, count),
        "HTTP": partial(post, fields=[]),
        "HTTP, with fields": post,
        FILE_OF_QUERIES: file_of_queries,
        "Command, one query": process_each,
    }


def measure(workshop: Workshop, journal: Journal) -> None:
    indexes, queries = workshop.documents.indexes, workshop.documents.data.queries
    exact = workshop.pivotry.Index.open(indexes[SCAN])
    truth, _ = exact.search_batch(FIELD, queries[:MOST_SCORED], k=LIMITS[-1], exact=True)
    with ExitStack() as cleanup:
        ours, scans = (interfaces(workshop, indexes[name], cleanup) for name in (PIVOTRY, SCAN))
        for name in ours:
            seconds = FILE_PASS_SECONDS if name == FILE_OF_QUERIES else PASS_SECONDS
            with journal.step(name):
                for k in LIMITS:
                    asks = partial(ours[name], k=k), partial(scans[name], k=k)
                    cell = beside_scan(*asks, len(queries), truth[:, :k], seconds)
                    journal.result.entries[f"{name}|{limit_case(k)}"] = cell
