"""Times pivotry against its peers. docs/performance.md describes the method."""

import logging
from pathlib import Path

BENCHES = Path(__file__).resolve().parents[1]
REPOSITORY = BENCHES.parent

log = logging.getLogger(__name__)
