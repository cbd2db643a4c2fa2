"""The parts, in the order to run. Each is measured at each size."""

from harness.wide import commands, interfaces, kinds, memory
from harness.wide.spaces import METHODS, SPACES
from harness.wide.workshop import Part

DOCUMENTS = {
    "kinds": Part(kinds.measure),
    "interfaces": Part(interfaces.measure),
    "memory": Part(memory.measure),
    "commands": Part(commands.measure),
}
PARTS = DOCUMENTS | {name: space.part for name, space in (SPACES | METHODS).items()}
GROUPS = {"documents": list(DOCUMENTS), "spaces": list(SPACES), "methods": list(METHODS)}


def result_name(part: str, size: int) -> str:
    return f"{part} at {size:,}"
