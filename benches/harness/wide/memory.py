"""Commands on an index that is not in the page cache, and on one that is larger than the memory allowed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from harness.engine import bytes_in, seconds_to_run
from harness.journal import Journal
from harness.objects import FIELD
from harness.results import Entry
from harness.scorecard import megabytes
from harness.wide.cells import best_of, within
from harness.wide.workshop import Workshop

QUERIES = 200
# Under this, a limit would be more about the program than about the index.
LEAST_LIMIT = 48 << 20
PATIENCE_SECONDS = 15
CGROUPS = Path("/sys/fs/cgroup")


class NoCgroupError(Exception):
    pass


def evict(index: Path) -> None:
    """Pages that are dirty or mapped would stay."""
    for path in index.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def own_cgroup() -> tuple[Path, str]:
    """Its folder, and the name of the file that limits memory in its version of cgroups."""
    paths = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in paths:
        return CGROUPS / f"memory{paths['memory']}", "memory.limit_in_bytes"
    return Path(f"{CGROUPS}{paths['']}"), "memory.max"


@contextmanager
def memory_limit(size: int) -> Iterator[tuple[str, ...]]:
    """The words that run a command in a new cgroup. That is inside our own, whose limits so still hold."""
    parent, limit_file = own_cgroup()
    group = parent / f"pivotry-bench-{os.getpid()}"
    with ExitStack() as cleanup:
        try:
            group.mkdir()
            cleanup.callback(group.rmdir)
            (group / limit_file).write_text(str(size))
        except OSError as error:
            raise NoCgroupError(f"no memory cgroup may be made inside our own ({error.strerror})") from error
        yield ("sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs"))


def from_disk(index: Path, *command: str | Path) -> Entry:
    evict(index)
    return within(PATIENCE_SECONDS, partial(seconds_to_run, *command))


def measure(workshop: Workshop, journal: Journal) -> None:
    documents, result, folder = workshop.documents, journal.result, workshop.scratch / "cold"
    # Copies, which no other part has mapped.
    indexes = {name: shutil.copytree(index, folder / name) for name, index in documents.indexes.items()}
    np.save(folder / "queries.npy", documents.data.queries[:QUERIES])
    jobs = {
        "one query": ("search", "--json", f"--near={FIELD}={documents.data.queries[0].tolist()}"),
        f"{QUERIES} queries": ("search", "--json", "--threads=1", f"--queries={FIELD}={folder / 'queries.npy'}"),
        "`check`": ("check",),
    }

    def run_jobs(condition: str, *prefix: str) -> None:
        for job, words in jobs.items():
            with journal.step(case := f"{condition}: {job}"):
                command = (*prefix, str(workshop.programs.command), *words)
                result.entries[case] = {
                    name: best_of(partial(from_disk, index, *command, index)) for name, index in indexes.items()
                }

    run_jobs("Cold")
    limit = min(map(bytes_in, indexes.values())) // 2
    if limit >= LEAST_LIMIT:
        try:
            with memory_limit(limit) as prefix:
                run_jobs(f"In {megabytes(limit)}, half of the scan's index", *prefix)
        except NoCgroupError as error:
            result.omission = f"with a limit on memory, since {error}"
    shutil.rmtree(folder)
