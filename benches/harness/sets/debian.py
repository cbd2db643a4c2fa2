"""Debian packages as a source of public data."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from harness import BENCHES


@cache
def refresh_package_lists() -> None:
    subprocess.run([BENCHES / "apt-install"], check=True)


def unpack(debs: Path, package: str) -> Path:
    """Downloads a package and unpacks it under `debs`, without installing it."""
    tree = debs / package
    if not tree.exists():
        refresh_package_lists()
        debs.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=debs) as name:
            staging = Path(name).resolve()
            subprocess.run(["apt-get", "download", "-qq", package], cwd=staging, check=True)
            subprocess.run(["dpkg", "-x", next(staging.glob("*.deb")), staging / package], check=True)
            (staging / package).rename(tree)
    return tree
