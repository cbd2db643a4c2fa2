"""What the parts of one run share: the sets, and the indexes of sift that more than one of them needs."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness import log, sets
from harness.changes.subject import Block, Integers, Subject, split
from harness.results import Writing
from harness.sets.layout import QUERY_COUNT, DataSet
from harness.vectors import Vectors

COMMITS = 1000
# A prime, so that the looks do not fall into step with the merges.
LOOKS = 23
BLOCK_ROWS = 50_000


class Built(NamedTuple):
    subject: Subject
    writing: Writing


def blocks(base: Vectors, keys: Integers, rows: Integers) -> Iterator[Block]:
    for start in range(0, len(keys), BLOCK_ROWS):
        yield keys[start : start + BLOCK_ROWS], base[rows[start : start + BLOCK_ROWS]]


def shuffled(data: DataSet) -> Iterator[Block]:
    """Each row under its number, so that the set's exact answers apply. The order is the same every time."""
    keys = np.random.default_rng(1).permutation(data.size)
    return blocks(data.base, keys, keys)


def fifth(data: DataSet) -> DataSet:
    return sets.cut_down(data, data.size // 5, QUERY_COUNT)


@dataclass
class Workshop:
    driver: Path
    sets_folder: Path
    scratch: Path
    # In a trial.
    most_rows: int | None

    def data(self, name: str) -> DataSet:
        data = sets.prepare(name, self.sets_folder)
        return sets.cut_down(data, self.most_rows, QUERY_COUNT) if self.most_rows else data

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def subject(self, queries: Vectors) -> Subject:
        return Subject(self.driver, self.new_folder(), queries)

    def at_once(self, data: DataSet) -> Built:
        log.info("adding %s rows at once", f"{data.size:,}")
        subject = self.subject(data.queries)
        return Built(subject, subject.build(shuffled(data), data.size))

    @cached_property
    def kernel_level(self) -> str:
        with self.subject(np.zeros((1, 1), np.float32)).writer([]) as writer:
            return writer.driver.kernel_level

    @cached_property
    def sift(self) -> DataSet:
        return self.data("sift")

    @cached_property
    def sift_at_once(self) -> Built:
        return self.at_once(self.sift)

    @cached_property
    def sift_in_commits(self) -> Built:
        log.info("adding sift in %s commits", f"{COMMITS:,}")
        subject = self.subject(self.sift.queries)
        with subject.writer(shuffled(self.sift)) as writer:
            writer.commit_and_look(split(self.sift.size, COMMITS), LOOKS)
            return Built(subject, writer.settle())
