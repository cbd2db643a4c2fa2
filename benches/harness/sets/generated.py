"""Generated sets, each with a shape that the real ones lack."""

import numpy as np
from numpy.random import Generator

from harness.sets.layout import QUERY_COUNT, Split, as_floats
from harness.vectors import Doubles

BASE_SIZE = 200_000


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
