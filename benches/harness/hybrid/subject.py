"""Pivotry on an index of records. benches/src/hybrid defines the requests and replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.engine import Driver
from harness.timing import Pass, padded

# The members of `Question` in the driver.
Question = Mapping[str, object]


class Condition(NamedTuple):
    """A field has one of some values."""

    field: str
    values: Sequence[int | str]


@dataclass(frozen=True)
class CachedPass(Pass):
    # Of the cache of filters, at the end.
    cache_bytes: int


def as_pass(reply: Mapping[str, Any]) -> Pass:
    keys = reply["keys"]
    return Pass(len(keys) / reply["seconds"], padded(keys, max(map(len, keys))))


class Subject:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.default_budget = int(driver.read_line())

    def ask(self, questions: Sequence[Question], fields: bool = False, fresh_cache: int | None = None) -> CachedPass:
        """One search after another. `fresh_cache` first empties the cache of filters, and sets its bytes."""
        reply = self.driver.ask({"questions": questions, "fields": fields, "fresh_cache": fresh_cache})
        answers = as_pass(reply)
        return CachedPass(answers.queries_per_second, answers.neighbours, reply["cache_bytes"])
