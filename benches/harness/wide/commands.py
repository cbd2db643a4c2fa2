"""The commands that read, change and look after an index, beside the same on an index under `scan`."""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.journal import Journal
from harness.objects import FIELD
from harness.wide.cells import CONSTANT, best_of, within
from harness.wide.interfaces import served
from harness.wide.workshop import Workshop


@dataclass(frozen=True)
class Step:
    name: str
    work: Callable[[], object]
    is_constant: bool = False
    is_repeatable: bool = True


def damage(index: Path) -> None:
    """Flips the middle byte of the largest file."""
    path = max((each for each in index.rglob("*") if each.is_file()), key=lambda each: each.stat().st_size)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    # A backup may share its files with the original.
    path.unlink()
    path.write_bytes(content)
    os.sync()


def steps(workshop: Workshop, index: Path, outputs: Path) -> Iterator[Step]:
    """Each is made only when those before it have run."""
    serial, run = itertools.count(1), workshop.run
    record = {"id": 0, "text": "w1", FIELD: workshop.documents.data.queries[0].tolist()}
    record_file = outputs / "record.jsonl"
    record_file.write_text(json.dumps(record))

    def output(suffix: str = "") -> Path:
        return outputs / f"{next(serial)}{suffix}"

    yield Step("`stats`", partial(run, "stats", index), is_constant=True)
    yield Step("`get`", partial(run, "get", index, 0), is_constant=True)
    yield Step("`check`", partial(run, "check", index))
    yield Step("`backup`", lambda: run("backup", index, output()))
    yield Step("`export`", lambda: run("export", index, output(".parquet")))
    # Otherwise a commit's sync might wait for those files.
    os.sync()
    yield Step("`add` one", partial(run, "add", index, record_file), is_constant=True)
    yield Step("`delete` one", lambda: run("delete", index, next(serial)), is_constant=True)

    opened = workshop.pivotry.Index.open(index)
    yield Step("Python: `stats`", opened.stats, is_constant=True)
    yield Step("Python: `get`", partial(opened.get, 0), is_constant=True)
    yield Step("Python: `check`", opened.check)
    yield Step("Python: `backup`", lambda: opened.backup(output()))
    yield Step("Python: `add` one", partial(opened.add, record), is_constant=True)
    yield Step("Python: `delete` one", lambda: opened.delete(next(serial)), is_constant=True)

    with served(workshop, index) as client:

        def post(route: str, **body: object) -> bytes:
            return client.request(route, json.dumps(body).encode())

        yield Step("HTTP: `stats`", partial(client.request, "stats"), is_constant=True)
        yield Step("HTTP: `get`", partial(client.request, "get?key=0"), is_constant=True)
        yield Step("HTTP: `upsert` one", partial(post, "upsert", records=[record]), is_constant=True)
        yield Step("HTTP: `delete` one", lambda: post("delete", keys=[next(serial)]), is_constant=True)

    yield Step("`delete` a tenth", partial(run, "delete", index, "--filter=share:<0.1"), is_repeatable=False)
    yield Step("`merge`", partial(run, "merge", index), is_repeatable=False)
    yield Step("`reindex`", partial(run, "reindex", index, "--drop=group"), is_repeatable=False)
    damage(index)
    yield Step("`repair`", partial(run, "repair", index, "--accept-loss"), is_repeatable=False)


def measure(workshop: Workshop, journal: Journal) -> None:
    cases = journal.result.entries
    cases["`add`"] = workshop.documents.adding
    for name, original in workshop.documents.indexes.items():
        index, outputs = workshop.scratch / "copy", workshop.scratch / "outputs"
        shutil.copytree(original, index)
        outputs.mkdir()
        os.sync()
        for step in steps(workshop, index, outputs):
            with journal.step(f"{step.name} on {name}"):
                run = partial(within, workshop.cap_seconds, step.work)
                best = best_of(run) if step.is_repeatable else run()
                best.counts[CONSTANT] = float(step.is_constant)
                cases.setdefault(step.name, {})[name] = best
        shutil.rmtree(index)
        shutil.rmtree(outputs)
