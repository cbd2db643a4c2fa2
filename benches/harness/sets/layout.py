"""A set's folder: base objects, held-out queries and their exact answers."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness import objects
from harness.objects import Objects, Suffix
from harness.reference import distances_to
from harness.vectors import Distance

QUERY_COUNT = 1000
TRUE_NEIGHBOURS = 100
QUERIES_PER_SOURCE = 400
# Bounds the matrix of distances held while the exact answers are computed.
QUERIES_PER_BLOCK = 50


class Split(NamedTuple):
    base: Objects
    queries: Objects


def as_floats(base: Objects, queries: Objects) -> Split:
    return Split(base.astype(np.float32), queries.astype(np.float32))


def split_by_source(per_source: list[NDArray[Any]], base_size: int) -> Split:
    """Queries come from every twelfth photograph or recording, which gives the base nothing."""
    held_out = range(5, len(per_source), 12)
    rng = np.random.default_rng(1)
    queries = np.vstack([rng.permutation(per_source[source])[:QUERIES_PER_SOURCE] for source in held_out])
    base = np.unique(np.vstack([rows for source, rows in enumerate(per_source) if source not in held_out]), axis=0)
    return Split(rng.permutation(base)[:base_size], rng.permutation(queries)[:QUERY_COUNT])


@dataclass
class DataSet:
    folder: Path
    distance: Distance
    suffix: Suffix = ".npy"
    # Without exact answers of its own, a set can be scored only against pivotry's scan.
    has_truth: bool = True

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def base_file(self) -> Path:
        return self.folder / f"base{self.suffix}"

    @property
    def query_file(self) -> Path:
        return self.folder / f"query{self.suffix}"

    @property
    def truth_file(self) -> Path:
        return self.folder / "truth.npy"

    @property
    def truth_distance_file(self) -> Path:
        return self.folder / "truth_distance.npy"

    @cached_property
    def base(self) -> Objects:
        return objects.load(self.base_file)

    @cached_property
    def queries(self) -> Objects:
        return objects.load(self.query_file)

    @cached_property
    def true_distances(self) -> NDArray[np.float32]:
        return np.asarray(np.load(self.truth_distance_file))

    @property
    def size(self) -> int:
        return int(self.base.shape[0])

    @property
    def width(self) -> int | None:
        return int(self.base.shape[1]) if self.base.ndim == 2 else None

    @property
    def query_count(self) -> int:
        return int(self.queries.shape[0])

    def is_complete(self) -> bool:
        return self.query_file.exists() and (self.truth_file.exists() or not self.has_truth)

    def save(self, split: Split) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        objects.save(self.base_file, split.base)
        if self.has_truth:
            self.save_truth(split)
        # Written last, because it marks the set as complete.
        objects.save(self.query_file, split.queries)

    def save_truth(self, split: Split) -> None:
        distances_to_base = distances_to(split.base, self.distance)
        rows, distances = [], []
        for start in range(0, split.queries.shape[0], QUERIES_PER_BLOCK):
            for to_all in distances_to_base(split.queries[start : start + QUERIES_PER_BLOCK]):
                nearest = np.argpartition(to_all, TRUE_NEIGHBOURS)[:TRUE_NEIGHBOURS]
                rows.append(nearest[np.argsort(to_all[nearest], kind="stable")])
                distances.append(to_all[rows[-1]])
        np.save(self.truth_distance_file, np.array(distances, np.float32))
        np.save(self.truth_file, np.array(rows, np.int32))
