"""Finds a word's WordNet definition from its GCIDE one."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.hybrid.scores import cell, estimate
from harness.hybrid.subject import Condition, Question
from harness.hybrid.workshop import ENGLISH, PLAIN, Workshop, headword
from harness.report import table
from harness.results import Entry, SetResult
from harness.scorecard import duration
from harness.sets.definitions import GCIDE, WORDNET
from harness.vectors import Doubles, Neighbours

QUERIES = 3000
TEXT_WEIGHTS = (0.2, 0.3, 0.5)
VECTOR = "Vector"
MRR, SUCCESS, GAIN = "MRR@10", "Success@10", "MRR@10 less the vector's"


def ways(texts: Sequence[str]) -> Iterator[tuple[str, list[Question]]]:
    """Each searches WordNet alone."""
    wordnet = Condition("source", [WORDNET])
    both: list[Question] = [{"near": [row], "text": text, "restriction": wordnet} for row, text in enumerate(texts)]
    yield VECTOR, [{**question, "text": None} for question in both]
    yield "Text", [{**question, "near": []} for question in both]
    yield "Fusion by ranks", both
    for weight in TEXT_WEIGHTS:
        yield f"Fusion by weights, text {weight}", [{**question, "text_weight": weight} for question in both]


def reciprocal_ranks(neighbours: Neighbours, labels: Neighbours, wanted: Neighbours) -> Doubles:
    is_right = (labels[neighbours] == wanted[:, None]) & (neighbours >= 0)
    return np.asarray(is_right.any(1) / (is_right.argmax(1) + 1))


def measure(workshop: Workshop, result: SetResult) -> None:
    records = workshop.records
    labels = np.unique(list(map(headword, records)), return_inverse=True)[1]
    sources = np.array([record.source for record in records])
    rows = np.flatnonzero((sources == GCIDE) & np.isin(labels, labels[sources == WORDNET]))[: workshop.fewer(QUERIES)]
    result.objects = int(np.count_nonzero(sources == WORDNET))
    for analyser in (PLAIN, ENGLISH):
        entries = result.entries[analyser] = {}
        with workshop.open(workshop.definitions, analyser, workshop.base[rows]) as subject:
            for name, questions in ways([records[row].text for row in rows]):
                answers = subject.ask(questions)
                ranks = reciprocal_ranks(answers.neighbours, labels, labels[rows])
                if name == VECTOR:
                    by_vector = ranks
                scores = {MRR: estimate(ranks), SUCCESS: estimate(ranks > 0), GAIN: estimate(ranks - by_vector)}
                entries[name] = Entry(answers.queries_per_second, scores=scores, counts={"queries": len(rows)})


def cells(entry: Entry) -> Iterator[str]:
    yield from (cell(entry.scores[MRR]), cell(entry.scores[SUCCESS]), cell(entry.scores[GAIN], sign="+"))
    yield duration(1 / entry.queries_per_second)


def describe(result: SetResult) -> Iterator[str]:
    queries = result.entries[PLAIN][VECTOR].counts["queries"]
    yield f"{queries:,.0f} definitions from GCIDE as queries, among {result.objects:,} from WordNet."
    rows = (
        (name, analyser, *cells(entry)) for analyser, each in result.entries.items() for name, entry in each.items()
    )
    yield table(("Ranking", "Analyser", MRR, SUCCESS, GAIN, "A search"), rows)
