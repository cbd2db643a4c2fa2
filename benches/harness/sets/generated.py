"""Generated sets, each with a shape that the real ones lack."""

import numpy as np
import scipy.sparse
from numpy.random import Generator
from numpy.typing import NDArray

from harness.objects import column
from harness.sets.layout import QUERY_COUNT, Split, as_floats
from harness.vectors import Doubles

BASE_SIZE = 200_000
MILLION_AND_QUERIES = 1_000_000 + QUERY_COUNT


def random_shape(rng: Generator, width: int, decay: float) -> Doubles:
    """A matrix that gives white noise random axes, whose spreads fall as rank ** -decay, and unit mean variance."""
    spreads = np.arange(1, width + 1) ** -decay
    axes = np.linalg.qr(rng.standard_normal((width, width))).Q
    return np.asarray(spreads[:, None] * axes / np.sqrt(np.mean(spreads**2)))


def mixture(rng: Generator, size: int, width: int, clusters: int, separation: float, decay: float) -> Doubles:
    """Equal clusters of unit spread, whose centres have the spread `separation`."""
    centres = separation * rng.standard_normal((clusters, width))
    points = centres[rng.integers(clusters, size=size)] + rng.standard_normal((size, width))
    return points @ random_shape(rng, width, decay)


def hold_out(points: Doubles) -> Split:
    return as_floats(points[QUERY_COUNT:], points[:QUERY_COUNT])


def weak(rng: Generator) -> Split:
    """Clusters that overlap, being twice as wide as the cloud of their centres."""
    return hold_out(mixture(rng, BASE_SIZE + QUERY_COUNT, width=96, clusters=500, separation=0.5, decay=0.5))


def uneven(rng: Generator) -> Split:
    """Sizes and spreads over three orders of magnitude; every tenth cluster is tight and far from the mean."""
    width, clusters = 64, 150
    weights = 10 ** rng.uniform(0, 3.5, clusters)
    sizes = rng.multinomial(BASE_SIZE + QUERY_COUNT, weights / weights.sum())
    spreads = 10 ** rng.uniform(-2, 0.5, clusters)
    centres = rng.standard_normal((clusters, width))
    remote = slice(None, None, 10)
    centres[remote] *= 30
    spreads[remote] = 10 ** rng.uniform(-2.5, -1.5, len(spreads[remote]))
    points = [
        centre + spread * rng.standard_normal((size, width)) @ random_shape(rng, width, decay=0.7)
        for centre, spread, size in zip(centres, spreads, sizes, strict=True)
    ]
    return hold_out(rng.permutation(np.vstack(points)))


def dot(rng: Generator) -> Split:
    """Log-normal norms, and queries with clusters, axes and a mean of their own."""
    width = 100
    base = mixture(rng, BASE_SIZE, width, clusters=1000, separation=1.0, decay=0.4)
    base *= rng.lognormal(0, 0.5, (BASE_SIZE, 1)) / np.linalg.norm(base, axis=1, keepdims=True)
    queries = mixture(rng, QUERY_COUNT, width, clusters=50, separation=0.7, decay=0.3)
    return as_floats(base, queries + 0.3 * rng.standard_normal(width))


def smoke(rng: Generator) -> Split:
    """Small enough to try the whole harness in seconds."""
    return hold_out(mixture(rng, 20_000 + QUERY_COUNT, width=64, clusters=100, separation=1.0, decay=0.7))


def zipf(rng: Generator, values: int, shape: tuple[int, int]) -> NDArray[np.int64]:
    """Numbers under `values`, of which the nth comes about in proportion to 1/n."""
    return np.asarray((values + 1) ** rng.random(shape)).astype(np.int64) - 1


def bags(rng: Generator) -> Split:
    """Unit tf-idf rows of up to ten terms. Half are drawn in an order of frequency that the row's topic sets."""
    size, vocabulary, length, topics = MILLION_AND_QUERIES, 50_000, 10, 1000
    terms = zipf(rng, vocabulary, (size, length))
    terms[:, ::2] = (terms[:, ::2] + rng.integers(topics, size=(size, 1)) * (vocabulary // topics)) % vocabulary
    rarities = np.log(size / np.bincount(terms.ravel())[terms.ravel()])
    rows = scipy.sparse.csr_matrix((rarities, (np.arange(size).repeat(length), terms.ravel())), (size, vocabulary))
    rows = (scipy.sparse.diags(np.ravel(rows.power(2).sum(1)) ** -0.5) @ rows).astype(np.float32)
    return Split(rows[QUERY_COUNT:], rows[:QUERY_COUNT])


def tree_pattern(rng: Generator, nodes: int) -> str:
    """A tree of random shape, with %d for each label."""
    children, left = [], nodes - 1
    while left:
        size = int(rng.integers(1, left + 1))
        children.append(tree_pattern(rng, size))
        left -= size
    return "{%d" + "".join(children) + "}"


def trees(rng: Generator) -> Split:
    """Of 4 to 10 nodes, in up to 500 shapes and with 50 labels."""
    sizes = rng.integers(4, 11, 500).tolist()
    patterns = [tree_pattern(rng, size) for size in sizes]
    shapes = rng.integers(len(sizes), size=MILLION_AND_QUERIES).tolist()
    rows = zip(shapes, zipf(rng, 50, (len(shapes), max(sizes))).tolist(), strict=True)
    made = column(patterns[shape] % tuple(labels[: sizes[shape]]) for shape, labels in rows)
    return Split(made[QUERY_COUNT:], made[:QUERY_COUNT])


def walks(rng: Generator) -> Split:
    """Series of 32 steps, and queries of 24."""
    base, queries = hold_out(rng.standard_normal((MILLION_AND_QUERIES, 32)).cumsum(1))
    return Split(base, queries[:, :24])
