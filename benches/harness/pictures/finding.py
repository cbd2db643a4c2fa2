"""How often a copy or a crop finds its original first."""

from collections.abc import Iterator, Mapping

from harness.hybrid.scores import cell
from harness.pictures.edits import COPIES, CROPS, Edit
from harness.pictures.workshop import FIRST, IMAGE, SUB_IMAGE, Item, Workshop, judged
from harness.report import VERDICTS, table
from harness.results import Entry, SetResult
from harness.scorecard import duration

TARGETS = {IMAGE: 0.98, SUB_IMAGE: 0.90}
WITHOUT_TARGET = "A ninth of the area"
CONFIRMED, STRANGERS = "Original confirmed", "Others confirmed"


def measure(workshop: Workshop, result: SetResult, recipe: str, edits: Mapping[str, Edit]) -> None:
    result.objects = len(workshop.photos)
    cases = {name: list(map(Item, workshop.edited(name, edit))) for name, edit in edits.items()}
    entries = result.entries[recipe] = {}
    for name, answers in workshop.ask(recipe, list(map(Item, workshop.originals)), cases).items():
        entries[name] = judged(answers)
        if recipe == SUB_IMAGE:
            hits = (
                (place, hit) for place, each in enumerate(answers) for hit in zip(each.keys, each.scores, strict=True)
            )
            is_original = [key == place for place, (key, score) in hits if score > 0]
            entries[name].counts = {CONFIRMED: is_original.count(True), STRANGERS: is_original.count(False)}


def measure_copies(workshop: Workshop, result: SetResult) -> None:
    measure(workshop, result, IMAGE, COPIES)


def measure_crops(workshop: Workshop, result: SetResult) -> None:
    measure(workshop, result, SUB_IMAGE, CROPS)


def cells(name: str, entry: Entry, target: float) -> Iterator[str]:
    yield from (name, cell(entry.scores[FIRST]))
    yield "" if name == WITHOUT_TARGET else f"{target:.2f}: {VERDICTS[entry.scores[FIRST].mean >= target]}"
    yield from (f"{count:.0f}" for count in entry.counts.values())
    yield duration(1 / entry.queries_per_second)


def describe(result: SetResult) -> Iterator[str]:
    [(recipe, entries)] = result.entries.items()
    yield f"A query of each kind from each of {result.objects} photographs."
    headers = ("Query", FIRST, "Target", *next(iter(entries.values())).counts, "A search")
    yield table(headers, (list(cells(name, entry, TARGETS[recipe])) for name, entry in entries.items()))
