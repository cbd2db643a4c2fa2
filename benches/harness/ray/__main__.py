"""The command line behind `benches/run ray`."""

from functools import partial
from importlib import import_module

from harness import extension, packages
from harness.driven import BaseWorkshop, DrivenPage, Part
from harness.ray import report
from harness.results import SetResult

REQUIREMENT = "ray[data]==2.61.0"
LEAST_ROWS = 1000


def measure(module: str, workshop: BaseWorkshop, result: SetResult) -> None:
    """The measurements can be imported only once Ray and the package are there."""
    packages.install([REQUIREMENT])
    workshop.kernel_level = extension.load(workshop.driver, workshop.scratch).kernel_level()
    import_module(f"harness.ray.{module}").measure(workshop, result)


PARTS = {
    **{name: Part("One shard against two", partial(measure, "shards"), report.shards) for name in ("sift", "minilm")},
    "calls": Part("The cost of a call", partial(measure, "calls"), report.calls),
}

if __name__ == "__main__":
    DrivenPage("ray", "an index in shards on Ray", PARTS, BaseWorkshop, "l2", LEAST_ROWS).main()
