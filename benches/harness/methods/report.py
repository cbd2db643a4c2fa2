"""Turns the parts' figures into Markdown, for the terminal and for docs/performance/methods.md."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from harness.curves import speed_at
from harness.distances.report import NMSLIB_CAVEAT, Cells
from harness.methods.checks import candidates_of
from harness.methods.parts import AUTO, BOUNDS, CLAIMS, GRAPHS, PARTS, SETTINGS, WHOLE_SETS
from harness.report import TARGET_HEADERS, table, target_cells
from harness.results import DEFAULT_RECALL, PIVOTRY, SetResult
from harness.scorecard import Row, is_short, rate

FEWER_CANDIDATES = 10
Results = Mapping[str, SetResult]


def against_m_index(name: str, results: Results) -> Iterator[Row]:
    rival = results.get(name.replace("ppp-codes", "m-index"))
    ours, theirs = candidates_of(results[name]), candidates_of(rival) if rival else None
    if name in [f"ppp-codes-{each}" for each in WHOLE_SETS] and ours and theirs:
        row = Row("Fewer than `m-index`", f"{ours:,.0f}", f"{theirs:,.0f}", theirs / ours, f"≥ {FEWER_CANDIDATES}×")
        yield row._replace(met=theirs / ours >= FEWER_CANDIDATES)


def claim_rows(name: str, results: Results) -> Iterator[Cells]:
    rows = [row for check in PARTS[name].checks for row in check.rows(results[name])]
    rows[1:1] = against_m_index(name, results)
    for number, row in enumerate(rows):
        yield ("" if number else f"{name}, {results[name].objects:,}", *target_cells(row))


def speed_cell(result: SetResult) -> str:
    if not (outcome := result.outcome):
        return ""
    recall = f"{outcome.delivery.recall:.2f}"
    return f"{outcome.queries_per_second:,.0f} ({f'**{recall}**' if is_short(outcome.delivery) else recall})"


def build_cell(result: SetResult) -> str:
    build = result.builds[PIVOTRY]
    return f"{build.seconds:.1f} s, {(build.saved_bytes or 0) / 1e6:,.0f} MB"


def graph_row(set_name: str, graph: str, result: SetResult) -> Cells:
    ours, theirs = (rate(speed_at(DEFAULT_RECALL, result.curves.get(name, []))) for name in (PIVOTRY, graph))
    builds = (f"{result.builds[name].seconds:.1f} s" for name in (PIVOTRY, graph))
    return (set_name, f"`{result.method}` {ours}", f"{graph} {theirs}", " and ".join(builds))


def comparison(results: Results) -> Iterator[str]:
    def grid(cell: Callable[[SetResult], str]) -> str:
        def row(name: str) -> list[str]:
            own = (results.get(f"{set_name}/{name}") for set_name in GRAPHS)
            return [f"`{name}`", *(cell(result) if result else "" for result in own)]

        return table(("Method", *GRAPHS), [cells for cells in map(row, SETTINGS) if any(cells[1:])])

    yield from ("### Queries a second at the default target, with the recall delivered", grid(speed_cell))
    yield from ("### Time to build, and size", grid(build_cell))
    autos = ((name, graph, results.get(f"{name}/{AUTO}")) for name, graph in GRAPHS.items())
    if rows := [graph_row(name, graph, auto) for name, graph, auto in autos if graph and auto and graph in auto.builds]:
        yield f"### Against a graph, at recall {DEFAULT_RECALL}"
        yield from (table(("Set", f"`{AUTO}`", "Graph", "Builds"), rows), NMSLIB_CAVEAT)


def tables(results: Sequence[SetResult]) -> Iterator[str]:
    built = {result.name: result for result in results if PIVOTRY in result.builds}
    if any("/" in name for name in built):
        yield from comparison(built)
    for title, parts in (("The talks' claims", CLAIMS), (f"Exact search under `{AUTO}`", BOUNDS)):
        if rows := [row for name in parts if name in built for row in claim_rows(name, built)]:
            yield from (f"### {title}", table(("Part, objects", *TARGET_HEADERS), rows))
