"""A call for each query and a batch: against the Rust API on the same index, and against SymphonyQG."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

from harness import curves, extension
from harness.engine import CommandLine, Settings, open_api
from harness.joins.workshop import Workshop
from harness.objects import FIELD
from harness.peers.dense import symphonyqg_index
from harness.peers.index import BEAMS
from harness.report import VERDICTS, ratio_cell, table
from harness.results import DEFAULT_RECALL, PIVOTRY, SPEED_RECALLS, Entry, K, SetResult
from harness.scorecard import duration, rate
from harness.timing import Answers, Contender, Pass, padded, take_turn, timed
from harness.vectors import Vectors

PEER = "symphonyqg"
# Its vectors as they are, and in 8 bits.
PEER_BITS = (32, 8)
TARGETS = (0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999)
ROUNDS = 60
RUST, PYTHON = "Rust", "Python"
OF_INDEX, OF_SEARCHER, BATCH = "`Index.search`", "`Searcher.search`", "`search_batch`"
MOST_ADDED_SECONDS, LEAST_BATCH_SHARE, LEAST_RATIO = 3e-6, 0.95, 2


def calls(search: Callable[[], Any], answers: Callable[[Any], Answers], count: int) -> Pass:
    """The answers are read after the clock has stopped, as the driver's are."""
    found, seconds = timed(search)
    return Pass(count / seconds, padded(answers(found), K))


def measure(name: str, workshop: Workshop, result: SetResult) -> None:
    built = workshop.built(name)
    index = extension.load(workshop.driver, workshop.scratch).Index.open(built.index)
    data, queries = built.data, built.data.queries
    rows, result.objects = list(queries), data.size

    def ours(searcher: Any, recall: float) -> Contender:  # noqa: ANN401
        search = searcher.search
        each = lambda: [search(row, k=K, recall=recall) for row in rows]  # noqa: E731
        return partial(calls, each, lambda found: (hits.keys for hits in found), len(rows))

    def theirs(peer: Any, ef: int) -> Contender:  # noqa: ANN401
        search, singles = peer.search, [row[None] for row in rows]
        each = lambda: [search(row, K, ef, num_threads=1) for row in singles]  # noqa: E731
        return partial(calls, each, lambda found: (keys[0] for keys, _ in found), len(rows))

    def batch(matrix: Vectors) -> Pass:
        return calls(lambda: index.search_batch(FIELD, matrix, k=K, threads=1), lambda found: found[0], len(matrix))

    with open_api(CommandLine(workshop.programs, data, Settings(), built.index.parent)) as api:
        single = partial(api.search, DEFAULT_RECALL)
        cases: dict[str, tuple[Contender, Contender]] = {
            OF_INDEX: (single, ours(index, DEFAULT_RECALL)),
            OF_SEARCHER: (single, ours(index.searcher(), DEFAULT_RECALL)),
            BATCH: (partial(single, batch=True), partial(batch, queries)),
        }
        for case, contenders in cases.items():
            turns = [[take_turn(contender) for contender in contenders] for _ in range(ROUNDS)]
            assert all((rust.neighbours == own.neighbours).all() for rust, own in turns), "the interfaces disagree"
            # The machine's speed drifts by more than the difference, so that is taken within each turn.
            usual = median(1 / rust.queries_per_second for rust, _ in turns)
            added = median(1 / own.queries_per_second - 1 / rust.queries_per_second for rust, own in turns)
            result.entries[case] = {RUST: Entry(1 / usual), PYTHON: Entry(1 / (usual + added))}

    peers = {bits: symphonyqg_index(data.base, data.distance, bits) for bits in PEER_BITS}
    sweeps: dict[str, list[curves.Sweep]] = {
        PIVOTRY: [{f"recall={target}": ours(index, target) for target in TARGETS}],
        PEER: [{f"bits={bits} ef={ef}": theirs(peer, ef) for ef in BEAMS} for bits, peer in peers.items()],
    }
    result.curves = {name: [curves.scout(data, sweep) for sweep in own] for name, own in sweeps.items()}
    curves.retime(result.curves, sweeps)


def describe(result: SetResult) -> Iterator[str]:
    rows = []
    for case, entries in result.entries.items():
        rust, python = (1 / entries[name].queries_per_second for name in (RUST, PYTHON))
        is_met = rust / python >= LEAST_BATCH_SHARE if case == BATCH else python - rust < MOST_ADDED_SECONDS
        gap = f"{python / rust - 1:+.1%}" if case == BATCH else f"{1e6 * (python - rust):+.1f} µs"
        rows.append((case, duration(rust), duration(python), gap, VERDICTS[is_met]))
    yield table(("A query, by", RUST, PYTHON, "Difference", "Target"), rows)
    rows = []
    for recall in SPEED_RECALLS:
        own, peer = (curves.speed_at(recall, result.curves[name]) for name in (PIVOTRY, PEER))
        ratio = own / peer if own and peer else None
        verdict = VERDICTS[None if ratio is None else ratio >= LEAST_RATIO]
        rows.append((f"{recall:.2f}", rate(own), rate(peer), ratio_cell(ratio), verdict))
    yield table(("Recall", OF_INDEX, "SymphonyQG", "Ratio", "Target"), rows)
