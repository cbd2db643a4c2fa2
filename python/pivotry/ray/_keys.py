"""Which shard a key belongs to. docs/ray.md gives the formula, and indexes on disk depend on it."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _values


def shard_of(key: object, shards: int) -> int:
    digest = blake2b(spelt(key).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little") % shards


def spelt(key: Any) -> str:
    """As the index would store it. Whichever shard gets something that is no key will refuse it."""
    if isinstance(key, str):
        return key
    if type(key) is int:
        return str(key) if key.bit_length() <= 64 else ""
    try:
        plain = _values.plain(key)
    except TypeError:
        return ""
    return spelt(plain) if isinstance(plain, str | int) and type(key) is not bool else ""


def by_shard(keys: Iterable[object], shards: int) -> dict[int, NDArray[np.intp]]:
    """The places of each shard's keys, in their order."""
    homes = np.fromiter((shard_of(key, shards) for key in keys), np.intp)
    groups = np.split(np.argsort(homes, kind="stable"), np.bincount(homes).cumsum())
    return {shard: places for shard, places in enumerate(groups) if len(places)}
