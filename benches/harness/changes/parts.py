"""The parts of a run. Each can be measured alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.changes import measurements, report
from harness.changes.workshop import Workshop
from harness.peers import BUILD_TIME_PEER
from harness.results import SetResult


class Part(NamedTuple):
    title: str
    measure: Callable[[Workshop, SetResult], None]
    describe: Callable[[SetResult], Iterator[str]]
    peers: Sequence[str] = ()


PARTS = {
    "commits": Part("Many commits", measurements.commits, report.commits),
    "replaced": Part("Every document replaced five times", measurements.replaced, report.replaced),
    "clusters": Part("Recall on fashion in label order", measurements.clusters, report.clusters),
    "beside": Part("Searches beside a writer", measurements.beside, report.beside),
    "streaming": Part("Streaming upserts", measurements.streaming, report.streaming, [BUILD_TIME_PEER]),
    "one-document": Part(
        "A commit of one document", measurements.one_document, report.one_document, [measurements.COMMIT_PEER]
    ),
    "scale": Part("Ten times the rows, added twice", measurements.scale, report.scale),
}


def tables(results: Sequence[SetResult]) -> Iterator[str]:
    # The kernel level is noted last, so a part without one failed or was interrupted.
    complete = {result.name: result for result in results if result.kernel_level}
    for name, part in PARTS.items():
        if name in complete:
            yield f"### {part.title} (`{name}`)"
            yield from part.describe(complete[name])
