"""The parts of a run. Each builds one index and checks it, and can be measured alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.distances.checks import (
    AgainstScan,
    BuildTime,
    Check,
    CommandLineSpeed,
    DefaultTarget,
    Exactness,
    ShareMeasured,
    Size,
    Sketches,
    Speed,
)
from harness.engine import Settings
from harness.sets import SETS, colours
from harness.vectors import Distance

HNSW, NAPP, RAPIDFUZZ, SCIPY = "nmslib_hnsw", "nmslib_napp", "rapidfuzz_scan", "scipy_inverted"
SPEED_OVER_SCAN = 10
# For sweeps whose slower side answers a few hundred queries a second.
FEWER_QUERIES = 300


@dataclass(frozen=True)
class Part:
    set_name: str
    checks: Sequence[Check]
    settings: Settings = field(default_factory=Settings)
    # In place of the set's own.
    other_distance: Distance | None = None
    # A larger set is cut down to so many objects.
    most_rows: int | None = None

    @property
    def distance(self) -> Distance:
        return self.other_distance or SETS[self.set_name].distance

    @property
    def peers(self) -> list[str]:
        return list(dict.fromkeys(check.peer for check in self.checks if check.peer))


def with_defaults(set_name: str, build_time: BuildTime, against_peer: Check) -> Part:
    return Part(set_name, [build_time, Size(), against_peer, DefaultTarget(), CommandLineSpeed()])


def method(name: str) -> Settings:
    return Settings({"method": name})


def napp(set_name: str) -> Part:
    return Part(set_name, [BuildTime(NAPP), Speed(NAPP, 3, queries=FEWER_QUERIES), DefaultTarget()], method("napp"))


def space(set_name: str, distance: Distance | None = None, **schema: object) -> Part:
    return Part(set_name, [AgainstScan()], Settings(schema), distance)


COMPACT = Settings({"compact": True})

TARGETS = {
    "colours": with_defaults("colours", BuildTime(HNSW, 0.2), Speed(HNSW, 2, recalls=(0.95, 0.99))),
    "words": with_defaults("words", BuildTime(HNSW, 0.2), Speed(HNSW, 3)),
    "words-exact": Part("words", [Exactness(RAPIDFUZZ, 50, peer_queries=40)]),
    "dna": with_defaults("dna", BuildTime(), Speed(RAPIDFUZZ, 50, queries=FEWER_QUERIES, peer_queries=8)),
    "tfidf-cosine": with_defaults("tfidf", BuildTime(), Exactness(SCIPY, 2, by_default=True)),
    "tfidf-jaccard": with_defaults("tfidf-terms", BuildTime(), Exactness(SCIPY, 2, by_default=True)),
    "napp-fashion": napp("fashion"),
    "napp-colours": napp("colours"),
    "napp-words": napp("words"),
    "custom": Part("fashion", [BuildTime(), DefaultTarget(), ShareMeasured(2)], Settings(black_box=True)),
    "sketches": Part("fashion", [Sketches(1)], method("napp")),
    "compact-sift": Part("sift", [BuildTime(), Size(128), DefaultTarget()], COMPACT),
}
SPACES = {
    "l1": space("sift-sample", "l1"),
    "linf": space("sift-sample", "linf"),
    "lp": space("sift-sample", "lp(p=0.5)"),
    "angular": space("minilm-sample", "angular"),
    "quadratic": space("colours-sample", "quadratic", matrix=colours.bin_similarities(colours.LEVELS).tolist()),
    "hamming": space("minilm-bits"),
    **{name: space("colours-sample", name) for name in ("reverse-kl", "js", "hellinger", "chi2", "emd")},
    "normalized-levenshtein": space("words-sample", "normalized-levenshtein"),
    "sparse-dot": space("tfidf-sample", "dot"),
    "jaccard-strings": space("word-sets"),
    "hausdorff": space("point-sets"),
    "sqfd": space("signatures"),
    "tree-edit": space("syntax-trees"),
    "emd-matrix": space("coarse-colours", matrix=colours.bin_distances(colours.COARSE_LEVELS).tolist()),
}
GROUPS = {"targets": TARGETS, "spaces": SPACES}
PARTS = TARGETS | SPACES
