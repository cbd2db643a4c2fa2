"""Fashion-MNIST's test pictures, labelled by their five nearest training pictures, against scikit-learn."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from harness import packages
from harness.environment import CORES
from harness.joins.workshop import SECONDS, Workshop, timed_entry
from harness.objects import FIELD
from harness.report import VERDICTS, table
from harness.results import PIVOTRY, SetResult
from harness.scorecard import duration
from harness.sets import DEBS, fashion
from harness.sets.definitions import SCIKIT_LEARN
from harness.timing import timed

VOTERS = 5
PEER, APPROXIMATE = "scikit-learn", "pivotry, at recall 0.95"
ACCURACY, AGREEMENT = "accuracy", "agreement"
# Both sides have these names.
WEIGHTS = ("uniform", "distance")


def measure(workshop: Workshop, result: SetResult) -> None:
    packages.install([SCIKIT_LEARN])
    from sklearn.neighbors import KNeighborsClassifier

    debs, folder = workshop.sets / DEBS, workshop.scratch
    train, test = (pixels[: workshop.rows].astype(np.float32) for pixels in fashion.pictures(debs))
    classes, truth = (labels[: workshop.rows] for labels in fashion.all_labels(debs))
    count = result.objects = len(test)
    base, queries, records, index = (folder / name for name in ("train.npy", "test.npy", "classes.jsonl", "labelled"))
    np.save(base, train)
    np.save(queries, test)
    records.write_text("".join(json.dumps({"class": label}) + "\n" for label in classes.tolist()))
    workshop.run("add", index, records, "--attach", f"{FIELD}={base}", "--similar", f"{FIELD}=l2")
    # This notes the kernel level.
    workshop.built("fashion")

    for weights in WEIGHTS:
        classifier = KNeighborsClassifier(VOTERS, weights=weights).fit(train, classes)
        with threadpool_limits(CORES):
            theirs, seconds = timed(partial(classifier.predict, test))
        peer = timed_entry(count, seconds, **{ACCURACY: float(np.mean(theirs == truth))})
        entries = result.entries[weights] = {PEER: peer}
        label = ("label", index, "--by", "class", "--queries", f"{FIELD}={queries}", "-k", VOTERS, "--json")
        for name, flags in {PIVOTRY: ["--exact"], APPROXIMATE: []}.items():
            outcome = workshop.fastest(*label, "--weigh", weights, *flags)
            ours = np.array([line["label"] for line in outcome.lines()])
            counts = {ACCURACY: float(np.mean(ours == truth)), AGREEMENT: int(np.count_nonzero(ours == theirs))}
            entries[name] = outcome.entry(count, **counts)


def describe(result: SetResult) -> Iterator[str]:
    yield f"{result.objects:,} test pictures, with {VOTERS} voters each, against `{SCIKIT_LEARN}`."
    rows = []
    for weights, entries in result.entries.items():
        for name, entry in entries.items():
            accuracy, same = entry.counts[ACCURACY], entry.counts.get(AGREEMENT)
            verdict = VERDICTS[accuracy == entries[PEER].counts[ACCURACY] if name == PIVOTRY else None]
            figures = (f"{accuracy:.4f}", "" if same is None else f"{same:,.0f}", duration(entry.counts[SECONDS]))
            rows.append((weights, f"{name}, exact" if name == PIVOTRY else name, *figures, verdict))
    yield table(("Votes", "Contender", "Accuracy", "Labels as scikit-learn's", "Time", "The same accuracy"), rows)
