"""The command line behind `benches/run changes`."""

from harness.changes.parts import PARTS
from harness.changes.workshop import Workshop
from harness.driven import DrivenPage

# A thousandth of a fifth of the set must be a row or more.
LEAST_ROWS = 5000

if __name__ == "__main__":
    DrivenPage("changes", "indexes that change", PARTS, Workshop, "l2", LEAST_ROWS).main()
