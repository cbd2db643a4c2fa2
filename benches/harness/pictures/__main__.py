"""The command line behind `benches/run pictures`."""

from harness import packages
from harness.driven import DrivenPage, Part
from harness.pictures import finding, indexing, pages, weights
from harness.pictures.workshop import Workshop
from harness.sets.photos import OPENCV

PARTS = {
    "copies": Part("Copies, by `image`", finding.measure_copies, finding.describe),
    "crops": Part("Crops, by `sub-image`", finding.measure_crops, finding.describe),
    "indexing": Part("Indexing", indexing.measure, indexing.describe),
    "weights": Part("The weights of `image`", weights.measure, weights.describe),
    "pages": Part("Scanned pages", pages.measure, pages.describe),
}
LEAST_ROWS = 10

if __name__ == "__main__":
    packages.install([OPENCV])
    DrivenPage("pictures", "searches by picture", PARTS, Workshop, "l2", LEAST_ROWS).main()
