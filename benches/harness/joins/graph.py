"""Each vector's ten nearest, from the bare vectors, against two libraries that make such a graph."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from harness import log, packages
from harness.environment import CORES
from harness.joins.workshop import BUILD_SECONDS, SECONDS, Workshop, sample_rows, timed_entry
from harness.peer_process import new_process
from harness.peers.dense import symphonyqg_index
from harness.recall import share_of_places
from harness.report import TARGET_HEADERS, table, target_cells
from harness.results import DEFAULT_RECALL, PIVOTRY, Entry, K, SetResult
from harness.scorecard import Row, duration
from harness.sets.layout import DataSet
from harness.timing import timed
from harness.vectors import Vectors

CASE, TARGET, SAMPLE = "minilm", 2, 2000
RECALL = "recall"
PYNNDESCENT = "pynndescent==0.8.2"
# Each counts the vector itself.
DESCENT_NEIGHBOURS = (14, 16, 18, 20, 26, 32, 40, 50, 64, 80)
BEAMS = range(K + 1, 1000, 2)


class Judge:
    """Scores the rows of a sample against their exact neighbours. The vectors have length 1."""

    def __init__(self, base: Vectors) -> None:
        self.base, self.rows = base, sample_rows(len(base), SAMPLE)
        # The first is the row itself.
        blocks = (np.partition(1 - base[rows] @ base.T, K)[:, K].copy() for rows in np.array_split(self.rows, 20))
        self.true_kth = np.concatenate(list(blocks))

    def recall(self, neighbours: ArrayLike) -> float:
        shares = []
        for row, found, kth in zip(self.rows, np.asarray(neighbours, np.int64), self.true_kth, strict=True):
            others = np.unique(found[found != row][:K])
            shares.append(share_of_places(1 - self.base[others] @ self.base[row], float(kth), K))
        return float(np.mean(shares))


def nn_descent(data: DataSet) -> Entry:
    from pynndescent import NNDescent  # type: ignore[import-not-found]

    def graph(base: Vectors, neighbours: int) -> np.typing.NDArray[np.int32]:
        index = NNDescent(base, metric="dot", n_neighbors=neighbours, n_jobs=CORES, low_memory=False, random_state=1)
        return np.asarray(index.neighbor_graph[0])

    base = np.array(data.base)
    judge = Judge(base)
    # Compiles the kernels.
    graph(base[:5000], DESCENT_NEIGHBOURS[0])
    for neighbours in DESCENT_NEIGHBOURS:
        found, seconds = timed(partial(graph, base, neighbours))
        recall = judge.recall(found[judge.rows])
        if recall >= DEFAULT_RECALL:
            break
    return timed_entry(len(base), seconds, f"n_neighbors={neighbours}", **{RECALL: recall})


def symphonyqg(data: DataSet) -> Entry:
    base = np.array(data.base)
    judge = Judge(base)
    symphonyqg_index(base[:1000], data.distance)
    index, build_seconds = timed(lambda: symphonyqg_index(base, data.distance))

    def search(queries: Vectors, beam: int) -> np.typing.NDArray[np.int64]:
        return np.asarray(index.search(queries, K + 1, beam, num_threads=CORES)[0])

    enough = (beam for beam in BEAMS if judge.recall(search(base[judge.rows], beam)) >= DEFAULT_RECALL)
    beam = next(enough, BEAMS[-1])
    found, seconds = timed(lambda: search(base, beam))
    counts = {RECALL: judge.recall(found[judge.rows]), BUILD_SECONDS: build_seconds}
    return timed_entry(len(base), build_seconds + seconds, f"ef={beam}", **counts)


PEERS: dict[str, Callable[[DataSet], Entry]] = {"SymphonyQG": symphonyqg, "PyNNDescent": nn_descent}


def measure(workshop: Workshop, result: SetResult) -> None:
    packages.install([PYNNDESCENT])
    built = workshop.built(CASE)
    count = result.objects = built.data.size
    outcome = workshop.fastest("join", built.index, "-k", K, "--directed")
    judge = Judge(built.data.base)
    counts = {RECALL: judge.recall(outcome.pairs()[:, 1].reshape(count, K)[judge.rows]), BUILD_SECONDS: built.seconds}
    entries = result.entries[CASE] = {PIVOTRY: timed_entry(count, built.seconds + outcome.seconds, "default", **counts)}
    for name, peer in PEERS.items():
        log.info("graph: %s", name)
        with new_process() as process:
            entries[name] = process.submit(peer, replace(built.data)).result()


def cells(name: str, entry: Entry) -> tuple[str, ...]:
    counts = entry.counts
    build = duration(counts[BUILD_SECONDS]) if BUILD_SECONDS in counts else ""
    return name, entry.setting, f"{counts[RECALL]:.3f}", duration(counts[SECONDS]), build


def describe(result: SetResult) -> Iterator[str]:
    entries = result.entries[CASE]
    yield f"{result.objects:,} vectors, with `{PYNNDESCENT}`."
    yield table(
        ("Contender", "Setting", "Recall", "In all", "Of that, the build"), (cells(*e) for e in entries.items())
    )
    ours, best = entries[PIVOTRY].counts, min(entries[name].counts[SECONDS] for name in PEERS)
    ratio = best / ours[SECONDS]
    met = ratio >= TARGET and ours[RECALL] >= DEFAULT_RECALL
    row = Row("Against the faster peer", duration(ours[SECONDS]), duration(best), ratio, f"{TARGET}×", met)
    yield table(TARGET_HEADERS, [target_cells(row)])
