"""Finds a page again by a few of its words, by a poor photocopy of it, or by both."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np

from harness.hybrid.scores import cell
from harness.pictures.edits import Pixels, brightened, clipped, recompressed, resized, turned
from harness.pictures.workshop import FIRST, IMAGE, MRR, SUB_IMAGE, Item, Workshop, judged
from harness.report import table
from harness.results import SetResult
from harness.sets.definitions import wordnet_records

PAGES = 400
FORMS = 10
WIDTH, HEIGHT, MARGIN, LINE = 620, 877, 50, 16
LETTER_WIDTH = 6
ERROR_RATES = (0.0, 0.05, 0.15)
QUERY_WORDS = 2


def render(form: int, sentences: Iterator[str], rng: np.random.Generator) -> tuple[Pixels, str]:
    """Pages of one form have the same head, columns and rules, and differ in their paragraphs."""
    import cv2

    style = np.random.default_rng(form)
    page, words = np.full((HEIGHT, WIDTH, 3), 250, np.uint8), []
    top, columns, is_ruled = int(style.integers(100, 240)), 1 + form % 3, form % 2 == 1
    cv2.rectangle(
        page, (MARGIN, 40), (int(style.integers(150, 570)), top - 40), style.integers(220, size=3).tolist(), -1
    )
    width = (WIDTH - 2 * MARGIN) // columns
    for left in range(MARGIN, MARGIN + columns * width, width):
        y, bottom = top, rng.integers(HEIGHT // 2, HEIGHT - 150)
        while y < bottom:
            paragraph = ". ".join(next(sentences) for _ in range(rng.integers(1, 4)))
            for line in textwrap.wrap(paragraph, width // LETTER_WIDTH)[:8]:
                cv2.putText(page, line, (left, y), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (30, 30, 30), 1, cv2.LINE_AA)
                words.append(line)
                y += LINE
            if is_ruled:
                cv2.line(page, (left, y - 6), (left + width - 10, y - 6), (90, 90, 90))
            y += LINE
    return page, " ".join(words)


def photocopied(page: Pixels, rng: np.random.Generator) -> Pixels:
    askew = resized(turned(page, rng.uniform(-2, 2), rng.uniform(0.97, 1.03)), 600)
    faded = brightened(askew, rng.uniform(0.85, 1), rng.uniform(0, 15))
    return recompressed(clipped(faded + rng.normal(0, 6, (*faded.shape[:2], 1))), 60)


def misread(text: str, rate: float, rng: np.random.Generator) -> str:
    """Replaces characters, spaces too, by random letters."""
    letters = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    wrong = rng.integers(ord("a"), ord("z") + 1, len(letters), np.uint8)
    return np.where(rng.random(len(letters)) < rate, wrong, letters).tobytes().decode()


def measure(workshop: Workshop, result: SetResult) -> None:
    rng = np.random.default_rng(1)
    definitions = [record.text for record in wordnet_records(workshop.sets / ".debs")]
    sentences = (definitions[row] for row in rng.permutation(len(definitions)))
    result.objects = min(PAGES, workshop.rows or PAGES)
    pages, texts = zip(*(render(number % FORMS, sentences, rng) for number in range(result.objects)), strict=True)
    scans, copies = list(map(workshop.save, pages)), [workshop.save(photocopied(page, rng)) for page in pages]
    typed = [" ".join(rng.choice(re.findall(r"[a-z]{5,}", text), QUERY_WORDS, replace=False)) for text in texts]
    cases = {
        "Words": [Item(text=words) for words in typed],
        "Picture": list(map(Item, copies)),
        "Both, by ranks": list(map(Item, copies, typed)),
        "Both, by equal weights": [Item(copy, words, 0.5) for copy, words in zip(copies, typed, strict=True)],
    }
    for rate in ERROR_RATES:
        documents = [Item(scan, misread(text, rate, rng)) for scan, text in zip(scans, texts, strict=True)]
        answers = workshop.ask(IMAGE, documents, cases)
        result.entries[f"{rate:.0%}"] = {name: judged(each) for name, each in answers.items()}
    by_parts = workshop.run(SUB_IMAGE, list(map(Item, scans)), cases["Picture"]).answers
    result.entries["Any"] = {"Picture, by `sub-image`": judged(by_parts)}


def describe(result: SetResult) -> Iterator[str]:
    yield f"A query of each kind for each of {result.objects} pages."
    rows = (
        (rate, name, cell(entry.scores[FIRST]), cell(entry.scores[MRR]))
        for rate, entries in result.entries.items()
        for name, entry in entries.items()
    )
    yield table(("Characters misread", "Query", FIRST, MRR), rows)
