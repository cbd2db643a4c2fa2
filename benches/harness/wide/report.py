"""The page's tables."""

from collections.abc import Iterable, Iterator, Sequence

from harness.hybrid.scores import RECALL
from harness.report import provenance, ratio_cell, table
from harness.results import PIVOTRY, Run
from harness.scorecard import megabytes
from harness.wide.cells import BYTES_READ, LIMITS, SCAN, Cell
from harness.wide.gaps import Gap, best_rival, gaps, time_cell
from harness.wide.parts import PARTS, Results, by_name, result_name, sizes_of
from harness.wide.spaces import ADD, EXACT, METHODS, SPACES, limit_case
from harness.wide.workshop import SIZES

LIMIT_CASES = [limit_case(k) for k in LIMITS]
SIZE_HEADERS = [f"{size:,}" for size in SIZES]
WORST = 20
LARGE_ERROR = 0.015


def cell(entries: Cell | None, with_rival: bool = True, with_reads: bool = False) -> str:
    if not entries or PIVOTRY not in entries:
        return "not run"
    ours = entries[PIVOTRY]
    words = [time_cell(ours)]
    if with_rival and not ours.gave_up and (rival := best_rival(entries)):
        times = float(f"{ours.queries_per_second / entries[rival].queries_per_second:.2g}")
        words.append(f"{'over ' * entries[rival].gave_up}{ratio_cell(times)}{'†' * (rival != SCAN)}")
    if (recall := ours.scores.get(RECALL)) and recall.mean < 1:
        error = f" ± {recall.standard_error:.2f}" if recall.standard_error > LARGE_ERROR else ""
        words.append(f"{min(recall.mean, 0.99):.2f}{error}")
    if with_reads:
        words.append(megabytes(int(ours.counts[BYTES_READ])))
    return " · ".join(words)


def compact_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padding would make up half of such a wide table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows))


def searches_table(heading: str, parts: Iterable[str], results: Results) -> str:
    rows = []
    for part in parts:
        for place, result in enumerate(each for each in sizes_of(part, results) if each.entries):
            searches = (cell(result.entries.get(case)) for case in (*LIMIT_CASES, EXACT))
            name = "" if place else f"`{part}`"
            rows.append((name, f"{result.objects:,}", cell(result.entries[ADD], with_rival=False), *searches))
    return compact_table((heading, "Objects", "`add`", *LIMIT_CASES, "Exact, k = 10"), rows)


def interfaces_table(results: Results) -> str:
    measured = list(sizes_of("interfaces", results))
    names = dict.fromkeys(case.partition("|")[0] for result in measured for case in result.entries)
    rows = (
        ("" if place else name, f"{result.objects:,}", *(cell(result.entries.get(f"{name}|{k}")) for k in LIMIT_CASES))
        for name in names
        for place, result in enumerate(measured)
    )
    return compact_table(("Through", "Objects", *LIMIT_CASES), rows)


def cases_table(heading: str, part: str, results: Results) -> str:
    by_size = [result.entries if (result := results.get(result_name(part, size))) else {} for size in SIZES]
    cases = dict.fromkeys(case for entries in by_size for case in entries)
    rows = ((case, *(cell(entries.get(case), with_reads=part == "memory") for entries in by_size)) for case in cases)
    return compact_table((heading, *SIZE_HEADERS), rows)


def gaps_table(listed: Iterable[Gap]) -> str:
    rows = ((f"{gap.times:.1f}×", f"{gap.result}: {gap.case}", gap.description) for gap in listed)
    return table(("Gap", "Where", "What"), rows)


def without_repeats(widest_first: Iterable[Gap]) -> Iterator[Gap]:
    seen = set()
    for gap in widest_first:
        if (place := (gap.result, gap.case.partition("k = ")[0])) not in seen:
            seen.add(place)
            yield gap


def omissions(results: Results) -> Iterator[str]:
    for size in SIZES:
        parts = (name for name, part in PARTS.items() if size <= part.most_objects)
        if missing := [f"`{part}`" for part in parts if result_name(part, size) not in results]:
            yield f"- Not run at {size:,}: {', '.join(missing)}."
    for result in results.values():
        if result.omission:
            yield f"- Not run: {result.name}, {result.omission}."
        yield from (f"- **Failed:** {result.name}, {failure}." for failure in result.failures)


def figures(runs: Sequence[Run]) -> Iterator[str]:
    results = by_name(runs)
    found = gaps(results)
    yield "### The widest gaps"
    cells = sum(len(result.entries) for result in results.values())
    yield f"There are {len(found)} gaps in {cells:,} cells. Of those that differ only in k, this lists the widest."
    yield gaps_table(list(without_repeats(found))[:WORST])
    yield from ("### Distances", searches_table("Distance", SPACES, results))
    yield from ("### Methods", searches_table("Method", METHODS, results))
    yield from ("### Kinds of query", cases_table("Kind", "kinds", results))
    yield from ("### Interfaces", interfaces_table(results))
    yield from ("### Commands", cases_table("Command", "commands", results))
    yield from ("### From the disk", cases_table("Command", "memory", results))
    yield "### Runs"
    if notes := list(omissions(results)):
        yield "\n".join(notes)
    yield from map(provenance, runs)
