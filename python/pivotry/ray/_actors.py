"""The actors that answer reads. They hold nothing but open indexes, so any replica can take any request."""

import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayActorError

from .. import Index, Searcher
from ..errors import DeadlineError
from ._tasks import Distances, ShardError, own_errors, register, require_cluster
from ._versions import opened

NAMESPACE = "pivotry"
OPTIONS = {"num_cpus": 0, "scheduling_strategy": "SPREAD", "max_restarts": -1}
# How often Ray sends a request again to an actor that has died on it.
RETRIES = 3

Read = Callable[[Searcher, Any], Any]


@ray.remote
class Shard:
    def __init__(self) -> None:
        self.indexes: dict[str, Index] = {}

    def read(
        self, folder: str, distances: Distances, restrictions: Sequence[str], read: Read, request: object
    ) -> object:
        register(distances)
        if folder not in self.indexes:
            # An open index would keep the space of its removed files.
            self.indexes = {each: index for each, index in self.indexes.items() if Index.exists(each)}
            self.indexes[folder] = opened(Path(folder))
        searcher = self.indexes[folder].searcher()
        for restriction in restrictions:
            searcher = searcher.restricted(restriction)
        return read(searcher, request)


class Actors:
    """Finds or starts the actors of one index, by their names."""

    def __init__(self, root: Path, replicas: int, options: Mapping[str, Any]) -> None:
        self.root, self.replicas, self.options = root, replicas, options
        self.handles: dict[tuple[int, int], Any] = {}
        # Copies in many processes should not all start with the same replica.
        self.turns = itertools.count(random.SystemRandom().randrange(replicas))

    def actor(self, shard: int, replica: int) -> Any:
        if (handle := self.handles.get((shard, replica))) is None:
            require_cluster()
            name = {"name": f"{self.root}:{shard}:{replica}", "namespace": NAMESPACE, "get_if_exists": True}
            handle = self.handles[shard, replica] = Shard.options(**{**OPTIONS, **self.options, **name}).remote()
        return handle

    def keep(self, shards: int) -> None:
        """Starts those that are missing, and lets go of the rest."""
        if len(self.handles) != shards * self.replicas:
            places = itertools.product(range(shards), range(self.replicas))
            self.handles = {place: self.actor(*place) for place in places}

    def attempts(self, shard: int, first: int) -> Iterator[Any]:
        """The methods to try in turn: each replica that is up, then one that Ray restarts, then a new one."""
        if self.replicas > 1:
            for step in range(self.replicas):
                yield self.actor(shard, (first + step) % self.replicas).read
        yield self.actor(shard, first).read.options(max_task_retries=RETRIES)
        self.handles.pop((shard, first), None)
        yield self.actor(shard, first).read.options(max_task_retries=RETRIES)

    def ask(self, calls: Mapping[int, Sequence[object]], until: float | None) -> dict[int, Any]:
        """The reply of each shard to its arguments of `Shard.read`. If one is missing, there are none."""
        first = next(self.turns) % self.replicas
        attempts = {shard: self.attempts(shard, first) for shard in calls}
        asked = {shard: next(attempts[shard]).remote(*call) for shard, call in calls.items()}
        replies: dict[int, Any] = {}
        with own_errors():
            for shard, reply in asked.items():
                while shard not in replies:
                    try:
                        replies[shard] = ray.get(reply, timeout=until and max(until - monotonic(), 0))
                    except GetTimeoutError:
                        raise DeadlineError(f"shard {shard} of {self.root} did not answer in time") from None
                    except RayActorError as error:
                        if (method := next(attempts[shard], None)) is None:
                            raise ShardError(f"shard {shard} of {self.root} is lost: {error}") from error
                        reply = method.remote(*calls[shard])
        return replies
