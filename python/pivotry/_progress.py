"""A progress bar that appears once a call has proved to be long."""

import sys
import time
from typing import Any

QUIET_SECONDS = 1.0


class Progress:
    """Shown if `wanted`, or without an opinion on a terminal and in a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        self._wanted = wanted
        self._bar: Any = None
        self.begin("")

    def begin(self, activity: str, total: int | None = None) -> None:
        """Starts the next stage of the work."""
        self.end()
        self._activity, self._total, self._done, self._started = activity, total, 0, time.monotonic()

    def advance(self, records: int = 0) -> None:
        """With no records it only moves the clock."""
        self._done += records
        if self._bar is None and self._is_due():
            from tqdm.auto import tqdm

            counts = self._done > 0 or self._total is not None
            style = None if counts else "{desc} ({elapsed})"
            self._bar = tqdm(
                desc=self._activity, total=self._total, unit=" records", bar_format=style, leave=False, miniters=0
            )
        if self._bar is not None:
            self._bar.update(self._done - self._bar.n)

    def end(self) -> None:
        """Takes the bar away."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _is_due(self) -> bool:
        if self._wanted is not None:
            return self._wanted
        is_long = time.monotonic() - self._started > QUIET_SECONDS
        return is_long and ("ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()))
