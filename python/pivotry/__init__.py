"""An embedded search engine for anything with a distance."""

import os

from . import _native
from ._distances import register_distance
from ._filters import quote
from ._index import Index
from ._native import Hit, Hits, kernel_level
from ._options import JoinOptions, SearchOptions, Settings
from ._searcher import Searcher
from ._tables import Pairs
from ._writer import Changes, Writer
from .errors import (
    DamageError,
    DataWarning,
    DeadlineError,
    DocumentError,
    Error,
    KeyNotFoundError,
    LockedError,
    ModelError,
    NoIndexError,
    NotEmptyError,
    QueryError,
    SchemaError,
    StateError,
    StorageError,
)

__version__ = _native.VERSION
__all__ = [
    "Changes",
    "DamageError",
    "DataWarning",
    "DeadlineError",
    "DocumentError",
    "Error",
    "Hit",
    "Hits",
    "Index",
    "JoinOptions",
    "KeyNotFoundError",
    "LockedError",
    "ModelError",
    "NoIndexError",
    "NotEmptyError",
    "Pairs",
    "QueryError",
    "SchemaError",
    "SearchOptions",
    "Searcher",
    "Settings",
    "StateError",
    "StorageError",
    "Writer",
    "kernel_level",
    "quote",
    "register_distance",
]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.forked)
