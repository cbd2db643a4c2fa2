"""Groups of near-duplicates: their time and memory, also among many copies, and the pairs that they hold together."""

from collections.abc import Iterator

import numpy as np

from harness.joins.workshop import PEAK_BYTES, SECONDS, Outcome, Workshop, sample_rows
from harness.objects import FIELD
from harness.report import table
from harness.results import PIVOTRY, Entry, SetResult
from harness.scorecard import duration, megabytes
from harness.vectors import Vectors

RADIUS, SAMPLE, COPIES = 0.1, 10_000, 50_000


def share_together(base: Vectors, outcome: Outcome) -> float:
    """Of the true pairs of a sample of unit vectors, those whose two ends are in one group."""
    group_of, together = np.arange(len(base)), []
    for group in outcome.lines():
        group_of[group["keys"]] = group["keys"][0]
    for rows in np.array_split(sample_rows(len(base), SAMPLE), 50):
        places, others = np.nonzero(1 - base[rows] @ base.T <= RADIUS)
        together.append((group_of[rows[places]] == group_of[others])[rows[places] != others])
    return float(np.concatenate(together).mean())


def summary(count: int, outcome: Outcome, **more: float) -> dict[str, Entry]:
    sizes = [len(group["keys"]) for group in outcome.lines()]
    counts = {"documents": count, "groups": len(sizes), "grouped": sum(sizes), "largest": max(sizes, default=0)}
    return {PIVOTRY: outcome.entry(count, **counts, **more)}


def measure(workshop: Workshop, result: SetResult) -> None:
    minilm, words = workshop.built("minilm"), workshop.built("words")
    base, groups = minilm.data.base, ("--groups", "--json", "--radius")
    outcome = workshop.fastest("join", minilm.index, *groups, RADIUS)
    result.entries[f"minilm, radius {RADIUS}"] = summary(len(base), outcome, together=share_together(base, outcome))

    copies, index = workshop.scratch / "copies.npy", workshop.scratch / "with-copies"
    np.save(copies, np.tile(base[0], (COPIES, 1)))
    workshop.run("add", index, minilm.data.base_file, copies, "--similar", f"{FIELD}=cosine")
    outcome = workshop.fastest("join", index, *groups, RADIUS)
    result.entries[f"The same, and {COPIES:,} copies of one"] = summary(len(base) + COPIES, outcome)

    outcome = workshop.fastest("join", words.index, "--exact", *groups, 1)
    result.entries["words, radius 1, exact"] = summary(words.data.size, outcome)


def cells(name: str, counts: dict[str, float]) -> Iterator[str]:
    yield name
    yield from (f"{counts[key]:,.0f}" for key in ("documents", "groups", "grouped", "largest"))
    yield f"{counts['together']:.3f}" if "together" in counts else ""
    yield from (duration(counts[SECONDS]), megabytes(int(counts[PEAK_BYTES])))


def describe(result: SetResult) -> Iterator[str]:
    headers = ("Set", "Documents", "Groups", "In them", "Largest", "True pairs in one group", "Time", "Peak memory")
    yield table(headers, (list(cells(name, entries[PIVOTRY].counts)) for name, entries in result.entries.items()))
