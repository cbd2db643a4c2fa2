"""The tables of docs/performance/ray.md. Each entry's counts are seconds, except for the recall."""

from collections.abc import Iterator

from harness.report import table
from harness.results import SetResult
from harness.scorecard import duration

RECALL = "Recall at the default of 0.95"
# The one case that each part has.
CASE = "all"


def by_contender(result: SetResult, corner: str) -> str:
    entries = result.entries[CASE]
    measures = dict.fromkeys(measure for entry in entries.values() for measure in entry.counts)

    def cell(measure: str, value: float | None) -> str:
        return "" if value is None else f"{value:.3f}" if measure == RECALL else duration(value)

    rows = ((each, *(cell(each, entry.counts.get(each)) for entry in entries.values())) for each in measures)
    return table((corner, *entries), rows)


def shards(result: SetResult) -> Iterator[str]:
    yield by_contender(result, f"{result.objects:,} × {result.width}")


def calls(result: SetResult) -> Iterator[str]:
    yield by_contender(result, f"{result.objects:,} documents a shard")
