"""The command line behind `benches/run methods`."""

from harness import REPOSITORY
from harness.distances import running
from harness.methods import report
from harness.methods.parts import GROUPS, PARTS
from harness.page import Page

if __name__ == "__main__":
    page = Page("methods", REPOSITORY / "docs/performance/methods.md", list(PARTS), report.tables, GROUPS)
    running.main(page, PARTS, "every method, and tests the claims of their talks")
