"""Describes the machine and the software that a run's figures belong to."""

import datetime
import os
import platform
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness import REPOSITORY
from harness.results import PIVOTRY, Environment

CORES = len(os.sched_getaffinity(0))


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True).stdout.strip()


def describe(pinned_requirements: Iterable[str]) -> Environment:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    versions = {
        PIVOTRY: output_of("git", "describe", "--always", "--dirty") or "outside git",
        "rustc": output_of("rustc", "--version").split()[1],
        "Python": platform.python_version(),
    }
    for requirement in pinned_requirements:
        package, version = requirement.split("==")
        versions[package] = version
    return Environment(datetime.date.today().isoformat(), model[1] if model else platform.machine(), CORES, versions)
