"""The actors that answer reads. They hold nothing but open indexes, so any replica can take any request."""

import itertools
import pickle
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import GetTimeoutError, RayActorError

from .. import Index, Searcher
from .._shards import Restriction
from ..errors import DeadlineError
from ._tasks import Distances, ShardError, own_errors, register, require_cluster
from ._versions import opened

NAMESPACE = "pivotry"
# Ray sends a request again, so many times, to an actor that has died on it.
OPTIONS = {"num_cpus": 0, "scheduling_strategy": "SPREAD", "max_restarts": -1, "max_task_retries": 3}
# Ray would put a larger argument in its object store, once for each call.
INLINE_BYTES = 100_000

Read = Callable[[Searcher, Any], Any]


def message(distances: Distances, restrictions: Sequence[Restriction], read: Read, request: object) -> object:
    """Pickled once for all the shards that get it."""
    pickled = cloudpickle.dumps((distances, restrictions, read, request))  # type: ignore[no-untyped-call]
    return ray.put(pickled) if len(pickled) > INLINE_BYTES else pickled


class Shard:
    """An actor."""

    def __init__(self) -> None:
        self.indexes: dict[str, Index] = {}

    def read(self, folder: str, message: bytes) -> bytes:
        distances, restrictions, read, request = pickle.loads(message)
        register(distances)
        if folder not in self.indexes:
            # An open index would keep the space of its removed files.
            self.indexes = {each: index for each, index in self.indexes.items() if Index.exists(each)}
            self.indexes[folder] = opened(Path(folder))
        searcher = self.indexes[folder].searcher()
        for restriction in restrictions:
            searcher = restriction.over(searcher)
        return pickle.dumps(read(searcher, request))


SHARD: Any = ray.remote(Shard)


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
            handle = self.handles[shard, replica] = SHARD.options(**{**OPTIONS, **self.options, **name}).remote()
        return handle

    def start(self, shards: int) -> None:
        """All at once, so that no replica is first started when it is needed."""
        if (shards - 1, self.replicas - 1) not in self.handles:
            for place in itertools.product(range(shards), range(self.replicas)):
                self.actor(*place)

    def release(self, *, but: int = 0) -> None:
        """Lets go of the actors, but for those of the first shards."""
        self.handles = {place: handle for place, handle in self.handles.copy().items() if place[0] < but}

    def attempts(self, shard: int, first: int) -> Iterator[Any]:
        """The methods to try in turn: each replica that is up, then one that Ray restarts, then a new one."""
        if self.replicas > 1:
            for step in range(self.replicas):
                yield self.actor(shard, (first + step) % self.replicas).read.options(max_task_retries=0)
        yield self.actor(shard, first).read
        self.handles.pop((shard, first), None)
        yield self.actor(shard, first).read

    def ask(self, calls: Mapping[int, Sequence[object]], until: float | None) -> dict[int, Any]:
        """The reply of each shard to its arguments of `Shard.read`. If one is missing, there are none."""
        first = next(self.turns) % self.replicas
        attempts = {shard: self.attempts(shard, first) for shard in calls}
        asked = {shard: next(attempts[shard]).remote(*call) for shard, call in calls.items()}
        replies: dict[int, Any] = {}
        with own_errors(asked.values()):
            for shard, reply in asked.items():
                while shard not in replies:
                    try:
                        replies[shard] = pickle.loads(ray.get(reply, timeout=until and max(until - monotonic(), 0)))
                    except GetTimeoutError:
                        raise DeadlineError(f"shard {shard} of {self.root} did not answer in time") from None
                    except RayActorError as error:
                        if (method := next(attempts[shard], None)) is None:
                            raise ShardError(f"shard {shard} of {self.root} is lost: {error}") from error
                        reply = method.remote(*calls[shard])
        return replies
