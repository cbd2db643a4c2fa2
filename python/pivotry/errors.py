"""What can go wrong. Each message is whole: it includes its cause."""

import sys
import warnings
from types import FrameType


class Error(Exception):
    """The base of all of pivotry's exceptions."""


class NoIndexError(Error, FileNotFoundError):
    """The folder holds no index."""


class NotEmptyError(Error, FileExistsError):
    """An index or a backup cannot be made in a folder that holds anything."""


class LockedError(Error):
    """The index has a writer already, in this process or another."""


class SchemaError(Error, ValueError):
    """The settings contradict themselves or the index, or name a distance that is not registered."""


class DocumentError(Error, ValueError):
    """A record does not suit the index."""


class QueryError(Error, ValueError):
    """A search, a filter or a key cannot be answered as it stands."""


class KeyNotFoundError(Error, KeyError):
    """No document has this key."""

    def __str__(self) -> str:
        # KeyError would put the whole message in quotes.
        return Exception.__str__(self)


class DeadlineError(Error, TimeoutError):
    """A search took longer than its `deadline`."""


class ModelError(Error):
    """A model cannot be fetched, read or run."""


class StateError(Error, RuntimeError):
    """This cannot be done as things stand, as with a writer that is closed."""


class DamageError(Error):
    """A file of the index is missing or not what was written, or has a format that this release does not know."""


class StorageError(Error, OSError):
    """The operating system refused to read or write the index."""


class DataWarning(UserWarning):
    """The call worked, but its data may not be what was meant."""


def _warn(message: str) -> None:
    """Blames the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pivotry":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
