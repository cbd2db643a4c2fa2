"""Each kind of query, through Python, which has them all."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np

from harness.engine import start_driver
from harness.hybrid.text import TANTIVY, tantivy_pass
from harness.journal import Journal
from harness.objects import FIELD
from harness.results import PIVOTRY, Entry, K
from harness.sets.layout import QUERY_COUNT
from harness.timing import Pass
from harness.vectors import Vectors
from harness.wide.cells import SCAN, beside_scan, pass_of, speed_of
from harness.wide.workshop import WORDS_IN_QUERY, Workshop, texts

TEXT = "text"
TEXTS = texts(QUERY_COUNT, WORDS_IN_QUERY)
SEVERAL, PAGES = 4, 5
WINDOW = 128

# Takes a searcher, and how many queries to ask.
Kind = Callable[[Any, int], Pass]
Question = dict[str, Any]


def searching(questions: list[Question]) -> Kind:
    def ask(searcher: Any, count: int) -> Pass:  # noqa: ANN401
        search = searcher.search
        return pass_of(lambda: [search(**each) for each in questions[:count]], lambda all: (hits.keys for hits in all))

    return ask


def searches(queries: Vectors, radii: list[float]) -> dict[str, list[Question]]:
    near = [{"near": query} for query in queries]
    words = [{"text": text} for text in TEXTS]
    both = [vector | text for vector, text in zip(near, words, strict=True)]
    ranges = [vector | {"radius": radius} for vector, radius in zip(near, radii, strict=True)]
    several = [{"near": queries.take(range(row, row + SEVERAL), 0, mode="wrap")} for row in range(len(queries))]

    def each(questions: list[Question], **more: object) -> list[Question]:
        return [question | more for question in questions]

    return {
        "approximate": near,
        "exact": each(near, exact=True),
        "range": ranges,
        "range, exact": each(ranges, exact=True),
        **{f"filter of {share:.1%}": each(near, filter=f"share:<{share}") for share in (0.5, 0.05, 0.001)},
        "filter alone": [{"filter": "share:<0.5"}] * len(queries),
        TEXT: words,
        "text, filtered": each(words, filter="share:<0.05"),
        "hybrid by ranks": both,
        "hybrid by weights": each(both, fuse="weights"),
        "hybrid, filtered": each(both, filter="share:<0.05"),
        "re-ranked text": [
            text | {"rerank": {"field": FIELD, "value": query}} for text, query in zip(words, queries, strict=True)
        ],
        **{f"{SEVERAL} objects, {match}": each(several, match=match) for match in ("best", "sum", "votes")},
        "like a key": [{"like": key} for key in range(len(queries))],
        "like and dislike": [{"like": key, "dislike": (key + 1) % len(queries)} for key in range(len(queries))],
        "group by": each(near, group_by="group"),
        "distinct": [
            vector | {"distinct": {"field": FIELD, "distance": radius / 2}}
            for vector, radius in zip(near, radii, strict=True)
        ],
        "facet": each(near, facet="direction"),
    }


def other_kinds(queries: Vectors, radius: float) -> dict[str, Kind]:
    serial = itertools.count()

    def new_filter(searcher: Any, count: int) -> Pass:  # noqa: ANN401
        # The shares have seven decimals, so these filters differ only in their spelling.
        filters = (f"share:<{0.50000001 + 1e-13 * next(serial)}" for _ in range(count))
        return searching([{"near": query, "filter": each} for query, each in zip(queries, filters, strict=False)])(
            searcher, count
        )

    def pages(searcher: Any, count: int) -> Pass:  # noqa: ANN401
        def turn() -> list[list[Any]]:
            return [[searcher.search(query, offset=page * K) for page in range(PAGES)] for query in queries[:count]]

        return pass_of(turn, lambda found: ([key for hits in each for key in hits.keys] for each in found))

    def batch(searcher: Any, count: int, exact: bool) -> Pass:  # noqa: ANN401
        search = partial(searcher.search_batch, FIELD, queries[:count], exact=exact, threads=1)
        return pass_of(search, lambda found: found[0])

    def join(searcher: Any, count: int, **reach: float) -> Pass:  # noqa: ANN401
        pair = partial(searcher.join, left_filter=f"id:<{count}", directed=True, threads=1, **reach)
        return pass_of(pair, lambda pairs: (pairs.right[pairs.left == key] for key in range(count)))

    def reverse(searcher: Any, count: int) -> Pass:  # noqa: ANN401
        find = partial(searcher.reverse, FIELD, queries[:count], k=K, threads=1)
        return pass_of(find, lambda found: (hits.keys for hits in found))

    def label(searcher: Any, count: int) -> Pass:  # noqa: ANN401
        vote = partial(searcher.label_batch, "direction", FIELD, queries[:count], threads=1)
        return pass_of(vote, lambda found: ([labels[0]["label"]] for labels in found))

    return {
        "new filter of 50%": new_filter,
        f"{PAGES} pages": pages,
        "batch": partial(batch, exact=False),
        "batch, exact": partial(batch, exact=True),
        "join by k": partial(join, k=K),
        "join by radius": partial(join, radius=radius),
        "reverse": reverse,
        "label": label,
    }


def plain_tantivy(workshop: Workshop) -> Entry:
    folder, records = workshop.scratch / TANTIVY, workshop.scratch / "texts.jsonl"
    folder.mkdir()
    lines = [{"rows": [], "fields": {TEXT: text}} for text in workshop.texts]
    records.write_bytes(msgspec.json.Encoder().encode_lines(lines))
    with start_driver(workshop.programs.driver, TANTIVY, folder, records) as driver:
        return Entry(speed_of(lambda count: tantivy_pass(driver, TEXTS[:count], K), QUERY_COUNT))


def windows(workshop: Workshop) -> Entry:
    """In one random walk, with a value for each object of the size."""
    rng = np.random.default_rng(10)
    index = workshop.pivotry.Index.create(workshop.scratch / "series", similar={FIELD: "z-euclidean"})
    index.add({FIELD: rng.standard_normal(workshop.size).cumsum()})
    questions = [{"near": query, "windows": True} for query in rng.standard_normal((QUERY_COUNT, WINDOW)).cumsum(1)]
    return Entry(speed_of(partial(searching(questions), index), QUERY_COUNT))


def measure(workshop: Workshop, journal: Journal) -> None:
    documents, cases = workshop.documents, journal.result.entries
    ours, scan = (workshop.pivotry.Index.open(documents.indexes[name]).searcher() for name in (PIVOTRY, SCAN))
    queries = documents.data.queries
    radii = ours.search_batch(FIELD, queries)[1][:, -1].tolist()
    kinds = {name: searching(questions) for name, questions in searches(queries, radii).items()}
    for name, kind in (kinds | other_kinds(queries, float(np.quantile(radii, 0.1)))).items():
        with journal.step(name):
            cases[name] = beside_scan(partial(kind, ours), partial(kind, scan), len(queries))
    cases[TEXT][TANTIVY] = plain_tantivy(workshop)
    cases["windows of a series"] = {PIVOTRY: windows(workshop)}
