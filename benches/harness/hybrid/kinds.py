"""What each other kind of search costs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from harness.hybrid.scores import OVERLAP, RECALL, Truth, cell, estimate, overlap
from harness.hybrid.subject import Question, Subject
from harness.hybrid.workshop import ENGLISH, Workshop
from harness.report import table
from harness.results import Entry, K, SetResult
from harness.scorecard import duration
from harness.timing import race

LIMITS = (1, 10, 20, 30, 100, 1000)
PAGING = {"Default": False, "`single_page`": True}
QUERIES = 200
# That are compared with an exact search, and the least that are timed.
CHECKED_QUERIES = 30
PASS_SECONDS = 0.2
ROUNDS = 3
RADIUS, DISTINCT_DISTANCE, CANDIDATES, QUERY_OBJECTS = 0.4, 0.2, 100, 4
OTHERS, HITS = "others", "hits"

Kinds = Mapping[str, Sequence[Question]]


def speeds(subjects: Sequence[tuple[Subject, Sequence[Question]]]) -> list[float]:
    """Each pass has as many of its questions as take a set time."""
    contenders = []
    for subject, questions in subjects:
        count = round(PASS_SECONDS * subject.ask(questions[:CHECKED_QUERIES]).queries_per_second)
        contenders.append(partial(subject.ask, questions[: max(count, CHECKED_QUERIES)]))
    return [best.queries_per_second for best in race(contenders, ROUNDS)]


def each_query(members: Callable[[int], Question]) -> list[Question]:
    return [{"near": [row], **members(row)} for row in range(QUERIES)]


def measure_limits(workshop: Workshop, subject: Subject, result: SetResult) -> None:
    everything = np.ones(len(workshop.base), np.bool_)
    truth = Truth(workshop.base, workshop.data.queries[:QUERIES], everything, max(LIMITS))
    cases = {
        (limit, name): [{"near": [row], "limit": limit, "single_page": single} for row in range(QUERIES)]
        for limit in LIMITS
        for name, single in PAGING.items()
    }
    timings = speeds([(subject, questions) for questions in cases.values()])
    for ((limit, name), questions), speed in zip(cases.items(), timings, strict=True):
        recall = estimate(truth.recalls(subject.ask(questions).neighbours, limit))
        result.entries.setdefault(f"{limit:,}", {})[name] = Entry(speed, scores={RECALL: recall})


def on_definitions(workshop: Workshop, subject: Subject) -> Kinds:
    texts, plain = workshop.texts["short"], each_query(lambda _: {})
    hits = subject.ask(plain).neighbours.tolist()
    return {
        "Top 10": plain,
        "Page 5": each_query(lambda _: {"offset": 4 * K}),
        f"All within {RADIUS}": each_query(lambda _: {"radius": RADIUS}),
        "Grouped by `word`": each_query(lambda _: {"group_by": "word"}),
        "Grouped by `topic`": each_query(lambda _: {"group_by": "topic"}),
        f"Distinct by {DISTINCT_DISTANCE}": each_query(lambda _: {"distinct": DISTINCT_DISTANCE}),
        "With a facet of `topic`": each_query(lambda _: {"facet": "topic"}),
        "Text with a facet of `topic`": each_query(lambda row: {"near": [], "text": texts[row], "facet": "topic"}),
        f"Text, {CANDIDATES} re-ranked by vector": each_query(lambda row: {"text": texts[row], "rerank": CANDIDATES}),
        "Two hits liked, one disliked": each_query(lambda row: {"liked": hits[row][:2], "disliked": hits[row][-1:]}),
        "Fusion by ranks": each_query(lambda row: {"text": texts[row]}),
        "Fusion by weights": each_query(lambda row: {"text": texts[row], "text_weight": 0.3}),
    }


def on_headwords(workshop: Workshop) -> Kinds:
    queries = workshop.data.queries
    alike = np.argsort(-queries[:QUERIES] @ queries.T)[:, :QUERY_OBJECTS].tolist()
    return {
        "Headwords by their best definition": each_query(lambda _: {}),
        f"Headwords by late interaction of {QUERY_OBJECTS} vectors": each_query(lambda row: {"near": alike[row]}),
    }


def measure(workshop: Workshop, result: SetResult) -> None:
    with workshop.open(workshop.definitions, ENGLISH) as definitions, workshop.open(workshop.headwords) as headwords:
        measure_limits(workshop, definitions, result)
        kinds = {name: (definitions, questions) for name, questions in on_definitions(workshop, definitions).items()}
        kinds |= {name: (headwords, questions) for name, questions in on_headwords(workshop).items()}
        entries = result.entries[OTHERS] = {}
        for (name, (subject, questions)), speed in zip(kinds.items(), speeds(list(kinds.values())), strict=True):
            checked = questions[:CHECKED_QUERIES]
            found = subject.ask(checked).neighbours
            exact = subject.ask([{**question, "exact": True} for question in checked]).neighbours
            hits = float((found >= 0).sum(1).mean())
            entries[name] = Entry(speed, scores={OVERLAP: overlap(found, exact)}, counts={HITS: hits})


def limit_cells(entries: Mapping[str, Entry]) -> Iterator[str]:
    for entry in entries.values():
        yield from (duration(1 / entry.queries_per_second), cell(entry.scores[RECALL]))


def describe(result: SetResult) -> Iterator[str]:
    limits = ((limit, *limit_cells(entries)) for limit, entries in result.entries.items() if limit != OTHERS)
    yield table(("Limit", *(header for name in PAGING for header in (name, "Recall"))), limits)
    others = (
        (name, duration(1 / entry.queries_per_second), f"{entry.counts[HITS]:.1f}", cell(entry.scores[OVERLAP]))
        for name, entry in result.entries[OTHERS].items()
    )
    yield table(("Search", "Time", "Hits", "Share of the exact hits"), others)
