"""How good the answers are."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from harness.hybrid.selective import Mask
from harness.recall import share_of_places
from harness.reference import distances_to
from harness.results import Estimate, K
from harness.vectors import Neighbours, Vectors

RECALL, OVERLAP = "recall", "overlap"


def estimate(samples: ArrayLike) -> Estimate:
    values = np.asarray(samples, np.float64)
    return Estimate(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)))


def cell(score: Estimate, sign: str = "") -> str:
    return f"{score.mean:{sign}.3f} ± {score.standard_error:.3f}"


class Truth:
    """The distances from some queries to the nearest of the rows that pass a filter."""

    def __init__(self, base: Vectors, queries: Vectors, mask: Mask, depth: int = K) -> None:
        self.base, self.queries, self.mask = base, queries, mask
        distances = distances_to(base[mask], "cosine")(queries)
        depth = min(depth, distances.shape[1])
        self.distances = np.sort(np.partition(distances, depth - 1)[:, :depth])

    def recalls(self, neighbours: Iterable[Neighbours], k: int = K) -> list[float]:
        """Of the first queries. A hit that fails the filter is an error."""
        k, shares = min(k, self.distances.shape[1]), []
        for query, rows in enumerate(neighbours):
            found = np.unique(rows[rows >= 0])
            if not self.mask[found].all():
                raise ValueError("a hit does not pass the filter")
            distances = distances_to(self.base[found], "cosine")(self.queries[query : query + 1])
            shares.append(share_of_places(distances, self.distances[query, k - 1], k))
        return shares


def overlap(found: Neighbours, expected: Neighbours) -> Estimate:
    """The share of the expected hits that were found, over the queries that expect any."""
    pairs = ((ours, theirs[theirs >= 0]) for ours, theirs in zip(found, expected, strict=True))
    return estimate([np.isin(theirs, ours).mean() for ours, theirs in pairs if len(theirs)])
