"""The arrays that the harness passes around, and the distances between them."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Distance = Literal["l2", "cosine", "dot"]
Vectors = NDArray[np.float32]
Doubles = NDArray[np.float64]
# A row of base row numbers for each query, nearest first, padded with -1.
Neighbours = NDArray[np.int64]


class DistancesTo:
    """Distances to fixed vectors in double precision, in the units that pivotry reports."""

    def __init__(self, vectors: Vectors, distance: Distance) -> None:
        self.vectors = vectors.astype(np.float64)
        self.squared_norms = np.einsum("ij,ij->i", self.vectors, self.vectors)
        self.distance = distance

    def __call__(self, queries: Vectors) -> Doubles:
        """A row for each query, a column for each vector."""
        wide = queries.astype(np.float64)
        products = wide @ self.vectors.T
        squared_norms = np.square(wide).sum(1, keepdims=True)
        match self.distance:
            case "l2":
                return np.asarray(np.sqrt(np.maximum(self.squared_norms - 2 * products + squared_norms, 0)))
            case "cosine":
                return np.asarray(1 - products / np.sqrt(self.squared_norms * squared_norms))
            case "dot":
                return -products
