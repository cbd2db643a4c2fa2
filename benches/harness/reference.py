"""The harness's own distances, by which it finds the true neighbours and scores every contender."""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from harness.objects import Objects
from harness.vectors import Distance, Doubles

# Takes queries. Gives a row for each of them and a column for each object, in the units that pivotry reports.
DistancesTo = Callable[[Objects], Doubles]

EDIT_DISTANCES: dict[Distance, Callable[..., float]] = {
    "levenshtein": Levenshtein.distance,
    "normalized-levenshtein": Levenshtein.normalized_distance,
}


def from_products(objects: Objects, distance: Distance) -> DistancesTo:
    """For dense and sparse vectors. Under `jaccard` a vector stands for the set of places where it is not zero."""
    is_sparse = scipy.sparse.issparse(objects)

    def widened(vectors: Objects) -> tuple[Objects, Doubles]:
        wide = (vectors != 0 if distance == "jaccard" else vectors).astype(np.float64)
        return wide, np.ravel(wide.power(2).sum(1)) if is_sparse else np.einsum("ij,ij->i", wide, wide)

    base, squares = widened(objects)

    def distances(queries: Objects) -> Doubles:
        wide, query_squares = widened(queries)
        products: Doubles = (base @ wide.T).toarray().T if is_sparse else wide @ base.T
        match distance:
            case "l2":
                return np.asarray(np.sqrt(np.maximum(squares - 2 * products + query_squares[:, None], 0)))
            case "cosine":
                return np.asarray(1 - products / np.sqrt(squares * query_squares[:, None]))
            case "dot":
                return -products
            case "jaccard":
                return np.asarray(1 - products / (squares + query_squares[:, None] - products))
        raise ValueError(f"the harness cannot compute {distance}")

    return distances


def kullback_leibler(histograms: Objects) -> DistancesTo:
    """From object to query, for histograms that sum to 1 and have no empty bin."""
    base = histograms.astype(np.float64)
    negative_entropies = np.einsum("ij,ij->i", base, np.log(base))
    return lambda queries: negative_entropies - np.log(queries.astype(np.float64)) @ base.T


def distances_to(objects: Objects, distance: Distance) -> DistancesTo:
    if scorer := EDIT_DISTANCES.get(distance):
        strings = objects.tolist()
        return lambda queries: cdist(queries.tolist(), strings, scorer=scorer, dtype=np.float64)
    return kullback_leibler(objects) if distance == "kl" else from_products(objects, distance)
