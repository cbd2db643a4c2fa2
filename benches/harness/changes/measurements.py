"""The work of each part. Each leaves its figures in the result, under the names that its table looks for."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
from msgspec.structs import replace

from harness import log, sets
from harness.changes.subject import ALL, SAMPLE, Block, Subject, latencies, recalls_against_exact, split
from harness.changes.workshop import COMMITS, LOOKS, Built, Workshop, blocks, fifth
from harness.passes import default_speeds
from harness.peer_process import new_process, open_peer
from harness.peers import BUILD_TIME_PEER
from harness.peers.dense import lancedb_additions
from harness.recall import delivery, recalls
from harness.results import DEFAULT_RECALL, PIVOTRY, K, Moment, SetResult
from harness.sets import fashion
from harness.sets.layout import DataSet
from harness.vectors import Vectors

CHANGED, FRESH = "changed", "fresh"
SEEN, NEWEST = "seen", "newest"
IDLE, BUSY, IDLE_AFTER = "idle", "busy", "idle after"
COMMIT_PEER = "lancedb"
PASSES = ("First pass", "Second pass")

REPLACEMENTS = 5
COMMITS_A_LABEL, LOOKS_A_LABEL = 10, 3
IDLE_SECONDS = 3
# Enough to make the merges rewrite the largest segment.
COMMITS_BESIDE_SEARCHES = 400
SINGLE_COMMITS = 500
COPIES = 10
# The weight of the other row. With a third or less, most of a copy's ten nearest are the other copies of its row.
BLEND = 0.4


def compare(rows: int, data: DataSet | None, *subjects: Subject) -> list[Moment]:
    """Times settled indexes in turns. They are scored by the set's exact answers, or else by their own."""
    with ExitStack() as stack:
        apis = [stack.enter_context(subject.api()) for subject in subjects]
        scores = [
            {ALL: delivery(K, DEFAULT_RECALL, recalls(data, api.search(DEFAULT_RECALL).neighbours))}
            if data
            else recalls_against_exact(api, SAMPLE)
            for api in apis
        ]
        figures = zip(apis, default_speeds(*apis), scores, strict=True)
        return [Moment(rows, api.shape, speed, score) for api, speed, score in figures]


def require_documents(moment: Moment, count: int) -> None:
    if moment.shape.documents != count:
        raise RuntimeError(f"the index holds {moment.shape.documents:,} documents, not {count:,}")


def against_fresh(data: DataSet, changed: Built, fresh: Built, result: SetResult) -> None:
    result.objects = data.size
    result.writings = {CHANGED: changed.writing, FRESH: fresh.writing}
    result.settled[CHANGED], result.settled[FRESH] = compare(data.size, data, changed.subject, fresh.subject)
    require_documents(result.settled[CHANGED], data.size)


def commits(workshop: Workshop, result: SetResult) -> None:
    fresh = workshop.sift_at_once
    against_fresh(workshop.sift, workshop.sift_in_commits, fresh, result)


def replacements(data: DataSet, others: Vectors) -> Iterator[Block]:
    """Each key comes several times, in one random order. Only its last vector is its own."""
    rng = np.random.default_rng(2)
    keys = rng.permutation(np.repeat(np.arange(data.size), REPLACEMENTS))
    rows = data.size + rng.integers(len(others), size=len(keys))
    last = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
    rows[last] = keys[last]
    first = data.size + rng.permutation(len(others))[: data.size]
    vectors = np.vstack([data.base, others])
    yield from blocks(vectors, rng.permutation(data.size), first)
    yield from blocks(vectors, keys, rows)


def replaced(workshop: Workshop, result: SetResult) -> None:
    data = fifth(workshop.sift)
    fresh, subject = workshop.at_once(data), workshop.subject(data.queries)
    with subject.writer(replacements(data, workshop.sift.base)) as writer:
        writer.commit([data.size])
        writer.settle()
        writer.commit_and_look(split(REPLACEMENTS * data.size, REPLACEMENTS * COMMITS), LOOKS)
        changed = Built(subject, writer.settle())
    against_fresh(data, changed, fresh, result)


def clusters(workshop: Workshop, result: SetResult) -> None:
    data = workshop.data("fashion")
    labels, query_labels = sets.thinned(fashion.labels(workshop.sets_folder / sets.DEBS), data.size)
    result.objects, keys = data.size, np.argsort(labels, kind="stable")
    with workshop.subject(data.queries).writer(blocks(data.base, keys, keys)) as writer:
        for label, rows in enumerate(np.bincount(labels).tolist()):
            chosen = {SEEN: query_labels <= label, NEWEST: query_labels == label, ALL: query_labels >= 0}
            groups = {name: np.flatnonzero(mask) for name, mask in chosen.items()}
            first, *rest = split(rows, COMMITS_A_LABEL)
            # The index knows least of a label just after its first commit.
            writer.commit_and_look([first], 1, groups)
            writer.commit_and_look(rest, LOOKS_A_LABEL - 1, groups)
            result.writings[str(label)] = writer.settle()
            result.settled[str(label)] = writer.look(groups)


def beside(workshop: Workshop, result: SetResult) -> None:
    data, subject = workshop.sift, workshop.subject(workshop.sift.queries)
    shutil.copytree(workshop.sift_at_once.subject.index, subject.index)
    sizes = split(data.size, COMMITS)[:COMMITS_BESIDE_SEARCHES]
    result.objects, keys = data.size, np.random.default_rng(3).permutation(data.size)[: sum(sizes)]
    # The documents pass their vectors on to each other, which leaves the set as it is.
    with subject.writer(blocks(data.base, keys, np.roll(keys, len(keys) // 2))) as writer:

        def idle(name: str) -> None:
            # The first round only warms the index.
            for seconds in (1, IDLE_SECONDS):
                writer.start_searching()
                time.sleep(seconds)
                result.latencies[name] = writer.stop_searching()

        idle(IDLE)
        writer.start_searching()
        writer.commit(sizes)
        result.writings[CHANGED] = writer.settle()
        result.latencies[BUSY] = writer.stop_searching()
        idle(IDLE_AFTER)


def streaming(workshop: Workshop, result: SetResult) -> None:
    result.objects, result.writings[CHANGED] = workshop.sift.size, workshop.sift_in_commits.writing
    part = fifth(workshop.sift)
    log.info("building %s", BUILD_TIME_PEER)
    with open_peer(BUILD_TIME_PEER, part, workshop.new_folder()) as peer:
        result.builds[BUILD_TIME_PEER] = replace(peer.build, rows=part.size)


def one_document(workshop: Workshop, result: SetResult) -> None:
    data = workshop.sift
    result.objects = size = data.size // 10
    keys = np.arange(size + SINGLE_COMMITS)
    with workshop.subject(data.queries).writer(blocks(data.base, keys, keys)) as writer:
        writer.commit([size])
        writer.settle()
        result.latencies[PIVOTRY] = latencies(writer.commit([1] * SINGLE_COMMITS))
        result.writings[CHANGED] = writer.settle()
    with new_process() as process:
        job = process.submit(lancedb_additions, data.base[:size], data.base[keys[size:]], workshop.new_folder())
        result.latencies[COMMIT_PEER] = latencies(job.result())


def perturbed(vectors: Vectors, others: Vectors, rng: np.random.Generator) -> Vectors:
    """Moves each vector towards a random other. Noise that parted the copies as well would drown sift's structure."""
    return np.asarray(np.rint(vectors + BLEND * (others[rng.integers(len(others), size=len(vectors))] - vectors)))


def perturbed_passes(base: Vectors, size: int, passes: int) -> Iterator[Block]:
    """Every pass has the same keys, in another order and perturbed anew."""
    rng = np.random.default_rng(4)
    for _ in range(passes):
        order = rng.permutation(size)
        for keys, vectors in blocks(base, order, order % len(base)):
            yield keys, perturbed(vectors, base, rng)


def scale(workshop: Workshop, result: SetResult) -> None:
    data = workshop.sift
    result.objects = size = COPIES * data.size
    queries = perturbed(data.queries, data.queries, np.random.default_rng(5))
    small, large = workshop.subject(queries), workshop.subject(queries)
    result.writings[FRESH] = small.build(perturbed_passes(data.base, data.size, 1), data.size)
    with large.writer(perturbed_passes(data.base, size, len(PASSES))) as writer:
        for name in PASSES:
            log.info("%s over %s rows", name.lower(), f"{size:,}")
            writer.commit_and_look([size], 1)
            result.writings[name] = writing = writer.settle()
            log.info("%.1f s, %s", writing.seconds, writing.peaks)
            result.settled[name], result.settled[f"{FRESH} {name}"] = compare(size, None, large, small)
            require_documents(result.settled[name], size)
