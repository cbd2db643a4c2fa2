"""Turns the parts' figures into Markdown, for the terminal and for docs/performance/distances.md."""

from collections.abc import Iterator, Sequence

from harness import REPOSITORY
from harness.distances.parts import SPACES, SPEED_OVER_SCAN, TARGETS
from harness.report import TARGET_HEADERS, VERDICTS, ratio_cell, recall_cell, table, target_cells
from harness.results import PIVOTRY, SetResult
from harness.scorecard import is_short, megabytes, rate

PAGE = REPOSITORY / "docs/performance/distances.md"
NMSLIB_CAVEAT = "NMSLIB's wheel is built without AVX, which understates it on vectors and histograms."

Cells = tuple[str, ...]


def target_rows(result: SetResult) -> Iterator[Cells]:
    rows = (row for check in TARGETS[result.name].checks for row in check.rows(result))
    for number, row in enumerate(rows):
        yield ("" if number else f"{result.name} (`{result.method}`)", *target_cells(row))


def build_cells(result: SetResult) -> Cells:
    build = result.builds[PIVOTRY]
    return (f"`{result.method}`", f"{build.seconds:.1f} s", megabytes(build.saved_bytes or 0))


def space_rows(result: SetResult) -> Iterator[Cells]:
    if (outcome := result.outcome) and (scan := result.scan_queries_per_second):
        ratio = outcome.queries_per_second / scan
        yield (
            result.name,
            f"{SPACES[result.name].set_name}, {result.objects:,}",
            *build_cells(result),
            rate(outcome.queries_per_second),
            rate(scan),
            ratio_cell(ratio),
            recall_cell(outcome.delivery),
            f"{outcome.queries:,}",
            VERDICTS[ratio >= SPEED_OVER_SCAN and not is_short(outcome.delivery)],
        )


TABLES = (
    ("Targets", TARGETS, ("Part (method)", *TARGET_HEADERS), target_rows),
    (
        "Other spaces against their own scan",
        SPACES,
        (
            "Part",
            "Objects",
            "Method",
            "Build",
            "Size",
            "Index",
            "Scan",
            "Ratio",
            "Recall",
            "Scored",
            f"≥ {SPEED_OVER_SCAN}×",
        ),
        space_rows,
    ),
)


def tables(results: Sequence[SetResult]) -> Iterator[str]:
    built = {result.name: result for result in results if PIVOTRY in result.builds}
    for title, parts, headers, rows_of in TABLES:
        if rows := [row for name in parts if name in built for row in rows_of(built[name])]:
            yield from (f"### {title}", table(headers, rows))
            if any("nmslib" in cell for row in rows for cell in row):
                yield NMSLIB_CAVEAT
