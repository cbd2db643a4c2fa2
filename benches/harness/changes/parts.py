"""The parts of a run. Each can be measured alone."""

from harness.changes import measurements, report
from harness.driven import Part
from harness.peers import BUILD_TIME_PEER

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
