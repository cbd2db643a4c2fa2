"""Timed passes, and the rounds that make them comparable on a machine whose speed drifts."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from harness.vectors import Neighbours

Value = TypeVar("Value")
Answers = Iterable[ArrayLike]

# In a longer pass, refilling the caches that the previous contender emptied counts for little.
BRIEF_PASS_SECONDS = 0.15


@dataclass(frozen=True)
class Pass:
    """One run through the queries."""

    queries_per_second: float
    neighbours: Neighbours


Contender = Callable[[], Pass]


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    start = time.perf_counter()
    value = work()
    return value, time.perf_counter() - start


def padded(answers: Answers, k: int) -> Neighbours:
    rows = [np.asarray(answer).astype(np.int64)[:k] for answer in answers]
    neighbours = np.full((len(rows), k), -1, np.int64)
    for target, row in zip(neighbours, rows, strict=True):
        target[: len(row)] = row
    return neighbours


def fastest(passes: Iterable[Pass]) -> Pass:
    return max(passes, key=lambda each: each.queries_per_second)


def take_turn(contender: Contender) -> Pass:
    first, seconds = timed(contender)
    return fastest([first, contender()]) if seconds < BRIEF_PASS_SECONDS else first


def race(contenders: Sequence[Contender], rounds: int) -> list[Pass]:
    """Each contender's fastest pass, when all take turns `rounds` times over."""
    turns = [[take_turn(contender) for contender in contenders] for _ in range(rounds)]
    return [fastest(passes) for passes in zip(*turns, strict=True)]
