"""Keeps a long run going when one of its steps fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness import log
from harness.results import SetResult


@dataclass(frozen=True)
class Journal:
    result: SetResult
    save: Callable[[], None]

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        """Records a failure instead of raising it, and saves the figures either way."""
        log.info("%s: %s", self.result.name, description)
        try:
            yield
        except Exception as error:
            log.exception("%s: %s failed", self.result.name, description)
            self.result.failures.append(f"{description} ({type(error).__name__})")
        finally:
            self.save()
