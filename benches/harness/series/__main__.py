"""The command line behind `benches/run series`."""

from harness.driven import DrivenPage, Part
from harness.series import euclidean, warped
from harness.series.workshop import Workshop

PARTS = {
    "euclidean": Part("`z-euclidean`", euclidean.measure, euclidean.describe),
    "warped": Part(f"`{warped.DISTANCE}`", warped.measure, warped.describe),
}
# Room for ten windows of the longest query.
LEAST_ROWS = 30_000

if __name__ == "__main__":
    DrivenPage("series", "subsequence search in time series", PARTS, Workshop, "l2", LEAST_ROWS).main()
