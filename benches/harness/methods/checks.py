"""What the talks claim, as checks of one index each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.contest import Contest
from harness.distances.checks import SCAN, Check, fewest_candidates, rebuilt
from harness.engine import Api, ApiPass, open_api
from harness.environment import CORES
from harness.recall import recalls_against
from harness.results import DEFAULT_RECALL, Entry, SetResult
from harness.scorecard import Row, rate, with_ceiling
from harness.timing import race

QUERIES = 200
EXACT_QUERIES = 50
RECALL = 0.9
EXACT, CANDIDATES, TABLES = "exact", "candidates", "tables"
DISTANCES, RECALLED, BITS = "distances", "recall", "bits"


def scorer(contest: Contest) -> Callable[[ApiPass], float]:
    """Gives a pass's recall, against pivotry's exact answers."""
    with contest.api(CORES) as api:
        truth = api.search(None, count=QUERIES, batch=True).distances
    return lambda found: float(recalls_against(truth, found.distances).mean())


def share(count: float, result: SetResult) -> str:
    return f"{count:,.0f}, or {100 * count / result.objects:.2g}%"


@dataclass
class ExactSearch(Check):
    """One exact query at a time, against a second index that scans the same objects."""

    most_percent: float | None = None

    def measure(self, contest: Contest) -> None:
        with contest.api() as api, open_api(rebuilt(contest, SCAN, {"method": SCAN})) as scanner:
            counted, truth = (each.search(None, count=EXACT_QUERIES, counted=True) for each in (api, scanner))
            if not np.array_equal(counted.neighbours, truth.neighbours):
                raise RuntimeError("the exact search and the scan disagree")
            ours, scan = race([partial(each.search, None, count=EXACT_QUERIES) for each in (api, scanner)], rounds=2)
        contest.result.entries[EXACT] = {
            EXACT: Entry(ours.queries_per_second, counts={DISTANCES: counted.distances_per_query}),
            SCAN: Entry(scan.queries_per_second),
        }

    def rows(self, result: SetResult) -> Iterator[Row]:
        if entries := result.entries.get(EXACT):
            count, ours, scan = (
                entries[EXACT].counts[DISTANCES],
                *(each.queries_per_second for each in entries.values()),
            )
            row = Row("Exact: distances a query", share(count, result))
            yield with_ceiling(row, 100 * count / result.objects, self.most_percent, "%")
            yield Row("Exact: queries", rate(ours), f"scan {rate(scan)}", ours / scan)


@dataclass
class Candidates(Check):
    """How many of the method's own candidates must be measured, with no help from sketches."""

    most_percent: float | None = None

    def measure(self, contest: Contest) -> None:
        recall_of = scorer(contest)
        with contest.api() as api:

            def search(count: int) -> ApiPass:
                return api.search(DEFAULT_RECALL, count=QUERIES, candidates=self.fixed(count, contest))

            count = fewest_candidates(lambda count: recall_of(search(count)) >= RECALL, contest.data.size)
            counts = {DISTANCES: count, BITS: contest.command_line.largest_segment()["sketch_bits"]}
            contest.result.entries[CANDIDATES] = {CANDIDATES: Entry(search(count).queries_per_second, counts=counts)}

    def fixed(self, count: int, _contest: Contest) -> tuple[int, int]:
        return count, count

    def rows(self, result: SetResult) -> Iterator[Row]:
        if count := candidates_of(result):
            row = Row(f"Candidates for recall {RECALL}", share(count, result))
            yield with_ceiling(row, 100 * count / result.objects, self.most_percent, "%")


def candidates_of(result: SetResult) -> float | None:
    return result.entries[CANDIDATES][CANDIDATES].counts[DISTANCES] if CANDIDATES in result.entries else None


@dataclass
class SketchesAlone(Candidates):
    """Every row is proposed, so the sketches choose those to measure. The set's values are bytes."""

    least_ratio: float = 5

    def fixed(self, count: int, contest: Contest) -> tuple[int, int]:
        return contest.data.size, count

    def rows(self, result: SetResult) -> Iterator[Row]:
        yield from super().rows(result)
        if CANDIDATES in result.entries and result.width:
            bits, whole = result.entries[CANDIDATES][CANDIDATES].counts[BITS], 8 * result.width
            row = Row("Size of a sketch", f"{bits:,.0f} bits", f"a vector of bytes {whole:,}", whole / bits)
            yield row._replace(target=f"≥ {self.least_ratio}×", met=whole / bits >= self.least_ratio)


@dataclass
class FewerTables(Check):
    """Basic LSH gets tables until it reaches the recall. Then a few tables get probes until they match it."""

    least_ratio: int
    few: int

    def measure(self, contest: Contest) -> None:
        recall_of, every_row = scorer(contest), (contest.data.size,) * 2

        def attempt(tables: int, probes: int) -> Entry:
            settings = {"permutations.tables": tables, "permutations.probes": probes}
            with open_api(rebuilt(contest, f"{tables}-{probes}", settings)) as api:
                return entry_of(api, tables, probes)

        def entry_of(api: Api, tables: int, probes: int) -> Entry:
            search = partial(api.search, DEFAULT_RECALL, count=QUERIES, candidates=every_row)
            found, (timed,) = search(counted=True), race([search], rounds=2)
            counts = {TABLES: tables, RECALLED: recall_of(found), DISTANCES: found.distances_per_query}
            return Entry(timed.queries_per_second, f"{tables} tables × {probes}", counts=counts)

        def first(attempts: Iterator[Entry], recall: float) -> Entry:
            return next(entry for entry in attempts if entry.counts[RECALLED] >= recall)

        basic = first((attempt(tables, 1) for tables in (32, 48, 64, 96, 128, 192, 256, 384, 512)), RECALL)
        probed = first((attempt(self.few, round(16 * 1.4**step)) for step in range(16)), basic.counts[RECALLED])
        contest.result.entries[TABLES] = {"probed": probed, "basic": basic}

    def rows(self, result: SetResult) -> Iterator[Row]:
        if entries := result.entries.get(TABLES):
            ours, basic = entries.values()
            ratio, target = basic.counts[TABLES] / ours.counts[TABLES], f"≥ {self.least_ratio}×"
            cells = [f"{each.setting}: recall {each.counts[RECALLED]:.3f}" for each in (ours, basic)]
            yield Row("Tables × probes", cells[0], f"basic {cells[1]}", ratio, target, ratio >= self.least_ratio)
            counts = [each.counts[DISTANCES] for each in (ours, basic)]
            yield Row("Rows in the buckets", share(counts[0], result), share(counts[1], result), counts[0] / counts[1])
            speeds = [each.queries_per_second for each in (ours, basic)]
            yield Row("Queries, measuring them all", rate(speeds[0]), rate(speeds[1]), speeds[0] / speeds[1])
