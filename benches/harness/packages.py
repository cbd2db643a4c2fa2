"""Installs the Python packages that only some sets and peers need."""

import importlib
import subprocess
import sys
from collections.abc import Sequence

from harness import BENCHES

REQUIREMENTS = BENCHES / "requirements.txt"


def install(requirements: Sequence[str]) -> None:
    if requirements:
        # The constraints keep pip from replacing a package that this process has already imported.
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--constraint", str(REQUIREMENTS), *requirements], check=True)
        importlib.invalidate_caches()
