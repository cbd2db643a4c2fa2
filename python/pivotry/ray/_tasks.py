"""Ray tasks that succeed or fail together, and the errors that come back from them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self, cast

import ray
from ray.exceptions import RayError, RayTaskError

from .. import _distances
from .._options import Settings
from ..errors import Error

# How long a failed write waits for its other tasks to stop, before it removes their files.
STOPPING_SECONDS = 5

Distances = Mapping[str, tuple[Callable[[Any, Any], float], bool]]


class ShardError(Error):
    """Ray could not reach a shard, or gave up on a task. A write that raises it has changed nothing."""


def require_cluster() -> None:
    # Ray would otherwise start one here, with its own defaults.
    if not ray.is_initialized():
        raise ShardError("a sharded index needs a Ray cluster: call ray.init() first")


@contextmanager
def own_errors() -> Iterator[None]:
    """Raises what a task raised, as it was raised."""
    try:
        yield
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, RayError):
            raise ShardError(f"Ray gave up: {cause}") from error
        raise cause from error


def distances_of(settings: Settings) -> Distances:
    """Those that are registered here, and that the index uses."""
    used = {field["distance"] for field in cast(dict[str, Any], settings["similar"]).values()}
    return {name: entry for name, entry in _distances._functions.items() if f"custom({name})" in used}


def register(distances: Distances) -> None:
    for name, (function, metric) in distances.items():
        own = name.removeprefix("python:")
        _distances.register_distance(own, function, metric=metric, raw=own == name)


@ray.remote
def call(distances: Distances, function: Callable[..., Any], *arguments: object) -> Any:
    register(distances)
    return function(*arguments)


@ray.remote
def stream(distances: Distances, function: Callable[..., Iterator[Any]], *arguments: object) -> Iterator[Any]:
    register(distances)
    yield from function(*arguments)


def name_of(function: Callable[..., Any]) -> str:
    return f"pivotry.{function.__name__}"


class Tasks:
    """Cancels its tasks if its block fails."""

    def __init__(self, options: Mapping[str, Any], settings: Settings) -> None:
        require_cluster()
        self.distances = distances_of(settings)
        self.options = {"scheduling_strategy": "SPREAD", **options}
        self.started: list[Any] = []

    @property
    def threads(self) -> int | None:
        """The threads of a writer: as many as the task has reserved, if it says."""
        return int(self.options.get("num_cpus", 0)) or None

    def start(self, function: Callable[..., Any], *arguments: object, **options: Any) -> Any:
        result = call.options(name=name_of(function), **options).remote(self.distances, function, *arguments)
        self.started.append(result[0] if isinstance(result, list) else result)
        return result

    def on_shard(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Starts a task that works on a whole shard."""
        return self.start(function, *arguments, **self.options)

    def stream(self, function: Callable[..., Iterator[Any]], *arguments: object) -> Any:
        """The same for a generator. It gives a reference to each item."""
        items = stream.options(name=name_of(function), **self.options).remote(self.distances, function, *arguments)
        self.started.append(items.completed())
        return items

    def get(self, results: Any) -> Any:
        with own_errors():
            return ray.get(results)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and self.started:
            for task in self.started:
                ray.cancel(task)
            ray.wait(self.started, num_returns=len(self.started), timeout=STOPPING_SECONDS, fetch_local=False)
