"""The command line behind `benches/run server`."""

import http.client
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import BENCHES, command, log, sets
from harness.engine import compile_programs, serving
from harness.objects import FIELD
from harness.report import table
from harness.results import K
from harness.sets.layout import DataSet

SCRIPT = Path(__file__).with_name("searches.lua")
CONNECTIONS = 32
SLOW_CONNECTIONS = 2
# So many exact searches make one slow request.
SLOW_BATCH = 10


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    median_ms: float
    p99_ms: float
    errors: int


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    def load(self, route: str, bodies: Path, connections: int, seconds: int) -> Load:
        options = [f"--connections={connections}", f"--duration={seconds}s", "--threads=1", "--timeout=10s"]
        wrk = ["wrk", *options, f"--script={SCRIPT}", f"http://{self.address}/api/{route}", "--", str(bodies)]
        return Load(**json.loads(subprocess.check_output(wrk).splitlines()[-1]))

    def heap_mib(self) -> float:
        """Resident memory without the index's mapped files."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) / 1024

    def recall(self, bodies: Path, data: DataSet) -> float:
        found = []
        with closing(http.client.HTTPConnection(self.address)) as connection:
            for body, truth in zip(bodies.read_bytes().splitlines(), np.load(data.truth_file), strict=True):
                connection.request("POST", "/api/search", body)
                keys = {hit["key"] for hit in json.load(connection.getresponse())["hits"]}
                found.append(len(keys.intersection(truth[:K].tolist())) / K)
        return float(np.mean(found))


def save(path: Path, bodies: Iterable[Mapping[str, object]]) -> Path:
    path.write_text("".join(json.dumps(body) + "\n" for body in bodies))
    return path


def loads(server: Server, data: DataSet, scratch: Path, seconds: int, rounds: int) -> Iterator[tuple[str, Load]]:
    # As a Python client sends them: each number has the 16 or 17 digits of a double.
    questions = [{"near": {FIELD: query}} for query in data.queries.tolist()]
    searches = save(scratch / "searches.jsonl", (each | {"fields": []} for each in questions))
    with_fields = save(scratch / "with-fields.jsonl", questions)
    slow = save(scratch / "slow.jsonl", [{"searches": [each | {"exact": True} for each in questions[:SLOW_BATCH]]}])
    # This pass also reads the index into memory.
    log.info("recall of %d: %.3f", K, server.recall(searches, data))
    for number in range(1, rounds + 1):
        yield f"{CONNECTIONS} connections, round {number}", server.load("search", searches, CONNECTIONS, seconds)
    yield f"{CONNECTIONS} connections, with stored fields", server.load("search", with_fields, CONNECTIONS, seconds)
    yield "1 connection", server.load("search", searches, 1, seconds)
    with ThreadPoolExecutor() as pool:
        beside = pool.submit(server.load, "batch", slow, SLOW_CONNECTIONS, seconds)
        yield f"{CONNECTIONS} connections, beside slow batches", server.load("search", searches, CONNECTIONS, seconds)
        yield f"Those: {SLOW_CONNECTIONS} connections, {SLOW_BATCH} exact searches each", beside.result()


def main() -> None:
    parser = command.start("benches/run server", "Times `pivotry serve` under wrk, on the loopback address.")
    option = parser.add_argument
    option("--set", default="minilm", choices=sets.DENSE_SETS, help="(default: %(default)s)")
    option("--seconds", type=int, default=10, metavar="N", help="of each load (default: %(default)s)")
    option("--rounds", type=int, default=3, metavar="N", help="of the main load (default: %(default)s)")
    option("--command", type=Path, metavar="FILE", help="a pivotry that is built already")
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        subprocess.run([BENCHES / "apt-install", "wrk"], check=True)
    pivotry = arguments.command or compile_programs(arguments.profile).command
    data, rows, errors = sets.prepare(arguments.set, arguments.work / "sets"), [], 0
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        index = Path(scratch, "index")
        subprocess.run([pivotry, "add", index, data.base_file, "--similar", f"{FIELD}={data.distance}"], check=True)
        with serving(pivotry, index) as (address, pid):
            server = Server(address, pid)
            for name, load in loads(server, data, Path(scratch), arguments.seconds, arguments.rounds):
                rate, times = load.requests / load.seconds, (f"{load.median_ms:.2f}", f"{load.p99_ms:.2f}")
                rows.append([name, f"{rate:,.0f}", *times, str(load.errors), f"{server.heap_mib():.1f}"])
                errors += load.errors
    print(table(["Load", "Requests a second", "Median, ms", "99%, ms", "Errors", "Heap after, MiB"], rows))
    if errors:
        sys.exit(f"{errors} requests failed")


if __name__ == "__main__":
    main()
