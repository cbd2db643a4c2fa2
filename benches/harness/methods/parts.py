"""The parts of a run. Each builds one index, and is named after its set and method."""

from harness.distances.checks import Check, DefaultTarget, Sketches, Speed
from harness.distances.parts import COMPACT, FEWER_QUERIES, HNSW, Part, method
from harness.engine import Settings
from harness.methods.checks import Candidates, ExactSearch, FewerTables, SketchesAlone

MOST_ROWS = 60_000
# Each set's graph index.
GRAPHS = {
    "fashion": "symphonyqg",
    "sift": "symphonyqg",
    "minilm": "symphonyqg",
    "colours": HNSW,
    "words": HNSW,
    "dna": None,
    "tfidf": None,
}
AUTO = "auto"
SETTINGS = {
    AUTO: Settings(),
    "compact": COMPACT,
    **{
        name: method(name)
        for name in (
            *("napp", "mi-file", "pp-index", "surrogate-text"),
            *("m-index", "ppp-codes", "permutation-scan", "lsh", "scan"),
        )
    },
}
WITHOUT_STAND_IN = ("words", "dna", "tfidf")


def compared(set_name: str, name: str) -> Part:
    graph = GRAPHS[set_name] if name == AUTO else None
    checks: list[Check] = [DefaultTarget(), *([Speed(graph, 1, queries=FEWER_QUERIES)] if graph else [])]
    return Part(set_name, checks, SETTINGS[name], most_rows=MOST_ROWS)


COMPARISON = {
    f"{set_name}/{name}": compared(set_name, name)
    for set_name in GRAPHS
    for name in SETTINGS
    if name != "lsh" or set_name not in WITHOUT_STAND_IN
}
# With one pivot, all rows have the same permutation.
BLIND = Settings({"method": "permutation-scan", "permutations.pivots": 1})
WHOLE_SETS = ("fashion", "sift")
CLAIMS = {
    **{
        f"m-index-{name}": Part(name, [ExactSearch(50), Candidates(5), Sketches(1)], method("m-index"))
        for name in WHOLE_SETS
    },
    **{f"ppp-codes-{name}": Part(name, [Candidates(), Sketches(1)], method("ppp-codes")) for name in WHOLE_SETS},
    "lsh-sift": Part("sift", [FewerTables(14, few=4)], method("lsh"), most_rows=MOST_ROWS),
    "l1-fashion": Part("fashion", [SketchesAlone()], BLIND, "l1"),
    "l1-sift": Part("sift", [SketchesAlone()], BLIND, "l1", MOST_ROWS),
}
BOUNDS = {
    "bounds-l2": Part("fashion", [ExactSearch()]),
    "bounds-l1": Part("fashion", [ExactSearch()], other_distance="l1"),
    "bounds-hellinger": Part("colours", [ExactSearch()], other_distance="hellinger"),
    "bounds-emd": Part("colours", [ExactSearch()], other_distance="emd"),
    "bounds-sqfd": Part("signatures", [ExactSearch()]),
}
GROUPS = {"claims": CLAIMS, "bounds": BOUNDS, "comparison": COMPARISON}
PARTS = CLAIMS | BOUNDS | COMPARISON
