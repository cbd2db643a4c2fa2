"""What the parts of one run share: minilm with its records, and the indexes of it."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from harness import log, sets
from harness.driven import BaseWorkshop
from harness.engine import start_driver
from harness.hybrid import cohorts
from harness.hybrid.cohorts import Cohort, Integers
from harness.hybrid.subject import Subject
from harness.sets import minilm
from harness.sets.definitions import Record
from harness.sets.layout import DataSet
from harness.vectors import Vectors

PLAIN, ENGLISH = "plain", "english"
USERS = 10_000
# The owner of the documents that all users may see, and their share.
EVERYONE, EVERYONE_SHARE = -1, 0.01
SHORT_QUERY_WORDS = 3
TRIAL_DIVISOR = 10

# The rows of its vectors, and its fields.
Document = tuple[Sequence[int], Mapping[str, object]]


def headword(record: Record) -> str:
    """WordNet marks where an adjective may stand, as in `galore(ip)`."""
    return re.sub(r"\(\w+\)$", "", record.word).lower()


@dataclass
class Workshop(BaseWorkshop):
    @cached_property
    def data(self) -> DataSet:
        return sets.prepare("minilm", self.sets)

    @cached_property
    def base(self) -> Vectors:
        return np.asarray(self.data.base[: self.rows])

    @cached_property
    def all_records(self) -> tuple[list[Record], list[Record]]:
        return minilm.records(self.data.folder, self.sets / sets.DEBS)

    @cached_property
    def records(self) -> list[Record]:
        return self.all_records[0][: self.rows]

    @property
    def peers_folder(self) -> Path:
        return self.sets.parent / "peers" / f"{self.data.name}-{len(self.base)}"

    def fewer(self, count: int) -> int:
        """A trial has fewer queries and users."""
        return count // TRIAL_DIVISOR if self.rows else count

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """Of each query: a few of its longer words, and all of them. Repeats are dropped, as engines differ on them."""
        rng = np.random.default_rng(12)
        every = [list(dict.fromkeys(re.findall(r"[^\W_]+", query.text.lower()))) for query in self.all_records[1]]
        few = (rng.permutation([word for word in words if len(word) > 3] or words) for words in every)
        return {"short": [" ".join(words[:SHORT_QUERY_WORDS]) for words in few], "long": list(map(" ".join, every))}

    @cached_property
    def cases(self) -> dict[str, dict[int, Cohort]]:
        """Each cohort is under the number that its rows have in their `tags`."""
        topics = np.array([-1 if record.topic is None else record.topic for record in self.records])
        cases = enumerate(cohorts.cases(self.base, self.data.queries, topics, self.fewer(cohorts.QUERIES_PER_COHORT)))
        return {name: dict(enumerate(each, at * cohorts.COHORTS_PER_CASE)) for at, (name, each) in cases}

    @cached_property
    def owners(self) -> Integers:
        """Every user has a document, and the rest go to the nth user in proportion to 1/n."""
        rng, weights = np.random.default_rng(13), 1 / np.arange(1, USERS + 1)
        shared = np.full(round(EVERYONE_SHARE * len(self.base)), EVERYONE)
        rest = rng.choice(USERS, len(self.base) - USERS - len(shared), p=weights / weights.sum())
        return rng.permutation(np.concatenate([np.arange(USERS), shared, rest]))

    def definitions(self) -> Iterator[Document]:
        return (([row], msgspec.to_builtins(record)) for row, record in enumerate(self.records))

    def tagged_definitions(self) -> Iterator[Document]:
        masks = {tag: cohort.mask for case in self.cases.values() for tag, cohort in case.items()}
        tags, passes = np.array(list(masks)), np.column_stack(list(masks.values()))
        for row, owner in enumerate(self.owners.tolist()):
            yield [row], {"tags": tags[passes[row]].tolist(), "owner": owner}

    def headwords(self) -> Iterator[Document]:
        rows = defaultdict(list)
        for row, record in enumerate(self.records):
            rows[headword(record)].append(row)
        return ((senses, {"word": word}) for word, senses in rows.items())

    def file_of(self, documents: Callable[[], Iterable[Document]]) -> Path:
        path = self.scratch / f"{documents.__name__}.jsonl"
        if not path.exists():
            lines = [{"rows": rows, "fields": fields} for rows, fields in documents()]
            path.write_bytes(msgspec.json.Encoder().encode_lines(lines))
        return path

    @contextmanager
    def open(
        self, documents: Callable[[], Iterable[Document]], analyser: str = PLAIN, queries: Vectors | None = None
    ) -> Iterator[Subject]:
        """An index of the documents, which is built on first use. The queries are the set's unless others are given."""
        index, query_file = self.scratch / f"{documents.__name__}-{analyser}", self.scratch / "queries.npy"
        if not index.exists():
            log.info("building %s", index.name)
            arguments = (index, self.file_of(documents), self.data.base_file, analyser)
            subprocess.run([self.driver, "add-records", *arguments], check=True)
        np.save(query_file, self.data.queries if queries is None else queries)
        # Otherwise the kernel would write the files out during some timed pass.
        os.sync()
        with start_driver(self.driver, "hybrid", index, query_file) as driver:
            self.kernel_level = driver.kernel_level
            yield Subject(driver)

    def open_tagged(self) -> AbstractContextManager[Subject]:
        return self.open(self.tagged_definitions)
