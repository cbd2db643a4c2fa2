"""All the pairs of words that are one edit apart, against RapidFuzz's matrix of distances."""

from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from harness.environment import CORES
from harness.joins.workshop import BUILD_SECONDS, SECONDS, Workshop, sample_rows, timed_entry
from harness.report import TARGET_HEADERS, table, target_cells
from harness.results import PIVOTRY, SetResult
from harness.scorecard import Row, duration
from harness.timing import timed

RADIUS, TARGET = 1, 100
# Its matrix takes a byte for each pair.
SAMPLE, ROUNDS = 2048, 3
CASE, PEER = "words", "rapidfuzz"


def measure(workshop: Workshop, result: SetResult) -> None:
    built = workshop.built(CASE)
    words, rows = built.data.base.tolist(), sample_rows(built.data.size, SAMPLE)
    count = result.objects = len(words)
    outcome = workshop.fastest("join", built.index, "--radius", RADIUS, "--exact")

    def matrix(queries: list[str]) -> np.typing.NDArray[np.uint8]:
        return cdist(queries, words, scorer=Levenshtein.distance, score_cutoff=RADIUS, dtype=np.uint8, workers=CORES)

    def seconds_for(queries: list[str]) -> float:
        return min(timed(lambda: matrix(queries))[1] for _ in range(ROUNDS))

    # A call first converts all the words, which a whole join would do once.
    sample = [words[row] for row in rows]
    setup = seconds_for([])
    peer_seconds = setup + (seconds_for(sample) - setup) * count / SAMPLE

    places, others = np.nonzero(matrix(sample) <= RADIUS)
    true = {(min(pair), max(pair)) for pair in zip(rows[places].tolist(), others.tolist(), strict=True)}
    pairs = outcome.pairs()
    found = sorted(map(tuple, pairs[np.isin(pairs, rows).any(1)].tolist()))
    if found != sorted(pair for pair in true if pair[0] != pair[1]):
        raise ValueError("the pairs of the sample differ from RapidFuzz's")
    counts = {"pairs": len(pairs), "checked": len(found), BUILD_SECONDS: built.seconds}
    result.entries[CASE] = {PIVOTRY: outcome.entry(count, **counts), PEER: timed_entry(count, peer_seconds)}


def describe(result: SetResult) -> Iterator[str]:
    ours, peer = result.entries[CASE][PIVOTRY].counts, result.entries[CASE][PEER].counts[SECONDS]
    yield (
        f"{result.objects:,} words make {ours['pairs']:,.0f} pairs. "
        f"The {ours['checked']:,.0f} of the sample are just those that RapidFuzz finds."
    )

    def row(measure: str, seconds: float, against: float, has_target: bool = False) -> Row:
        ratio = against / seconds
        target = (f"{TARGET}×", ratio >= TARGET) if has_target else ("", None)
        return Row(measure, duration(seconds), duration(against), ratio, *target)

    rows = [
        row("The join, against `cdist` of all with all", ours[SECONDS], peer, has_target=True),
        row("Against half of that, for a symmetric matrix", ours[SECONDS], peer / 2),
        row("With the index's build, against all with all", ours[SECONDS] + ours[BUILD_SECONDS], peer),
    ]
    yield table(TARGET_HEADERS, map(target_cells, rows))
