"""The time to index pictures, against that to decode them."""

from collections.abc import Iterator

from harness.pictures.edits import resized
from harness.pictures.workshop import IMAGE, SUB_IMAGE, Item, Workshop
from harness.report import VERDICTS, table
from harness.results import Entry, SetResult
from harness.scorecard import duration

TARGET = 1.5
ROUNDS = {IMAGE: 3, SUB_IMAGE: 1}
SMALL = "1,024 pixels long"


def measure(workshop: Workshop, result: SetResult) -> None:
    count = result.objects = len(workshop.photos)
    small = workshop.edited(SMALL, lambda pixels, _: resized(pixels, 1024))
    for name, files in {"The original files": workshop.originals, SMALL: small}.items():
        entries = result.entries[name] = {}
        for recipe, rounds in ROUNDS.items():
            replies = [workshop.run(recipe, list(map(Item, files))) for _ in range(rounds)]
            counts = {"decoding": min(each.decode_seconds for each in replies) / count}
            counts["bytes"] = replies[0].index_bytes / count
            entries[recipe] = Entry(count / min(each.index_seconds for each in replies), counts=counts)


def cells(recipe: str, entry: Entry) -> Iterator[str]:
    decoding, indexing = entry.counts["decoding"], 1 / entry.queries_per_second
    yield from (f"`{recipe}`", duration(decoding), duration(indexing), f"{indexing / decoding:.2f}×")
    yield f"{TARGET}×: {VERDICTS[indexing <= TARGET * decoding]}" if recipe == IMAGE else ""
    yield f"{entry.counts['bytes'] / 1000:.1f} kB"


def describe(result: SetResult) -> Iterator[str]:
    yield f"For one picture, as the mean of {result.objects}."
    rows = ((name, *cells(*each)) for name, entries in result.entries.items() for each in entries.items())
    yield table(("Pictures", "Field", "Decoding", "Indexing", "Ratio", "Target", "Index size"), rows)
