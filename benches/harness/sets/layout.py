"""A set's folder: base vectors, held-out queries and their exact answers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.vectors import Distance, DistancesTo, Vectors

QUERY_COUNT = 1000
TRUE_NEIGHBOURS = 100
# Bounds the matrix of distances held while the exact answers are computed.
QUERIES_PER_BLOCK = 50


class Split(NamedTuple):
    base: NDArray[Any]
    queries: NDArray[Any]


@dataclass
class DataSet:
    folder: Path
    distance: Distance

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def base_file(self) -> Path:
        return self.folder / "base.npy"

    @property
    def query_file(self) -> Path:
        return self.folder / "query.npy"

    @property
    def truth_file(self) -> Path:
        return self.folder / "truth.npy"

    @property
    def truth_distance_file(self) -> Path:
        return self.folder / "truth_distance.npy"

    @cached_property
    def base(self) -> Vectors:
        return np.asarray(np.load(self.base_file))

    @cached_property
    def queries(self) -> Vectors:
        return np.asarray(np.load(self.query_file))

    @cached_property
    def true_distances(self) -> NDArray[np.float32]:
        return np.asarray(np.load(self.truth_distance_file))

    def is_complete(self) -> bool:
        return self.truth_file.exists()

    def save(self, split: Split) -> None:
        base, queries = (part.astype(np.float32) for part in split)
        distances_to_base = DistancesTo(base, self.distance)
        rows, distances = [], []
        for start in range(0, len(queries), QUERIES_PER_BLOCK):
            for to_all in distances_to_base(queries[start : start + QUERIES_PER_BLOCK]):
                nearest = np.argpartition(to_all, TRUE_NEIGHBOURS)[:TRUE_NEIGHBOURS]
                rows.append(nearest[np.argsort(to_all[nearest], kind="stable")])
                distances.append(to_all[rows[-1]])
        self.folder.mkdir(parents=True, exist_ok=True)
        np.save(self.base_file, base)
        np.save(self.query_file, queries)
        np.save(self.truth_distance_file, np.array(distances, np.float32))
        # Written last, because it marks the set as complete.
        np.save(self.truth_file, np.array(rows, np.int32))
