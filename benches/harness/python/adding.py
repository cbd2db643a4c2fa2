"""The same rows in each form that `add` takes, and at ten times their number."""

import shutil
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from harness import extension, packages, sets
from harness.joins.workshop import SECONDS, Workshop, timed_entry
from harness.objects import FIELD
from harness.report import table
from harness.results import SetResult
from harness.scorecard import duration
from harness.timing import timed
from harness.vectors import Vectors

REQUIREMENTS = ("pandas==3.1.2", "polars==2.2.0", "pyarrow==27.0.0")
ROWS = 1_000_000
COMMIT = "The commit that follows"


def forms(rows: Vectors) -> dict[str, Callable[[Any], object]]:
    import pandas
    import polars
    import pyarrow

    keys, columns = np.arange(len(rows)), np.asfortranarray(rows)
    lists = pyarrow.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
    tables = {
        "pyarrow": pyarrow.table({"id": keys, FIELD: lists}),
        "Polars": polars.DataFrame({"id": keys, FIELD: rows}),
        "pandas, an array in each cell": pandas.DataFrame({"id": keys, FIELD: list(rows)}),
    }

    def records() -> Iterator[dict[str, object]]:
        return ({"id": key, FIELD: row} for key, row in enumerate(rows))

    def adding(data: object) -> Callable[[Any], object]:
        return lambda writer: writer.add(data)

    return {
        "NumPy": lambda writer: writer.add(rows, keys=keys),
        "NumPy, by columns": lambda writer: writer.add(columns, keys=keys),
        **{name: adding(each) for name, each in tables.items()},
        "A generator of dicts": lambda writer: writer.add(records()),
        "A call for each dict": lambda writer: sum(writer.add(record).added for record in records()),
    }


def measure(workshop: Workshop, result: SetResult) -> None:
    packages.install(REQUIREMENTS)
    pivotry, folder = extension.load(workshop.driver, workshop.scratch), workshop.scratch / "added"
    workshop.kernel_level = pivotry.kernel_level()
    base, most = sets.prepare("sift", workshop.sets).base, workshop.rows or ROWS
    for count in (most // 10, most):
        entries = result.entries[f"{count:,} rows"] = {}
        for name, add in forms(np.array(base[:count])).items():
            index = pivotry.Index.create(folder, key="id", similar={FIELD: "l2"})
            with index.writer(progress=False) as writer:
                entries[name] = timed_entry(count, timed(lambda: add(writer))[1])  # noqa: B023
                if COMMIT not in entries:
                    entries[COMMIT] = timed_entry(count, timed(writer.commit)[1])
                writer.rollback()
            shutil.rmtree(folder)


def describe(result: SetResult) -> Iterator[str]:
    names = sorted(next(iter(result.entries.values())), key=lambda name: name == COMMIT)
    rows = [(name, *(duration(entries[name].counts[SECONDS]) for entries in result.entries.values())) for name in names]
    yield table(("`Writer.add` of sift, from", *result.entries), rows)
