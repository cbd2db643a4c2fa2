"""The command line behind `benches/run hybrid`."""

from harness.driven import DrivenPage, Part
from harness.hybrid import filters, fused, kinds, quality, text, users
from harness.hybrid.workshop import Workshop

PARTS = {
    "filters": Part("Filtered vector search", filters.measure, filters.describe, ["faiss_flat", "hnswlib"]),
    "users": Part("A filter for each user", users.measure, users.describe),
    "hybrid": Part("Text, vector and filter", fused.measure, fused.describe, ["lancedb"]),
    "text": Part("Text alone", text.measure, text.describe),
    "quality": Part("Text, vector and fusion on a labelled task", quality.measure, quality.describe),
    "kinds": Part("The other kinds of search", kinds.measure, kinds.describe),
}
# The narrowest filter must pass more rows than a search asks for.
LEAST_ROWS = 15_000

if __name__ == "__main__":
    DrivenPage("hybrid", "filtered, text and hybrid searches", PARTS, Workshop, "cosine", LEAST_ROWS).main()
