"""The command line behind `benches/run joins`."""

from harness.driven import DrivenPage, Part
from harness.joins import graph, groups, labels, reverse, words
from harness.joins.workshop import Workshop

PARTS = {
    "words": Part("The exact self-join of words at radius 1", words.measure, words.describe, ["rapidfuzz_scan"]),
    "graph": Part("The 10-neighbour graph of minilm", graph.measure, graph.describe, ["symphonyqg"]),
    "labels": Part("Labelling Fashion-MNIST", labels.measure, labels.describe),
    "groups": Part("Groups", groups.measure, groups.describe),
    "reverse": Part("Reverse neighbours", reverse.measure, reverse.describe),
}
LEAST_ROWS = 5000

if __name__ == "__main__":
    DrivenPage("joins", "joins, reverse neighbours and labels", PARTS, Workshop, "l2", LEAST_ROWS).main()
