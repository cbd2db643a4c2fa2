"""An index in several shards, which a Ray cluster builds and searches. It needs the extra `pivotry[ray]`."""

try:
    from ._index import ShardedIndex
    from ._searcher import ShardedSearcher
    from ._tasks import ShardError
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"pivotry.ray needs Ray: pip install 'pivotry[ray]' ({error})", name=error.name
    ) from error

__all__ = ["ShardError", "ShardedIndex", "ShardedSearcher"]
