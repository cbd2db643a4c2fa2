"""The Python package of this checkout, with the extension that was built beside the timing driver."""

import importlib
import shutil
import sys
from pathlib import Path
from typing import Any

from harness import REPOSITORY, packages

LIBRARY = "libpivotry_python.so"


def load(driver: Path, scratch: Path) -> Any:  # noqa: ANN401
    """Its folder is first in `sys.path` afterwards."""
    if "pivotry" not in sys.modules:
        packages.install(["tqdm"])
        package = shutil.copytree(REPOSITORY / "python/pivotry", scratch / "site/pivotry")
        shutil.copyfile(driver.with_name(LIBRARY), package / "_native.abi3.so")
        sys.path.insert(0, str(package.parent))
    return importlib.import_module("pivotry")
