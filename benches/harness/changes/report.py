"""Each part's figures against its targets, as Markdown."""

from collections.abc import Iterable, Iterator

from harness.changes.measurements import BUSY, CHANGED, COMMIT_PEER, FRESH, IDLE, IDLE_AFTER, NEWEST, PASSES, SEEN
from harness.changes.subject import ALL
from harness.peers import BUILD_TIME_PEER
from harness.report import TARGET_HEADERS, VERDICTS, recall_cell, table, target_cells
from harness.results import DEFAULT_RECALL, PERCENTILES, PIVOTRY, Delivery, Latencies, Moment, SetResult, Writing
from harness.scorecard import Row, duration, is_short, megabytes, rate, speed_row, with_ceiling

RECALL_LOSS = 0.01
SPEED_RATIO = 0.7
TIME_RATIO = 5
DISK_RATIO = 1.5
P99_RATIO = 5
INSERT_RATIO = 5
HEAP_MEGABYTES = 2000
SCALE_TIME_RATIO = 12
SCALE_SLOWDOWN = 3
AT_ONCE = "at once"


def targets(rows: Iterable[Row]) -> str:
    return table(TARGET_HEADERS, map(target_cells, rows))


def time_row(measure: str, ours: float, rival: str, theirs: float, ceiling: float | None = None) -> Row:
    row = Row(measure, duration(ours), f"{rival} {duration(theirs)}", ours / theirs)
    return with_ceiling(row, row.ratio, ceiling, "×")


def size_row(measure: str, ours: int, rival: str, theirs: int, ceiling: float | None = None) -> Row:
    row = Row(measure, megabytes(ours), f"{rival} {megabytes(theirs)}", ours / theirs)
    return with_ceiling(row, row.ratio, ceiling, "×")


def rate_row(measure: str, ours: Moment, rival: str, theirs: Moment, least_ratio: float | None = None) -> Row:
    row = speed_row(measure, ours.queries_per_second, rival, theirs.queries_per_second, least_ratio or 0)
    return row if least_ratio else row._replace(target="", met=None)


def shape_cell(moment: Moment) -> str:
    return f"{moment.shape.segments}, with {moment.shape.deleted:,} deleted"


def lowest(recalls: Iterable[Delivery]) -> str:
    return recall_cell(min(recalls, key=lambda each: each.recall))


def work_line(writing: Writing) -> str:
    return (
        f"{writing.rows:,} upserts in {writing.commits:,} commits took {duration(writing.seconds)}, "
        f"with a final wait for merges of {duration(writing.wait_seconds)}. At the most there were "
        f"{writing.peaks.segments} segments, {megabytes(writing.peaks.disk_bytes)} on disk and "
        f"{megabytes(writing.peaks.heap_bytes)} of heap."
    )


def against_fresh(
    result: SetResult, speed: float | None = None, time: float | None = None, disk: float | None = None
) -> Iterator[str]:
    ours, fresh = result.settled[CHANGED], result.settled[FRESH]
    writing, build = result.writings[CHANGED], result.writings[FRESH]
    recall, fresh_recall = ours.recalls[ALL], fresh.recalls[ALL]
    held = round(fresh_recall.recall - recall.recall, 9) <= RECALL_LOSS
    last, slowest = writing.moments[-1], min(writing.moments, key=lambda moment: moment.queries_per_second)
    yield f"The index ends with {result.objects:,} rows of sift. {work_line(writing)}"
    yield targets(
        [
            Row(
                "Recall",
                recall_cell(recall),
                f"{AT_ONCE} {recall_cell(fresh_recall)}",
                None,
                f"within {RECALL_LOSS}",
                held,
            ),
            rate_row("Queries", ours, AT_ONCE, fresh, speed),
            time_row("Time, merges included", writing.seconds, AT_ONCE, build.seconds, time),
            size_row("Size on disk", writing.saved_bytes, AT_ONCE, build.saved_bytes, disk),
            Row("Segments", shape_cell(ours), f"{AT_ONCE} {fresh.shape.segments}"),
            Row("Before the final wait: recall", recall_cell(last.recalls[ALL])),
            rate_row("Before the final wait: queries", last, AT_ONCE, fresh),
            Row("Before the final wait: segments", shape_cell(last)),
            Row("Worst moment: recall", lowest(moment.recalls[ALL] for moment in writing.moments)),
            rate_row(f"Worst moment: queries, at upsert {slowest.rows_written:,}", slowest, AT_ONCE, fresh),
            size_row("Peak disk", writing.peaks.disk_bytes, f"size {AT_ONCE}", build.saved_bytes),
        ]
    )


def commits(result: SetResult) -> Iterator[str]:
    return against_fresh(result, speed=SPEED_RATIO, time=TIME_RATIO)


def replaced(result: SetResult) -> Iterator[str]:
    return against_fresh(result, disk=DISK_RATIO)


def clusters(result: SetResult) -> Iterator[str]:
    groups = {SEEN: "Labels so far", NEWEST: "Newest label", ALL: "All queries"}
    writings = result.writings.values()
    rows = [
        (
            f"{moment.shape.documents:,}",
            str(moment.shape.segments),
            rate(moment.queries_per_second),
            *(recall_cell(moment.recalls[group]) for group in groups),
            VERDICTS[not any(map(is_short, moment.recalls.values()))],
        )
        for moment in result.settled.values()
    ]
    moments = [*result.settled.values(), *(moment for writing in writings for moment in writing.moments)]
    worst = (
        "Worst moment",
        str(max(writing.peaks.segments for writing in writings)),
        rate(min(moment.queries_per_second for moment in moments)),
        *(lowest(moment.recalls[group] for moment in moments) for group in groups),
        "",
    )
    yield (
        f"Writing took {duration(sum(writing.seconds for writing in writings))}, merges included. The index ends at "
        f"{megabytes([*writings][-1].saved_bytes)}, and the peak disk was "
        f"{megabytes(max(writing.peaks.disk_bytes for writing in writings))}."
    )
    yield table(("Rows", "Segments", "Queries", *groups.values(), f"Target {DEFAULT_RECALL}"), [*rows, worst])


def latency_rows(ours: Latencies, rival: str, theirs: Latencies, ceilings: dict[str, float]) -> Iterator[Row]:
    return (time_row(name, ours.seconds[name], rival, theirs.seconds[name], ceilings.get(name)) for name in PERCENTILES)


def beside(result: SetResult) -> Iterator[str]:
    idle, busy, after = (result.latencies[name] for name in (IDLE, BUSY, IDLE_AFTER))
    ours, theirs = (each.count / each.total_seconds for each in (busy, idle))
    yield f"The index holds {result.objects:,} rows of sift. {work_line(result.writings[CHANGED])}"
    yield targets(
        [
            *latency_rows(busy, IDLE, idle, {"p99": P99_RATIO}),
            time_row("p99, against the index that is left", busy.seconds["p99"], IDLE, after.seconds["p99"]),
            Row("Queries", rate(ours), f"{IDLE} {rate(theirs)}", ours / theirs),
        ]
    )


def streaming(result: SetResult) -> Iterator[str]:
    writing, peer = result.writings[CHANGED], result.builds[BUILD_TIME_PEER]
    assert peer.rows
    ours, theirs = writing.rows / writing.seconds, peer.rows / peer.seconds
    yield f"{work_line(writing)} {BUILD_TIME_PEER} was given {peer.rows:,} rows, and took {duration(peer.seconds)}."
    yield targets([speed_row("Upserts, merges included", ours, BUILD_TIME_PEER, theirs, INSERT_RATIO)])


def one_document(result: SetResult) -> Iterator[str]:
    ours, theirs = result.latencies[PIVOTRY], result.latencies[COMMIT_PEER]
    yield f"The index starts with {result.objects:,} rows of sift. {work_line(result.writings[CHANGED])}"
    rows = latency_rows(ours, COMMIT_PEER, theirs, {"p50": 1, "p99": 1})
    # Of so few commits, that percentile is the slowest.
    yield targets(row for row in rows if row.measure != "p99.9")


def pass_rows(result: SetResult, name: str) -> Iterator[Row]:
    writing, build = result.writings[name], result.writings[FRESH]
    ours, small = result.settled[name], result.settled[f"{FRESH} {name}"]
    rival, (last,), recall = f"{build.rows:,} rows", writing.moments, ours.recalls[ALL]
    ceiling = SCALE_TIME_RATIO if name == PASSES[0] else None
    heap = size_row("Peak heap", writing.peaks.heap_bytes, rival, build.peaks.heap_bytes)
    yield time_row("Time, merges included", writing.seconds, rival, build.seconds, ceiling)
    yield with_ceiling(heap, writing.peaks.heap_bytes / 1e6, HEAP_MEGABYTES, " MB")
    yield time_row("A query", 1 / ours.queries_per_second, rival, 1 / small.queries_per_second, SCALE_SLOWDOWN)
    against = f"{rival} {recall_cell(small.recalls[ALL])}"
    yield Row("Recall", recall_cell(recall), against, None, str(DEFAULT_RECALL), not is_short(recall))
    yield size_row("Size on disk", writing.saved_bytes, rival, build.saved_bytes)
    yield size_row("Peak disk", writing.peaks.disk_bytes, rival, build.peaks.disk_bytes)
    yield Row("Segments", shape_cell(ours), f"{rival} {small.shape.segments}")
    yield Row("The final wait for merges", duration(writing.wait_seconds))
    yield time_row("Before it: a query", 1 / last.queries_per_second, rival, 1 / small.queries_per_second)
    yield Row("Before it: recall", recall_cell(last.recalls[ALL]))
    yield Row("Before it: segments", shape_cell(last))


def scale(result: SetResult) -> Iterator[str]:
    for name in PASSES:
        yield from (f"{name} over {result.objects:,} keys:", targets(pass_rows(result, name)))
