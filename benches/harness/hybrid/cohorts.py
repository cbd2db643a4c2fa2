"""The filters that are timed, each with the queries that use it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2

from harness.hybrid.selective import Mask
from harness.vectors import Vectors

Integers = NDArray[np.int64]

SHARES = (0.5, 0.1, 0.01, 0.001)
COHORTS_PER_CASE = 4
QUERIES_PER_COHORT = 100
REGION_COUNT = 1000
# How far the rows of whole topics or regions may be from the share that is asked for.
SLACK = 0.05
ATTEMPTS = 200
RANDOM, TOPICS, REGIONS, OPPOSED = "random", "topics", "regions", "opposed"


class Cohort(NamedTuple):
    mask: Mask
    queries: Integers


def centres(vectors: Vectors, count: int, rng: np.random.Generator) -> Vectors:
    means = kmeans2(vectors, count, iter=5, minit="points", seed=rng)[0]
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))


def regions(base: Vectors, rng: np.random.Generator) -> Integers:
    means = centres(base[: 20 * REGION_COUNT], REGION_COUNT, rng)
    return np.concatenate([(block @ means.T).argmax(1) for block in np.array_split(base, 20)])


def unions(labels: Integers, share: float, rng: np.random.Generator) -> list[Mask] | None:
    """Different sets of whole labels that each have about this share of the rows, if enough are found. -1 is none."""
    sizes, wanted = np.bincount(labels[labels >= 0]), share * len(labels)
    found: dict[frozenset[int], Mask] = {}
    for _ in range(ATTEMPTS):
        chosen, total = [], 0
        for label in rng.permutation(np.flatnonzero(sizes)).tolist():
            if total < (1 - SLACK) * wanted and total + sizes[label] <= (1 + SLACK) * wanted:
                chosen.append(label)
                total += sizes[label]
        if total >= (1 - SLACK) * wanted:
            found[frozenset(chosen)] = np.isin(labels, chosen)
        if len(found) == COHORTS_PER_CASE:
            return list(found.values())
    return None


def lowest(values: NDArray[np.floating], share: float) -> Mask:
    return np.asarray(values <= np.quantile(values, share))


def cases(base: Vectors, queries: Vectors, topics: Integers, per_cohort: int) -> Iterator[tuple[str, list[Cohort]]]:
    rng = np.random.default_rng(11)
    anyone = np.split(np.arange(COHORTS_PER_CASE * per_cohort), COHORTS_PER_CASE)
    themes = centres(queries, COHORTS_PER_CASE, rng)
    alike = np.argsort(-themes @ queries.T)[:, :per_cohort]
    closeness = [base @ queries[rows].mean(0) for rows in alike]
    by_region = regions(base, rng)
    for share in SHARES:
        name = f"{100 * share:g}%"
        yield f"{name}, {RANDOM}", [Cohort(lowest(rng.random(len(base)), share), rows) for rows in anyone]
        if masks := unions(topics, share, rng):
            yield f"{name}, {TOPICS}", list(map(Cohort, masks, anyone))
        elif masks := unions(by_region, share, rng):
            yield f"{name}, {REGIONS}", list(map(Cohort, masks, anyone))
        else:
            raise ValueError(f"neither topics nor regions make up {name} of the rows")
        yield f"{name}, {OPPOSED}", list(map(Cohort, (lowest(each, share) for each in closeness), alike))
