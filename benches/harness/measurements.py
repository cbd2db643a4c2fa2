"""What is measured on a set once pivotry's index is built."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from harness.contest import Contest
from harness.curves import Sweep, retime, scout
from harness.engine import Api
from harness.peers import BUILD_TIME_PEER, EXACT_PEER, SIZE_PEER
from harness.peers.index import EXACT_SETTING
from harness.recall import delivery, mean_recall, recalls
from harness.results import DEFAULT_RECALL, PIVOTRY, SPEED_RECALLS, Comparison, Curve, Point
from harness.sets.layout import DataSet
from harness.timing import Contender, race

RECALL_SETTINGS = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999, 0.9999)
DELIVERY_TARGETS = (0.8, 0.9, 0.95, 0.99)
DELIVERY_KS = (1, 10, 100)
WAYS_TO_CALL = {False: "a call a query", True: "in a batch"}

COMPARISON_ROUNDS = 3
# Long enough for the start of a process to be a small part of it.
COMMAND_LINE_PASS_SECONDS = 1.5
THREADS_PASS_SECONDS = 0.5
EXACT_SINGLE_QUERIES = 20
PROCESS_RUNS = 21


def compare(data: DataSet, setting: str, subject: Contender, baseline: Contender | None) -> Comparison:
    passes = race([subject, baseline] if baseline else [subject], COMPARISON_ROUNDS)
    points = [Point(setting, mean_recall(data, best.neighbours), best.queries_per_second) for best in passes]
    return Comparison(points[0], points[1] if baseline else None)


def repeats_lasting(seconds: float, api: Api, recall: float) -> int:
    (warm,) = race([partial(api.search, recall)], rounds=2)
    return math.ceil(seconds * warm.queries_per_second / api.query_count)


def recall_sweep(api: Api, count: int | None = None) -> Sweep:
    return {f"recall={recall}": partial(api.search, recall, count=count) for recall in RECALL_SETTINGS}


def build_time(contest: Contest) -> None:
    contest.peer(BUILD_TIME_PEER)


def size(contest: Contest) -> None:
    contest.peer(SIZE_PEER)


def speed(contest: Contest) -> None:
    peers = {name: peer for name in contest.peer_names if name != EXACT_PEER and (peer := contest.peer(name))}
    with contest.api() as api:
        sweeps: dict[str, list[Sweep]] = {name: peer.sweeps() for name, peer in peers.items()}
        sweeps[PIVOTRY] = [recall_sweep(api)]
        curves: dict[str, list[Curve]] = {}
        for name in sweeps:
            with contest.journal.step(f"sweeping {name}"):
                curves[name] = [scout(contest.data, sweep) for sweep in sweeps[name]]
        with contest.journal.step("timing the sweeps in turns"):
            retime(curves, sweeps)
            contest.result.curves = curves


def command_line(contest: Contest, targets: Sequence[float] = SPEED_RECALLS) -> None:
    with contest.api() as api:
        for recall in targets:
            repeats = repeats_lasting(COMMAND_LINE_PASS_SECONDS, api, recall)
            through_command = partial(contest.command_line.search_file, repeats, recall)
            through_api = partial(api.search, recall, repeats=repeats)
            comparison = compare(contest.data, f"--recall {recall:.2f}", through_command, through_api)
            contest.result.command_line.append(comparison)


def delivered_recall(contest: Contest) -> None:
    with contest.api() as api:
        for k in DELIVERY_KS:
            for target in DELIVERY_TARGETS:
                per_query = recalls(contest.data, api.search(target, k).neighbours)
                contest.result.deliveries.append(delivery(k, target, per_query))


def two_threads(contest: Contest) -> None:
    with contest.api(threads=1) as one_thread, contest.api(threads=2) as both_threads:
        repeats = repeats_lasting(THREADS_PASS_SECONDS, one_thread, DEFAULT_RECALL)
        for batch, way in WAYS_TO_CALL.items():
            two, one = (
                partial(api.search, DEFAULT_RECALL, repeats=repeats, batch=batch) for api in (both_threads, one_thread)
            )
            contest.result.two_threads.append(compare(contest.data, way, two, one))


def whole_process(contest: Contest) -> None:
    queries = contest.data.queries[: 1 + PROCESS_RUNS]
    _warm_up, *contest.result.process_seconds = map(contest.command_line.seconds_for_one_query, queries)


def exact(contest: Contest) -> None:
    flat = contest.peer(EXACT_PEER)
    with contest.api() as api:
        for batch, way in WAYS_TO_CALL.items():
            count = None if batch else EXACT_SINGLE_QUERIES
            ours = partial(api.search, None, count=count, batch=batch)
            theirs = partial(flat.search, EXACT_SETTING, count, batch) if flat else None
            contest.result.exact.append(compare(contest.data, way, ours, theirs))


# In the order taken: `add` first, so that the two builds that it compares are close in time.
MEASUREMENTS: dict[str, Callable[[Contest], None]] = {
    "add": build_time,
    "recall": delivered_recall,
    "open": whole_process,
    "threads": two_threads,
    "cli": command_line,
    "exact": exact,
    "size": size,
    "speed": speed,
}
