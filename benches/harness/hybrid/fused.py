"""Text, a vector and a filter in one search that returns stored fields, against LanceDB."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from harness.hybrid.lance import EFFORTS, Lance
from harness.hybrid.scores import RECALL, Truth, cell, estimate
from harness.hybrid.subject import Condition
from harness.hybrid.workshop import ENGLISH, Workshop
from harness.report import VERDICTS, ratio_cell, table
from harness.results import DEFAULT_RECALL, PIVOTRY, Entry, Estimate, K, SetResult
from harness.scorecard import duration
from harness.sets.definitions import WORDNET
from harness.timing import Pass, padded, race, timed

LANCEDB = "LanceDB"
LEAST_RATIO = 10
QUERIES = 100
ROUNDS = 3
# WordNet itself, its artefacts and its parts of the body.
FILTERS: list[tuple[str, int | str]] = [("source", WORDNET), ("topic", 6), ("topic", 8)]


def least_effort(lance: Lance, truth: Truth, condition: str) -> tuple[float, Estimate]:
    """The first at which its vector search alone reaches the recall, or else the last."""
    for effort in EFFORTS:
        recall = estimate(truth.recalls(padded(lance.nearest(truth.queries, condition, effort), K)))
        if recall.mean >= DEFAULT_RECALL:
            break
    return effort, recall


def lance_pass(lance: Lance, texts: Sequence[str], truth: Truth, condition: str, effort: float) -> Pass:
    answers, seconds = timed(lambda: lance.hybrid(texts, truth.queries, condition, effort))
    return Pass(len(texts) / seconds, padded(answers, K))


def measure(workshop: Workshop, result: SetResult) -> None:
    lance = Lance(workshop.base, workshop.records, workshop.peers_folder)
    count = workshop.fewer(QUERIES)
    with workshop.open(workshop.definitions, ENGLISH) as subject:
        for field, value in FILTERS:
            mask = np.array([getattr(record, field) == value for record in workshop.records])
            truth, condition = Truth(workshop.base, workshop.data.queries[:count], mask), f"{field} = {value!r}"
            nearest = [{"near": [row], "filter": Condition(field, [value])} for row in range(count)]
            our_recall = estimate(truth.recalls(subject.ask(nearest).neighbours))
            effort, their_recall = least_effort(lance, truth, condition)
            for length, all_texts in workshop.texts.items():
                texts = all_texts[:count]
                questions = [{**question, "text": text} for question, text in zip(nearest, texts, strict=True)]
                rival = partial(lance_pass, lance, texts, truth, condition, effort)
                theirs, ours = race([rival, partial(subject.ask, questions, fields=True)], ROUNDS)
                if not all(each.neighbours.min() >= 0 and mask[each.neighbours].all() for each in (ours, theirs)):
                    raise ValueError("an answer is short, or has a hit that does not pass the filter")
                result.entries[f"`{condition}` ({mask.mean():.1%}), {length} text"] = {
                    PIVOTRY: Entry(ours.queries_per_second, scores={RECALL: our_recall}),
                    LANCEDB: Entry(theirs.queries_per_second, f"effort {effort}", scores={RECALL: their_recall}),
                }


def cells(ours: Entry, theirs: Entry) -> Iterator[str]:
    ratio = ours.queries_per_second / theirs.queries_per_second
    yield from (duration(1 / each.queries_per_second) for each in (ours, theirs))
    yield from (ratio_cell(ratio), VERDICTS[ratio >= LEAST_RATIO])
    yield from (cell(ours.scores[RECALL]), f"{cell(theirs.scores[RECALL])} at {theirs.setting}")


def describe(result: SetResult) -> Iterator[str]:
    headers = ("Search", PIVOTRY, LANCEDB, "Ratio", f"Target {LEAST_RATIO}×", "Vector recall", f"{LANCEDB}'s")
    yield table(headers, ((name, *cells(each[PIVOTRY], each[LANCEDB])) for name, each in result.entries.items()))
