"""The project's targets, and how one set's figures stand against them."""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

from harness.curves import speed_at
from harness.peers import BUILD_TIME_PEER, EXACT_PEER, SIZE_PEER
from harness.results import PIVOTRY, SPEED_RECALLS, Comparison, Delivery, SetResult

SPEED_RATIO = 2.0
COMMAND_LINE_RATIO = 0.9
TWO_THREADS_RATIO = 1.8
EXACT_RATIO = 1.0
BUILD_TIME_RATIOS = {"sift": 0.1, "minilm": 0.1}
SIZE_RATIO = 0.5
MEGABYTES = {"sift": 250}
PROCESS_MILLISECONDS = {"sift": 20}


class Row(NamedTuple):
    measure: str
    ours: str
    against: str = ""
    ratio: float | None = None
    target: str = ""
    # None where there is no target, or the run lacks what the target refers to.
    met: bool | None = None


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{1e6 * seconds:.1f} µs"
    return f"{1e3 * seconds:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"


def rate(queries_per_second: float | None) -> str:
    if queries_per_second is None:
        return "not reached"
    return f"{queries_per_second:,.{1 if queries_per_second < 20 else 0}f}/s"


def speed_row(measure: str, ours: float | None, rival: str, theirs: float | None, least_ratio: float) -> Row:
    ratio = ours / theirs if ours and theirs else None
    met = False if ours is None else None if ratio is None else ratio >= least_ratio
    return Row(measure, rate(ours), f"{rival} {rate(theirs)}" if theirs else "", ratio, f"≥ {least_ratio}×", met)


def comparison_row(measure: str, comparison: Comparison, rival: str, least_ratio: float, least_recall: float) -> Row:
    """Speed counts only with answers as good as those it is compared with."""
    ours, theirs = comparison.subject, comparison.baseline
    row = speed_row(measure, ours.queries_per_second, rival, theirs.queries_per_second if theirs else None, least_ratio)
    if ours.recall < least_recall:
        return row._replace(ours=f"{row.ours} at recall {ours.recall:.4f}, not {least_recall:.4f}", met=False)
    return row


def same_engine_row(measure: str, comparison: Comparison, rival: str, least_ratio: float) -> Row:
    assert comparison.baseline
    return comparison_row(measure, comparison, rival, least_ratio, comparison.baseline.recall)


def command_line_row(comparison: Comparison) -> Row:
    return same_engine_row(f"`search --queries {comparison.subject.setting}`", comparison, "API", COMMAND_LINE_RATIO)


def speed_rows(result: SetResult) -> Iterator[Row]:
    for recall in SPEED_RECALLS if result.curves else ():
        speeds = {name: speed_at(recall, curves) for name, curves in result.curves.items()}
        ours = speeds.pop(PIVOTRY, None)
        fastest = max(speeds, key=lambda name: speeds[name] or 0, default="")
        yield speed_row(f"Queries at recall {recall:.2f}", ours, fastest, speeds.get(fastest), SPEED_RATIO)
    yield from map(command_line_row, result.command_line)
    for each in result.two_threads:
        yield same_engine_row(f"Two threads, {each.subject.setting}", each, "one thread", TWO_THREADS_RATIO)
    for each in result.exact:
        yield comparison_row(f"`exact`, {each.subject.setting}", each, EXACT_PEER, EXACT_RATIO, least_recall=1)


def is_short(delivery: Delivery) -> bool:
    tolerance = 0.01 if delivery.target >= 0.99 else 0.02
    return round(delivery.target - delivery.recall, 9) > max(tolerance, 2 * delivery.standard_error)


def is_far_over(delivery: Delivery) -> bool:
    """Clearly fewer than half the misses that the target allows."""
    return delivery.recall - 2 * delivery.standard_error > (1 + delivery.target) / 2


def recall_rows(result: SetResult) -> Iterator[Row]:
    if result.deliveries:
        for measure, fails in (("Recall targets undershot", is_short), ("Recall targets far overshot", is_far_over)):
            count = sum(map(fails, result.deliveries))
            yield Row(measure, f"{count} of {len(result.deliveries)}", target="none", met=count == 0)


def with_ceiling(row: Row, value: float | None, ceiling: float | None, unit: str) -> Row:
    if ceiling is None:
        return row
    return row._replace(target=f"≤ {ceiling}{unit}", met=None if value is None else value <= ceiling)


def build_time_row(result: SetResult, rival: str | None, ceiling: float | None) -> Row:
    seconds = result.builds[PIVOTRY].seconds
    row = Row("`add`", f"{seconds:.1f} s")
    if rival and (peer := result.builds.get(rival)):
        row = row._replace(against=f"{rival} {peer.seconds:.1f} s", ratio=seconds / peer.seconds)
    return with_ceiling(row, row.ratio, ceiling, "×")


def build_rows(result: SetResult) -> Iterator[Row]:
    if not (ours := result.builds.get(PIVOTRY)):
        return
    assert ours.saved_bytes and ours.peak_memory_bytes
    yield build_time_row(result, BUILD_TIME_PEER, BUILD_TIME_RATIOS.get(result.name))
    yield Row("`add`, peak memory", megabytes(ours.peak_memory_bytes))

    size = row = Row("Size on disk", megabytes(ours.saved_bytes))
    if (peer := result.builds.get(SIZE_PEER)) and peer.saved_bytes:
        row = row._replace(
            against=f"{SIZE_PEER} {megabytes(peer.saved_bytes)}", ratio=ours.saved_bytes / peer.saved_bytes
        )
    yield with_ceiling(row, row.ratio, SIZE_RATIO, "×")
    if result.name in MEGABYTES:
        yield with_ceiling(size, ours.saved_bytes / 1e6, MEGABYTES[result.name], " MB")


def process_rows(result: SetResult) -> Iterator[Row]:
    if result.process_seconds:
        milliseconds = 1000 * statistics.median(result.process_seconds)
        row = Row("Open and one query, whole process", f"{milliseconds:.1f} ms")
        yield with_ceiling(row, milliseconds, PROCESS_MILLISECONDS.get(result.name), " ms")


def rows(result: SetResult) -> list[Row]:
    return [*speed_rows(result), *recall_rows(result), *build_rows(result), *process_rows(result)]
