"""The one rule by which every contender's answers are scored."""

import numpy as np

from harness.sets.layout import DataSet
from harness.vectors import DistancesTo, Doubles, Neighbours

# Covers the rounding of the stored true distances to single precision.
TIE_TOLERANCE = 1e-6


def recalls(data: DataSet, neighbours: Neighbours) -> Doubles:
    """For each query, the share of its k places filled by distinct objects no farther than its true kth."""
    k = neighbours.shape[1]
    shares = []
    for query, rows in enumerate(neighbours):
        found = np.unique(rows[(rows >= 0) & (rows < len(data.base))])
        distances = DistancesTo(data.base[found], data.distance)(data.queries[query : query + 1])
        kth = float(data.true_distances[query, k - 1])
        shares.append(np.count_nonzero(distances <= kth + TIE_TOLERANCE * (1 + abs(kth))) / k)
    return np.array(shares, np.float64)


def mean_recall(data: DataSet, neighbours: Neighbours) -> float:
    # Rounded so that a recall equal to a target is not a rounding error short of it.
    return round(float(recalls(data, neighbours).mean()), 9)
