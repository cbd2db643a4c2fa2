"""The exact peers for strings, sparse vectors and sets."""

from itertools import pairwise

import numpy as np
from rapidfuzz.process import extract

from harness.objects import Objects
from harness.peers.index import EXACT_SETTING, PeerIndex
from harness.reference import EDIT_DISTANCES
from harness.timing import Answers
from harness.vectors import Distance


def rapidfuzz_scan(base: Objects, distance: Distance) -> PeerIndex:
    """One query a call."""
    strings, scorer = base.tolist(), EDIT_DISTANCES[distance]

    def search(queries: Objects, k: int) -> Answers:
        return [[row for _, _, row in extract(query, strings, scorer=scorer, limit=k)] for query in queries]

    return PeerIndex([{EXACT_SETTING: search}])


def scipy_inverted(base: Objects, distance: Distance) -> PeerIndex:
    """The transposed matrix is an inverted file. Under `cosine` the rows must be unit vectors."""
    of_sets = distance == "jaccard"
    lists = (base.sign() if of_sets else base).T.tocsr()
    sizes = base.getnnz(1).astype(np.float32)

    def search(queries: Objects, k: int) -> Answers:
        products = (queries.sign() if of_sets else queries) @ lists
        scores = products.data
        if of_sets:
            query_sizes = np.repeat(queries.getnnz(1).astype(np.float32), products.getnnz(1))
            # Shared terms over the sum of the sizes ranks as the Jaccard index does, and costs less.
            scores /= query_sizes + sizes[products.indices]
        answers = []
        for start, end in pairwise(products.indptr.tolist()):
            rows = products.indices[start:end]
            answers.append(rows[np.argpartition(-scores[start:end], k)[:k]] if len(rows) > k else rows)
        return answers

    return PeerIndex([{EXACT_SETTING: search}])
