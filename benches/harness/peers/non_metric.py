"""NMSLIB, the peer that takes histograms and strings as well as vectors. Its wheel is built without AVX."""

from collections.abc import Callable

from harness.environment import CORES
from harness.objects import Objects
from harness.peers.index import BEAMS, PeerIndex, sweep, widened
from harness.timing import Answers
from harness.vectors import Distance

SPACES = {"l2": "l2", "cosine": "cosinesimil", "dot": "negdotprod", "kl": "kldivfast", "levenshtein": "leven"}
# On words a beam of k already passes recall 0.95, and on colours 0.99 takes a very wide one.
HNSW_BEAMS = (2, 3, 5, 7, *BEAMS, 1000, 1500, 2200, 3000)


def build(base: Objects, distance: Distance, method: str, **parameters: int) -> Callable[..., Answers]:
    """Gives a search that takes the method's query parameters by name."""
    import nmslib

    of_strings = distance == "levenshtein"
    types = {"data_type": nmslib.DataType.OBJECT_AS_STRING, "dtype": nmslib.DistType.INT} if of_strings else {}
    index = nmslib.init(space=SPACES[distance], method=method, **types)
    index.addDataPointBatch(base.tolist() if of_strings else base)
    index.createIndex({**parameters, "indexThreadQty": CORES})

    def search(queries: Objects, k: int, **setting: int) -> Answers:
        index.setQueryTimeParams(setting)
        return [rows for rows, _ in index.knnQueryBatch(queries.tolist() if of_strings else queries, k, num_threads=1)]

    return search


def napp(base: Objects, distance: Distance) -> PeerIndex:
    search = build(base, distance, "napp", numPivot=512, numPivotIndex=16)
    return PeerIndex([sweep(search, "numPivotSearch", range(14, 0, -1))])


def hnsw(base: Objects, distance: Distance) -> PeerIndex:
    search = build(base, distance, "hnsw", M=16, efConstruction=100)
    return PeerIndex([sweep(lambda queries, k, ef: search(queries, k, efSearch=widened(ef, k)), "ef", HNSW_BEAMS)])
