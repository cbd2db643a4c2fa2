"""The command line behind `benches/run ray`."""

from dataclasses import replace
from functools import partial

from harness import REPOSITORY
from harness.driven import DrivenPage, Part
from harness.joins.workshop import Workshop
from harness.page import Page
from harness.ray import calls, shards

PARTS = {
    "sift": Part("One shard against two", partial(shards.measure, "sift"), shards.describe),
    "calls": Part("The cost of a call", calls.measure, calls.describe),
}
LEAST_ROWS = 1000


class RayPage(DrivenPage[Workshop]):
    @property
    def page(self) -> Page:
        return replace(super().page, path=REPOSITORY / "docs/ray.md")


if __name__ == "__main__":
    RayPage("ray", "an index in shards on Ray", PARTS, Workshop, "l2", LEAST_ROWS).main()
