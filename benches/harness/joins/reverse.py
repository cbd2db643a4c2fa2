"""The documents that have a held-out query among their ten nearest."""

from collections.abc import Iterator

from harness import objects
from harness.joins.workshop import Outcome, Workshop
from harness.objects import FIELD
from harness.report import table
from harness.results import Entry, K, SetResult
from harness.scorecard import duration

SETS = ("fashion", "minilm", "words")
QUERIES = 100
EXACT, APPROXIMATE, SEARCH = "exact", "approximate", "search"


def hits(outcome: Outcome) -> set[tuple[int, int]]:
    return {(query, hit["key"]) for query, line in enumerate(outcome.lines()) for hit in line["hits"]}


def measure(workshop: Workshop, result: SetResult) -> None:
    for name in SETS:
        built = workshop.built(name)
        data, queries = built.data, workshop.scratch / f"targets{built.data.suffix}"
        objects.save(queries, data.queries[:QUERIES])
        reverse = ("reverse", built.index, "--queries", f"{FIELD}={queries}", "-k", K, "--json")
        exact, approximate = workshop.run(*reverse, "--exact"), workshop.fastest(*reverse)
        true, found = hits(exact), hits(approximate)
        shares = {"recall": len(true & found) / len(true), "precision": len(true & found) / len(found)}
        searches = workshop.run("search", built.index, "--queries", f"{FIELD}={data.query_file}", "--exact", "--json")
        result.entries[name] = {
            EXACT: exact.entry(QUERIES, hits=len(true) / QUERIES),
            APPROXIMATE: approximate.entry(QUERIES, **shares),
            SEARCH: searches.entry(data.query_count, documents=data.size),
        }


def cells(name: str, entries: dict[str, Entry]) -> Iterator[str]:
    exact, approximate, search = entries[EXACT], entries[APPROXIMATE], entries[SEARCH]
    yield from (name, f"{exact.counts['hits']:.1f}", duration(search.counts["documents"] / search.queries_per_second))
    yield from (duration(1 / entry.queries_per_second) for entry in (exact, approximate))
    yield from (f"{approximate.counts[share]:.3f}" for share in ("recall", "precision"))


def describe(result: SetResult) -> Iterator[str]:
    yield f"For one target, as the mean of {QUERIES}, with k = {K}."
    headers = ("Set", "Hits", "An exact search for each document", "Exact", "At 0.95", "Its recall", "Its precision")
    yield table(headers, (list(cells(*each)) for each in result.entries.items()))
