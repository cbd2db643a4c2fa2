"""The competing libraries: how each is built, and the settings over which it is swept.

A peer gets all queries in one call where it allows that, so Python costs it nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from harness.objects import Objects
from harness.peers import dense, exact, non_metric
from harness.peers.index import PeerIndex
from harness.vectors import Distance


@dataclass(frozen=True)
class Peer:
    build: Callable[[Objects, Distance], PeerIndex]
    requirement: str
    # Imported before the build is timed.
    module: str


FAISS = "faiss-cpu==1.16.1"
LORANN = "lorann==1.0.1"
RABITQ = "rabitqlib==0.11.1"
NMSLIB = "nmslib==2.1.2"
DENSE_PEERS = {
    "hnswlib": Peer(dense.hnswlib, "hnswlib==0.8.0", "hnswlib"),
    "faiss_flat": Peer(dense.faiss_flat, FAISS, "faiss"),
    "faiss_fastscan": Peer(dense.faiss_fastscan, FAISS, "faiss"),
    "lorann": Peer(dense.lorann, LORANN, "lorann"),
    "lorann_bytes": Peer(partial(dense.lorann, prefer_bytes=True), LORANN, "lorann"),
    "symphonyqg": Peer(dense.symphonyqg, RABITQ, "rabitqlib"),
    "symphonyqg_8bit": Peer(partial(dense.symphonyqg, bits=8), RABITQ, "rabitqlib"),
    "rabitq_ivf": Peer(dense.rabitq_ivf, RABITQ, "rabitqlib"),
    "scann": Peer(dense.scann, "scann==1.4.2", "scann"),
    "usearch": Peer(dense.usearch, "usearch==2.26.6", "usearch.index"),
    "lancedb": Peer(dense.lancedb, "lancedb==0.42.1", "lancedb"),
    "nmslib_napp": Peer(non_metric.napp, NMSLIB, "nmslib"),
    "nmslib_hnsw": Peer(non_metric.hnsw, NMSLIB, "nmslib"),
}
# The harness itself needs these two packages, so requirements.txt pins them.
PEERS = DENSE_PEERS | {
    "rapidfuzz_scan": Peer(exact.rapidfuzz_scan, f"rapidfuzz=={version('rapidfuzz')}", "rapidfuzz"),
    "scipy_inverted": Peer(exact.scipy_inverted, f"scipy=={version('scipy')}", "scipy.sparse"),
}
BUILD_TIME_PEER = "hnswlib"
EXACT_PEER = "faiss_flat"
SIZE_PEER = "symphonyqg"
# SymphonyQG comes last so that its turn is next to pivotry's, which leaves the machine little time to drift.
DEFAULT_PEERS = ["hnswlib", "faiss_flat", "faiss_fastscan", "lorann", "lorann_bytes", "symphonyqg_8bit", "symphonyqg"]
