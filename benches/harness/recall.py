"""The one rule by which every contender's answers are scored."""

import math
from collections.abc import Sequence

import numpy as np

from harness.reference import distances_to
from harness.results import Delivery, K
from harness.sets.layout import DataSet
from harness.vectors import Doubles, Neighbours

# Covers the rounding of the stored true distances to single precision.
TIE_TOLERANCE = 1e-6


def share_of_places(distances: Doubles, true_kth: float, k: int) -> float:
    """The share of k places filled by objects no farther than the true kth, given the distinct ones' distances."""
    return int(np.count_nonzero(distances <= true_kth + TIE_TOLERANCE * (1 + abs(true_kth)))) / k


def recalls(data: DataSet, neighbours: Neighbours) -> Doubles:
    """Each query's recall, by the harness's own distances."""
    k = neighbours.shape[1]
    shares = []
    for query, rows in enumerate(neighbours):
        found = np.unique(rows[(rows >= 0) & (rows < data.size)])
        distances = distances_to(data.base[found], data.distance)(data.queries[query : query + 1])
        shares.append(share_of_places(distances, float(data.true_distances[query, k - 1]), k))
    return np.array(shares, np.float64)


def recalls_against(exact: Sequence[Doubles], found: Sequence[Doubles], k: int = K) -> Doubles:
    """Each query's recall, by the distances that pivotry reports for an exact search and for another."""
    return np.array([share_of_places(ours, true[k - 1], k) for ours, true in zip(found, exact, strict=True)])


def mean_recall(data: DataSet, neighbours: Neighbours) -> float:
    # Rounded so that a recall equal to a target is not a rounding error short of it.
    return round(float(recalls(data, neighbours).mean()), 9)


def delivery(k: int, target: float, per_query: Doubles) -> Delivery:
    return Delivery(k, target, float(per_query.mean()), float(per_query.std(ddof=1)) / math.sqrt(len(per_query)))
