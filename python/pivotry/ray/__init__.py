"""An index in several shards, which a Ray cluster builds and searches. It needs the extra `pivotry[ray]`."""

from ._index import ShardedIndex
from ._searcher import ShardedSearcher
from ._tasks import ShardError

__all__ = ["ShardError", "ShardedIndex", "ShardedSearcher"]
