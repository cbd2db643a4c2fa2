"""What is slower than a rival, grows faster than its job, or falls short of its recall, and by how many times."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.hybrid.scores import RECALL, cell
from harness.results import DEFAULT_RECALL, PIVOTRY, Delivery, Entry, K
from harness.scorecard import duration, is_short
from harness.wide.cells import CONSTANT, NOISE, Cell
from harness.wide.parts import PARTS, Results, result_name, sizes_of
from harness.wide.spaces import ADD
from harness.wide.workshop import SIZES


class Gap(NamedTuple):
    times: float
    result: str
    case: str
    description: str


def time_cell(entry: Entry) -> str:
    return ("over " if entry.gave_up else "") + duration(1 / entry.queries_per_second)


def best_rival(entries: Cell) -> str | None:
    return max(entries.keys() - {PIVOTRY}, key=lambda name: entries[name].queries_per_second, default=None)


def behind(entries: Cell) -> Iterator[tuple[float, str]]:
    if rival := best_rival(entries):
        ours, theirs = entries[PIVOTRY], entries[rival]
        if (times := theirs.queries_per_second / ours.queries_per_second) > NOISE:
            yield times, f"{time_cell(ours)} against {time_cell(theirs)} by `{rival}`"


def short(case: str, ours: Entry) -> Iterator[tuple[float, str]]:
    """The gap is in the neighbours missed. An exact search may miss none, so any miss comes first."""
    if recall := ours.scores.get(RECALL):
        if "exact" in case and recall.mean < 1:
            yield float("inf"), f"recall {cell(recall)}"
        elif is_short(Delivery(K, DEFAULT_RECALL, recall.mean, recall.standard_error)):
            yield (1 - recall.mean) / (1 - DEFAULT_RECALL), f"recall {cell(recall)}"


def growth(smaller: Entry, larger: Entry) -> Iterator[tuple[float, str]]:
    job = 1 if larger.counts.get(CONSTANT) else SIZES[-1] / SIZES[-2]
    if (times := smaller.queries_per_second / larger.queries_per_second / job) > NOISE and not smaller.gave_up:
        yield times, f"{time_cell(larger)}, from {time_cell(smaller)} for {'the same job' if job == 1 else 'a tenth'}"


def gaps(results: Results) -> list[Gap]:
    """The widest first."""
    found = []
    for part in PARTS:
        before = results.get(result_name(part, SIZES[-2]))
        for result in sizes_of(part, results):
            for case, entries in result.entries.items():
                if not (ours := entries.get(PIVOTRY)):
                    continue
                faults = list(short(case, ours))
                # A scan has no index to build or keep.
                if case != ADD and part != "commands" and not case.endswith("`check`"):
                    faults += behind(entries)
                if result.objects == SIZES[-1] and before and (smaller := before.entries.get(case, {}).get(PIVOTRY)):
                    faults += growth(smaller, ours)
                found += [Gap(times, result.name, case.replace("|", ", "), what) for times, what in faults]
    return sorted(found, reverse=True)
