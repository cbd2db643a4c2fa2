"""The command line behind `benches/run python`."""

from functools import partial

from harness.driven import DrivenPage, Part
from harness.joins.workshop import Workshop
from harness.python import adding, searching

PARTS = {
    **{
        name: Part(f"Searching {name}", partial(searching.measure, name), searching.describe, [searching.PEER])
        for name in ("sift", "minilm", "fashion")
    },
    "adding": Part("Adding", adding.measure, adding.describe),
}
LEAST_ROWS = 1000

if __name__ == "__main__":
    DrivenPage("python", "the Python package", PARTS, Workshop, "l2", LEAST_ROWS).main()
