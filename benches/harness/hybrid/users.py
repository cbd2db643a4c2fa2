"""Many users, each of whom searches through a restricted searcher of their own."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.hybrid.scores import RECALL, Truth, cell, estimate
from harness.hybrid.subject import CachedPass, Condition, Subject
from harness.hybrid.workshop import EVERYONE, EVERYONE_SHARE, USERS, Workshop
from harness.report import table
from harness.results import Entry, SetResult
from harness.scorecard import duration, megabytes

# The owners whose documents a user sees, beside their own.
CASES: dict[str, list[int]] = {"Their own": [], f"Their own and a shared {EVERYONE_SHARE:.0%}": [EVERYONE]}
ROUNDS = 2
SCORED_USERS = 200
SMALL_BUDGET_SHARE = 0.1
CACHE, BUDGET = "cache", "budget"


def measure_case(workshop: Workshop, subject: Subject, shared: Sequence[int]) -> dict[str, Entry]:
    rng, queries = np.random.default_rng(14), workshop.data.queries
    # Two orders, since a cache that drops the least recently used would never help with one order repeated.
    users = rng.permutation(USERS)[: workshop.fewer(USERS)].tolist()
    others = rng.permutation(users).tolist()
    first, again = (
        [{"near": [user % len(queries)], "restriction": Condition("owner", [user, *shared])} for user in order]
        for order in (users, others)
    )
    truths = [
        Truth(workshop.base, queries[[user % len(queries)]], np.isin(workshop.owners, [user, *shared]))
        for user in others[:SCORED_USERS]
    ]
    entries: dict[str, Entry] = {}

    def note(name: str, timing: CachedPass, budget: int, is_scored: bool = True) -> None:
        entry = Entry(timing.queries_per_second, counts={CACHE: timing.cache_bytes, BUDGET: budget})
        if is_scored:
            answers = zip(truths, timing.neighbours, strict=False)
            entry.scores[RECALL] = estimate([truth.recalls([rows])[0] for truth, rows in answers])
        entries[name] = max(entries.get(name, entry), entry, key=lambda each: each.queries_per_second)

    for _ in range(ROUNDS):
        budget = subject.default_budget
        note("First use", subject.ask(first, fresh_cache=budget), budget, is_scored=False)
        note("Second use", cached := subject.ask(again), budget)
        budget = round(SMALL_BUDGET_SHARE * cached.cache_bytes)
        subject.ask(first, fresh_cache=budget)
        note("Second use, small budget", subject.ask(again), budget)
    return entries


def measure(workshop: Workshop, result: SetResult) -> None:
    with workshop.open_tagged() as subject:
        for name, shared in CASES.items():
            result.entries[name] = measure_case(workshop, subject, shared)


def cells(entry: Entry) -> Iterator[str]:
    yield duration(1 / entry.queries_per_second)
    yield from (megabytes(round(entry.counts[name])) for name in (CACHE, BUDGET))
    yield cell(entry.scores[RECALL]) if entry.scores else ""


def describe(result: SetResult) -> Iterator[str]:
    rows = ((name, use, *cells(entry)) for name, entries in result.entries.items() for use, entry in entries.items())
    yield table(("Users see", "Pass", "A user", "Cache", "Budget", "Recall"), rows)
