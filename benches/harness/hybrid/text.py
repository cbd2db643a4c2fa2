"""Words alone, against plain tantivy."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from harness.engine import Driver, start_driver
from harness.hybrid.scores import OVERLAP, cell, overlap
from harness.hybrid.subject import as_pass
from harness.hybrid.workshop import Workshop
from harness.report import VERDICTS, ratio_cell, table
from harness.results import PIVOTRY, Entry, SetResult
from harness.scorecard import rate
from harness.timing import Pass, race

TANTIVY = "tantivy"
LEAST_RATIO = 0.9
LIMITS = (10, 100)
ROUNDS = 8


def tantivy_pass(tantivy: Driver, texts: Sequence[str], limit: int) -> Pass:
    return as_pass(tantivy.ask({"texts": texts, "limit": limit}))


def measure(workshop: Workshop, result: SetResult) -> None:
    folder = workshop.scratch / TANTIVY
    folder.mkdir()
    with (
        start_driver(workshop.driver, TANTIVY, folder, workshop.file_of(workshop.definitions)) as tantivy,
        workshop.open(workshop.definitions) as subject,
    ):
        for (length, all_texts), limit in product(workshop.texts.items(), LIMITS):
            texts = all_texts[: workshop.fewer(len(all_texts))]
            questions = [{"text": text, "limit": limit} for text in texts]
            theirs, ours = race([partial(tantivy_pass, tantivy, texts, limit), partial(subject.ask, questions)], ROUNDS)
            result.entries[f"{length}, top {limit}"] = {
                PIVOTRY: Entry(ours.queries_per_second, scores={OVERLAP: overlap(ours.neighbours, theirs.neighbours)}),
                TANTIVY: Entry(theirs.queries_per_second),
            }


def cells(ours: Entry, theirs: Entry) -> Iterator[str]:
    ratio = ours.queries_per_second / theirs.queries_per_second
    yield from (rate(ours.queries_per_second), rate(theirs.queries_per_second), ratio_cell(ratio))
    yield from (VERDICTS[ratio >= LEAST_RATIO], cell(ours.scores[OVERLAP]))


def describe(result: SetResult) -> Iterator[str]:
    headers = ("Text", PIVOTRY, TANTIVY, "Ratio", f"Target {LEAST_RATIO}×", "Hits in common")
    yield table(headers, ((name, *cells(each[PIVOTRY], each[TANTIVY])) for name, each in result.entries.items()))
