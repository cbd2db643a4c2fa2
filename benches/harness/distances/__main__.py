"""The command line behind `benches/run distances`."""

from harness.distances import report, running
from harness.distances.parts import GROUPS, PARTS
from harness.page import Page

if __name__ == "__main__":
    page = Page("distances", report.PAGE, list(PARTS), report.tables, GROUPS)
    running.main(page, PARTS, "the other distances and `napp`")
