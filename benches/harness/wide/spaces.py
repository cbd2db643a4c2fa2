"""Each distance under `auto` and each method, through Rust, beside the scan and a peer."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from harness import curves
from harness.engine import Api, CommandLine, Settings, open_api, seconds_to_run
from harness.environment import CORES
from harness.hybrid.scores import RECALL, estimate
from harness.journal import Journal
from harness.peer_process import BuiltPeer, open_peer
from harness.peers.index import EXACT_SETTING
from harness.recall import recalls_against
from harness.results import DEFAULT_RECALL, PIVOTRY, Curve, Entry, K
from harness.sets import SETS, gpt2, speech
from harness.sets.layout import DataSet
from harness.timing import Pass
from harness.vectors import Distance, Doubles
from harness.wide.cells import LEAST_SCORED, LIMITS, SCAN, Cell, count_to_score, fit, speed_of, speeds, within
from harness.wide.workshop import SIZES, Part, Workshop

ADD, EXACT = "add", "exact"
SYMPHONY, HNSW, RAPIDFUZZ, SCIPY = "symphonyqg", "nmslib_hnsw", "rapidfuzz_scan", "scipy_inverted"
# A graph of a million takes minutes to build.
MOST_FOR_PEERS = SIZES[1]
TRUTH_SECONDS = 2.0
# In queries a second.
SLOWEST_PEER = 200
QUARTERS = "sift-quarters"


def limit_case(k: int) -> str:
    return f"k = {k:,}"


def searching(api: Api, recall: float | None, k: int, count: int) -> Pass:
    return api.search(recall, k, count)


def true_distances(scan: CommandLine) -> list[Doubles]:
    """Of as many queries as a batch on all cores answers in the time."""
    with open_api(scan, threads=CORES) as api:
        exact = partial(api.search, None, LIMITS[-1], batch=True)
        found = exact(count=LEAST_SCORED)
        # A larger batch is faster for each query, so the count is raised while that pays.
        while (count := count_to_score(found.queries_per_second, TRUTH_SECONDS)) > 2 * len(found.distances):
            found = exact(count=count)
        return found.distances


def is_hopeless(curve: Curve) -> bool:
    return curve[-1].queries_per_second < SLOWEST_PEER


def peer_entry(peer: BuiltPeer, data: DataSet, k: int, recall: float) -> Entry | None:
    """At our recall, if a setting reaches it."""
    recall = min(recall, curves.TOP_RECALL)
    # An exact peer falls short only where it gives too few hits, which a few queries show.
    scored = LEAST_SCORED if peer.settings == [[EXACT_SETTING]] else len(data.true_distances)
    (sweep,) = peer.sweeps(scored, k)
    points = curves.deciding_points(curves.scout(data, sweep, recall, is_hopeless), [recall])
    for point in points:
        point.queries_per_second = speed_of(partial(peer.search, point.setting, k=k), data.query_count)
    return Entry(speed) if (speed := curves.speed_at(recall, [points])) else None


@dataclass(frozen=True)
class Space:
    set_name: str
    # In place of the set's own.
    distance: Distance | None = None
    settings: Settings = field(default_factory=Settings)
    peer: str | None = None
    whole_size: int = SIZES[-1]
    # Its exact search measures every object, and there is no other scan.
    is_own_scan: bool = False

    @property
    def part(self) -> Part:
        return Part(self.measure, self.peer, self.whole_size)

    def build(self, workshop: Workshop, data: DataSet, folder: Path, cell: Cell) -> dict[str, CommandLine]:
        """Stops at a build that passes the cap."""
        scan = Settings({**self.settings.schema, "method": SCAN, "compact": False})
        lines = {}
        for name, settings in {PIVOTRY: self.settings, **({} if self.is_own_scan else {SCAN: scan})}.items():
            (folder / name).mkdir()
            lines[name] = CommandLine(workshop.programs, data, settings, folder / name)
            cell[name] = within(workshop.cap_seconds, partial(seconds_to_run, *lines[name].add_command()))
            if cell[name].gave_up:
                return {}
        return {SCAN: lines[PIVOTRY]} | lines

    def measure(self, workshop: Workshop, journal: Journal) -> None:
        data, cases = workshop.data(self.set_name, self.whole_size), journal.result.entries
        data.distance = journal.result.distance = self.distance or data.distance
        journal.result.generated = SETS[self.set_name].generated
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=workshop.scratch)))
            if not (lines := self.build(workshop, data, folder, cases.setdefault(ADD, {}))):
                return
            journal.result.method = lines[PIVOTRY].method()
            truth = true_distances(lines[SCAN])
            data.true_distances = np.array(truth, np.float32)
            peer = None
            if self.peer and workshop.size <= MOST_FOR_PEERS:
                peer = cleanup.enter_context(open_peer(self.peer, data, folder))
                cases[ADD][self.peer] = Entry(1 / peer.build.seconds)
            ours, scan = (cleanup.enter_context(open_api(lines[name])) for name in (PIVOTRY, SCAN))
            searches = {limit_case(k): (DEFAULT_RECALL, k) for k in LIMITS} | {EXACT: (None, K)}
            for case, (target, k) in searches.items():
                asks = partial(searching, ours, target, k), partial(searching, scan, None, k)
                own_speed, scan_speed = speeds(*(fit(ask, data.query_count) for ask in asks))
                found = ours.search(target, k, min(count_to_score(own_speed), len(truth))).distances
                recall = estimate(recalls_against(truth[: len(found)], found, k))
                cases[case] = {PIVOTRY: Entry(own_speed, scores={RECALL: recall}), SCAN: Entry(scan_speed)}
                if self.peer and peer and target and (entry := peer_entry(peer, data, k, recall.mean)):
                    cases[case][self.peer] = entry


def method(name: str) -> Space:
    return Space(QUARTERS, "l2", Settings({"method": name}))


BINS = np.arange(32)
SPACES = {
    "l2": Space("sift", peer=SYMPHONY),
    "l2-speech": Space("speech", peer=SYMPHONY, whole_size=speech.BASE_SIZE),
    "cosine-gpt2": Space("gpt2", peer=SYMPHONY, whole_size=gpt2.BASE_SIZE),
    "levenshtein": Space("polish", peer=RAPIDFUZZ),
    "normalized-levenshtein": Space("polish", "normalized-levenshtein", peer=RAPIDFUZZ),
    "kl": Space(QUARTERS, peer=HNSW),
    "sparse-cosine": Space("bags", peer=SCIPY),
    "sparse-dot": Space("bags", "dot", peer=SCIPY),
    "jaccard": Space("bags", "jaccard", peer=SCIPY),
    "hamming": Space("sift-bits"),
    **{name: Space(QUARTERS, name) for name in ("cosine", "dot", "angular", "l1", "linf")},
    **{name: Space(QUARTERS, name) for name in ("reverse-kl", "js", "hellinger", "chi2", "emd")},
    "lp": Space(QUARTERS, "lp(p=0.5)"),
    "quadratic": Space(QUARTERS, "quadratic", Settings({"matrix": np.exp(-abs(BINS[:, None] - BINS)).tolist()})),
    "hausdorff": Space("sift-points"),
    "sqfd": Space("sift-signatures"),
    "tree-edit": Space("trees"),
    "z-euclidean": Space("walks", is_own_scan=True),
    "dtw": Space("walks", "dtw(band=0.1)", is_own_scan=True),
    "custom": Space(QUARTERS, "l2", Settings(black_box=True), is_own_scan=True),
}
# In the order of their build times. `inverted-file` is the method of the sparse spaces.
METHODS = {
    "sketch-lists": method("sketch-lists"),
    "compact": Space(QUARTERS, "l2", Settings({"compact": True})),
    **{name: method(name) for name in ("napp", "mi-file", "permutation-scan", "m-index", "pp-index", "lsh")},
    **{name: method(name) for name in ("surrogate-text", "ppp-codes")},
}
